# yaml-language-server: $schema=node_modules/baton-a2a/schema/workflow.json
name: publisher
description: Writes a headline, and asks before it is published.
# Raise this when you change the steps.
version: 1

workers:
  # For an agent that is served elsewhere, replace `agent` with: a2a: { endpoint: 'http://127.0.0.1:8000' }
  - name: writer
    capabilities: [headline]
    agent: ./writer.ts

steps:
  - id: draft
    capability: headline
    input: '{% input.text %}'
    timeout: 1m
    retry: { attempts: 3 }
  # The task waits here for its caller, across restarts.
  - id: confirm
    ask: 'Publish "{% steps.draft.text %}"? Answer yes or no.'
  - if: '{% $lowercase($trim(steps.confirm.text)) != "yes" %}'
    fail: Not published.

output: 'Published: {% steps.draft.text %}'
