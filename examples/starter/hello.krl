ruleset my.hello {
  meta {
    name "Hello"
    description "Greets visitors and counts their visits."
    shares visits
  }

  global {
    /**
     * How many times someone has been greeted.
     * @param name String "who to look up"
     * @returns Number
     * @example "a stranger" { "name": "Nobody" }
     * @expect result == 0
     */
    visits = function(name) {
      ent:visits{name}.defaultsTo(0)
    }
  }

  /**
   * Greet a visitor and count the visit.
   * @attr name String "who has arrived"
   * @example "Ada arrives" { "name": "Ada" }
   * @expect visits("Ada") >= 1
   */
  rule greet {
    select when visitor arrived
    pre {
      name = event:attrs{"name"}
    }
    if name then send_directive("greeting", {"text": <<Hello, #{name}!>>})
    fired {
      ent:visits{name} := visits(name) + 1
    }
  }
}
