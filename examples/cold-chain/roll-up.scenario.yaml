# yaml-language-server: $schema=../../schema/scenario.schema.json
name: alarms roll up from freezers to their site and the company
mesh: mesh.yaml
steps:
  - send: { pico: North/f1, channel: sensor, event: "freezer:reading", attrs: { celsius: -18.5 } }
  - expect: { pico: /Acme, rid: cold.company, that: "alarms() == {}" }

  - send: { pico: North/f1, channel: sensor, event: "freezer:reading", attrs: { celsius: 3 } }
  - send: { pico: South/f2, channel: sensor, event: "freezer:reading", attrs: { celsius: -4 } }
  - expect: { pico: North, rid: cold.site, that: 'warm() == {"f1": 3}' }
  - expect: { pico: West, rid: cold.site, that: "warm() == {}" }
  - expect: { pico: /Acme, rid: cold.company, that: 'alarms().keys() == ["North/f1", "South/f2"]' }

  - send: { pico: North/f1, channel: sensor, event: "freezer:reading", attrs: { celsius: -20 } }
  - expect: { pico: /Acme, rid: cold.company, that: 'alarms().keys() == ["South/f2"]' }

  # A sensor may report readings and nothing else.
  - send: { pico: South/f2, channel: sensor, event: "freezer:changed", fails: policy_denied }
