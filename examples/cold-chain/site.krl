ruleset cold.site {
  meta {
    name "Site"
    version "1"
    description "Knows which of its freezers are warm, and tells the company."
    use module io.picolabs.wrangler alias wrangler
    shares warm
  }

  global {
    /**
     * The freezers whose alarm is on, by name, each with the temperature that set it off.
     * @returns Map
     * @watch
     * @example "all is cold" {}
     * @expect result == {}
     */
    warm = function() { ent:warm.defaultsTo({}) }
  }

  rule roll_up {
    select when alarm raised or alarm cleared
    pre { freezer = event:attrs{"freezer"} }
    event:send({
      "eci": wrangler:parent_eci(),
      "domain": "alarm",
      "name": event:name,
      "attrs": {"freezer": <<#{wrangler:name()}/#{freezer}>>, "celsius": event:attrs{"celsius"}}
    })
    fired {
      ent:warm{freezer} := event:attrs{"celsius"} if event:name == "raised";
      clear ent:warm{freezer} if event:name == "cleared"
    }
  }
}
