ruleset example.freezer {
  meta {
    name "Freezer monitor"
    version "1.0"
    description "Keeps a freezer's temperature readings and raises an alarm when it gets warm."
    shares status, readings, threshold, alarm
  }

  global {
    default_threshold = -12
    readings_kept = 100

    // A sensor that reports in a query string sends text, and null must not read as zero degrees.
    number = function(value) {
      value.isnull() || value == "" => null | value.as("Number")
    }

    /**
     * The temperature above which the alarm goes off, in degrees Celsius.
     * @returns Number
     * @example "current threshold" {}
     * @expect result < 0
     */
    threshold = function() {
      ent:threshold.defaultsTo(default_threshold)
    }

    /**
     * The latest readings, newest first, each with `celsius` and `time`.
     * @param limit Number "how many to return"
     * @returns Array
     * @example "last three" { "limit": 3 }
     * @expect result.length() <= 3
     */
    readings = function(limit = 10) {
      ent:readings.defaultsTo([]).filter(function(reading, index) { index < limit })
    }

    /**
     * Whether the alarm is on. While it is, also the reading that set it off and when.
     * @returns Map
     * @example "is it ringing" {}
     * @expect result >< "active"
     */
    alarm = function() {
      ent:alarm.defaultsTo({"active": false})
    }

    /**
     * The latest reading, the threshold and the alarm together.
     * @returns Map
     * @example "overview" {}
     * @expect result{"threshold"} == threshold()
     */
    status = function() {
      {"latest": readings(1).head(), "threshold": threshold(), "alarm": alarm()}
    }
  }

  /**
   * Record a temperature reading. One above the threshold sets off the alarm.
   * @attr celsius Number "the measured temperature, in degrees Celsius"
   * @example "cold" { "celsius": -19 }
   * @expect readings().head(){"celsius"} == -19
   * @example "warm" { "celsius": -2 }
   * @expect alarm(){"active"}
   */
  rule record {
    select when freezer reading
    pre {
      celsius = number(event:attrs{"celsius"})
      reading = {"celsius": celsius, "time": time:now()}
    }
    if not celsius.isnull() then noop()
    fired {
      ent:readings := [reading].append(readings(readings_kept - 1))
    }
  }

  /**
   * Set off the alarm when a reading is above the threshold.
   * @attr celsius Number "the measured temperature, in degrees Celsius"
   */
  rule detect_warmth {
    select when freezer reading
    pre {
      celsius = number(event:attrs{"celsius"})
    }
    if not celsius.isnull() && celsius > threshold() then
      send_directive("too_warm", {"celsius": celsius, "threshold": threshold()})
    fired {
      ent:alarm := {"active": true, "celsius": celsius, "since": time:now()} if not alarm(){"active"}
      raise freezer event "too_warm" attributes {"celsius": celsius, "threshold": threshold()}
    }
  }

  /**
   * Change the temperature above which the alarm goes off.
   * @attr celsius Number "the new threshold, in degrees Celsius; it must be below zero"
   * @idempotent
   * @example "stricter" { "celsius": -15 }
   * @expect threshold() == -15
   * @example "above freezing is refused" { "celsius": 4 }
   * @expect not fired
   */
  rule set_threshold {
    select when freezer set_threshold
    pre {
      celsius = number(event:attrs{"celsius"})
    }
    if celsius < 0 then noop()
    fired {
      ent:threshold := celsius
    }
  }

  /**
   * Turn the alarm off. The next warm reading sets it off again.
   * @idempotent
   * @example "silence it" {}
   * @expect not alarm(){"active"}
   */
  rule acknowledge {
    select when freezer acknowledge
    always {
      clear ent:alarm
    }
  }

  /**
   * Erase every reading, the alarm and the threshold.
   * @destructive
   * @idempotent
   * @example "start afresh" {}
   * @expect readings() == [] && threshold() == default_threshold
   */
  rule reset {
    select when freezer reset
    always {
      clear ent:readings
      clear ent:alarm
      clear ent:threshold
    }
  }
}
