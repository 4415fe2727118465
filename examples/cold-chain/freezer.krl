ruleset cold.freezer {
  meta {
    name "Freezer"
    version "1"
    description "Keeps a freezer's readings, and tells its site when it gets warm and when it is cold again."
    use module io.picolabs.wrangler alias wrangler
    shares status, history
  }

  global {
    READINGS_KEPT = 100

    limit = function() { meta:rulesetConfig{"limit"}.defaultsTo(-12) }

    /**
     * The latest temperature, the limit, and whether the alarm is on.
     * @returns Map
     * @watch
     * @example "before any reading" {}
     * @expect result{"celsius"}.isnull() && not result{"warm"}
     */
    status = function() {
      {"celsius": history(1).head(){"celsius"}, "limit": limit(), "warm": ent:warm.defaultsTo(false)}
    }

    /**
     * The latest readings, newest first, each with `celsius` and `time`.
     * @param count Number "how many to give"
     * @returns Array
     * @example "the last three" {"count": 3}
     */
    history = function(count = 10) {
      ent:readings.defaultsTo([]).filter(function(reading, index) { index < count })
    }
  }

  /**
   * Record a temperature. One above the limit sets off the alarm, and one at or below it ends the alarm.
   * @attr celsius Number "the temperature, in degrees Celsius"
   * @example "cold" {"celsius": -19}
   * @expect status() == {"celsius": -19, "limit": -12, "warm": false}
   * @example "warm" {"celsius": 3}
   * @expect status(){"warm"}
   */
  rule record {
    select when freezer reading celsius re#^(-?\d+(?:\.\d+)?)$# setting(text)
    pre {
      celsius = text.as("Number")
      warm = celsius > limit()
    }
    always {
      ent:readings := [{"celsius": celsius, "time": time:now()}].append(history(READINGS_KEPT - 1));
      raise freezer event "changed" attributes {"celsius": celsius, "warm": warm} if warm != ent:warm.defaultsTo(false);
      ent:warm := warm
    }
  }

  rule tell_site {
    select when freezer changed
    event:send({
      "eci": wrangler:parent_eci(),
      "domain": "alarm",
      "name": event:attrs{"warm"} => "raised" | "cleared",
      "attrs": {"freezer": wrangler:name(), "celsius": event:attrs{"celsius"}}
    })
  }
}
