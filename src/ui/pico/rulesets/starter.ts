/** What the editor opens with: a small ruleset that shows the annotations the other tabs are made from. */
export const STARTER = `ruleset my.greeter {
  meta {
    description "Greets people and counts the greetings."
    shares greetings
  }

  global {
    /**
     * How many greetings were given.
     * @returns Number
     */
    greetings = function() { ent:greetings.defaultsTo(0) }
  }

  /**
   * Greet someone by name.
   * @attr name String "who to greet"
   * @example "Ada" {"name": "Ada"}
   */
  rule greet {
    select when greeter hello
    pre { name = event:attrs{"name"} }
    if name then send_directive("greeting", {"text": <<Hello, #{name}!>>})
    fired {
      ent:greetings := greetings() + 1
    }
  }
}
`;
