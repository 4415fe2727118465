# yaml-language-server: $schema=../../schema/scenario.schema.json
name: an alarm that nobody silences pages someone after ten minutes
mesh: mesh.yaml
answers:
  - { call: "http:post", url: "https://pager.example/", result: { status_code: 202 } }
steps:
  - send: { pico: /Acme/North/f1, event: "freezer:reading", attrs: { celsius: 3 } }
  - advance: 9m
  - expect: { pico: /Acme, rid: cold.company, that: "pages() == 0" }
  - advance: 1m
  - expect: { pico: /Acme, rid: cold.company, that: "ent:pages == 1" }
  - expect: { that: 'outsideCalls.length() == 1 && outsideCalls[0]{"body"}.match(re#North/f1#)' }

  # One alarm is silenced, and another ends by itself.
  - send: { pico: /Acme/South/f1, event: "freezer:reading", attrs: { celsius: 0 } }
  - send: { pico: /Acme/West/f1, event: "freezer:reading", attrs: { celsius: 0 } }
  - send: { pico: /Acme, event: "alarm:silence", attrs: { freezer: South/f1 } }
  - send: { pico: /Acme/West/f1, event: "freezer:reading", attrs: { celsius: -20 } }
  - advance: 1h
  - expect: { pico: /Acme, rid: cold.company, that: "ent:pages == 1" }
