ruleset cold.company {
  meta {
    name "Company"
    version "1"
    description "Keeps the open alarms of every site, and pages someone about one that nobody silences."
    shares alarms, pages
  }

  global {
    GRACE = {"minutes": 10}

    /**
     * The open alarms by freezer, such as North/f1, each with `celsius`, `since` and `silenced`.
     * One that was silenced has `askedBy` and `approvedBy` too.
     * @returns Map
     * @watch
     * @example "all is cold" {}
     * @expect result == {}
     */
    alarms = function() { ent:alarms.defaultsTo({}) }

    /**
     * How many times someone has been paged.
     * @returns Number
     * @example "never" {}
     * @expect result == 0
     */
    pages = function() { ent:pages.defaultsTo(0) }
  }

  rule open_alarm {
    select when alarm raised
    pre {
      freezer = event:attrs{"freezer"}
      since = time:now()
    }
    always {
      ent:alarms{freezer} := {"celsius": event:attrs{"celsius"}, "since": since, "silenced": false};
      schedule alarm event "overdue" at time:add(since, GRACE) attributes {"freezer": freezer, "since": since}
    }
  }

  rule close_alarm {
    select when alarm cleared
    always {
      clear ent:alarms{event:attrs{"freezer"}}
    }
  }

  /**
   * Silence an alarm, so that nobody is paged about it. It stays open until the freezer is cold again.
   * @attr freezer String "the freezer, as in alarms(), such as North/f1"
   * @idempotent
   * @confirm
   * @example "one that is not open" {"freezer": "North/f1"}
   * @expect not fired
   */
  rule silence {
    select when alarm silence
    pre { freezer = event:attrs{"freezer"} }
    if ent:alarms >< freezer then noop()
    fired {
      ent:alarms{[freezer, "silenced"]} := true;
      ent:alarms{[freezer, "askedBy"]} := ctx:caller{"grant"};
      ent:alarms{[freezer, "approvedBy"]} := ctx:caller{"approvedBy"}
    }
  }

  // The timer of an alarm that has ended finds none, or a later one, and does nothing.
  rule escalate {
    select when alarm overdue
    pre {
      freezer = event:attrs{"freezer"}
      alarm = ent:alarms{freezer}
    }
    if alarm{"since"} == event:attrs{"since"} && not alarm{"silenced"} then noop()
    fired {
      ent:pages := pages() + 1;
      raise pager event "page" attributes {"text": <<#{freezer} reached #{alarm{"celsius"}} °C at #{alarm{"since"}}>>}
    }
  }
}
