name: review-loop
description: Has an HTML component built, reviewed and revised, in at most 2 rounds.
version: 1
# This example shows how runs fail. With onError: pause, one whose reviewer is down would wait to be resumed.

workers:
  - name: builder
    capabilities: [build_component]
    a2a:
      endpoint: http://127.0.0.1:4101
      endpointConfigKey: builder.url # BUILDER_URL, if it is set
      skill: build_component
  - name: reviewer
    capabilities: [review_component]
    a2a:
      endpoint: http://127.0.0.1:4102
      endpointConfigKey: reviewer.url
      skill: review_component

# These schemas hold only what the workflow itself relies on. What is inside a component is for the reviewer to check.
capabilities:
  build_component:
    timeout: 1m
    payload: { type: object, required: [specification] }
    result: { type: object, required: [component, evidence] }
  review_component:
    timeout: 10s
    payload: { type: object, required: [component, criteria] }
    result:
      type: object
      required: [approved, issues]
      properties: { approved: { type: boolean }, issues: { type: array } }

steps:
  - id: revision
    loop: { max: 2, until: '{% steps.review.data.approved %}' }
    steps:
      - id: build
        capability: build_component
        input:
          specification: '{% input.data.specification %}'
          # In round 2, steps.build and steps.review are still those of round 1.
          revise: >-
            {% round > 1 ? {
              "component": steps.build.data.component,
              "issues": [steps.review.data.issues[severity = "blocking"]]
            } %}
      - id: review
        capability: review_component
        input:
          component: '{% steps.build.data.component %}'
          criteria: '{% input.data.criteria %}'

  - if: '{% $not(steps.review.data.approved) %}'
    fail: unresolved after {% steps.revision.rounds %} rounds
    details:
      code: unresolved
      issues: '{% steps.review.data.issues %}'
      component: '{% steps.build.data.component %}'

output:
  component: '{% steps.build.data.component %}'
  evidence: '{% steps.build.data.evidence %}'
  rounds: '{% steps.revision.rounds %}'
  minorIssues: '{% steps.review.data.issues %}'
