# yaml-language-server: $schema=node_modules/baton-a2a/schema/baton.json
proxies:
  - name: my-agent
    # Your A2A agent, in any language. `node stand-in.mjs` serves one here.
    replicas: [http://127.0.0.1:8000]
    # A task that the agent has lost is sent again, so its work may be done twice. With `fail`, it fails instead.
    onLost: resend
    # Keep this above the agent's longest silence.
    idleTimeout: 10m
    # If the agent needs a token, set MY_AGENT_TOKEN in .env, and add:
    # auth: { type: bearer, tokenConfigKey: myAgent.token }
