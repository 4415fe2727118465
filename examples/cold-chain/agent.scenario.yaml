# yaml-language-server: $schema=../../schema/scenario.schema.json
name: an agent looks into an alarm, and cannot silence it by itself
mesh:
  picos:
    Acme:
      rulesets: [company.krl, "bundled:picomesh.agent", responder.krl]
      channels:
        operator:
          mcpPolicy: { allow: [{ surface: mesh }] }
          eventPolicy: { allow: [{ domain: alarm, name: silence }] }
          queryPolicy: { allow: [{ rid: cold.company, name: "*" }] }
answers:
  - call: "agent:model"
    result:
      - calls: [{ name: alarm_silence, args: { pico: /Acme, args: { freezer: North/f1 } } }]
      - I was not allowed to silence it.
  - { call: "agent:approval", url: alarm_silence, result: The event was rejected. }
steps:
  - send: { pico: /Acme, event: "alarm:raised", attrs: { freezer: North/f1, celsius: 3 } }
  - expect: { pico: /Acme, rid: cold.responder, that: 'findings(){"North/f1"} == "I was not allowed to silence it."' }
  - expect: { pico: /Acme, rid: cold.company, that: 'not alarms(){["North/f1", "silenced"]}' }
  - expect: { that: 'outsideCalls.map(function(each) { each{"call"} }) >< "agent:approval"' }
