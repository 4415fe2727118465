ruleset cold.responder {
  meta {
    name "Responder"
    version "1"
    description "Has an agent look into each alarm, and keeps what it found."
    shares findings
  }

  global {
    /**
     * What the agent made of each freezer's latest alarm.
     * @returns Map
     * @example "no alarm yet" {}
     * @expect result == {}
     */
    findings = function() { ent:findings.defaultsTo({}) }
  }

  // The agent gets the company's mesh surface, as an operator's own agent would. Silencing waits for a person there.
  rule investigate {
    select when alarm raised
    pre {
      freezer = event:attrs{"freezer"}
      goal = <<The freezer #{freezer} has raised an alarm at #{event:attrs{"celsius"}} °C. Read its history.
If it looks like a door that was opened for a moment, silence the alarm. Say in one sentence what you found.>>
    }
    always {
      raise agent event "task" attributes {
        "goal": goal, "channel": meta:picoId, "surface": "mesh", "maxSteps": 8, "label": freezer
      }
    }
  }

  rule record {
    select when agent finished where event:attrs{"label"}
    always {
      ent:findings{event:attrs{"label"}} := event:attrs{"answer"}.defaultsTo(event:attrs{"error"})
    }
  }
}
