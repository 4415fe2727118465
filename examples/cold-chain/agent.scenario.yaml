# yaml-language-server: $schema=../../schema/scenario.schema.json
name: the agent looks into an alarm, and its finding is kept
mesh: [mesh.yaml, agent.yaml]
answers:
  - { call: "agent:model", result: ["The door was open."] }
steps:
  - send: { pico: North/f1, channel: sensor, event: "freezer:reading", attrs: { celsius: 3 } }
  - expect: { pico: /Acme, rid: cold.responder, that: 'findings() == {"North/f1": "The door was open."}' }
