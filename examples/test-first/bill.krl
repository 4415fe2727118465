ruleset example.bill {
  meta {
    description "Splits bills and keeps what each diner owes."
    shares owed
  }

  global {
    /**
     * What one diner owes.
     * @param diner String "their name"
     * @returns Number
     * @example "a stranger" { "diner": "Zoe" }
     * @expect result == 0
     */
    owed = function(diner) {
      ent:owed{diner}.defaultsTo(0)
    }

    share = function(total, diners) {
      total / diners.length()
    }
  }

  /**
   * Split a bill evenly.
   * @attr total Number "the whole bill"
   * @attr diners Array "who was there"
   * @example "lunch for two" { "total": 30, "diners": ["Ada", "Bo"] }
   * @expect owed("Ada") == 15
   */
  rule split_bill {
    select when bill received
    foreach event:attr("diners") setting(diner)
    pre {
      amount = share(event:attr("total"), event:attr("diners"))
    }
    always {
      ent:owed{diner} := owed(diner) + amount
    }
  }
}
