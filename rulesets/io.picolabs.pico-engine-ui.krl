// What a pico's UI channel talks to. Only the owner can use that channel, so little here is advertised.
ruleset io.picolabs.pico-engine-ui {
  meta {
    name "Developer UI"
    description "Keeps how a pico looks on the map, and the history and saved requests of its Testing tab."
    author "picomesh"
    version "1.0"

    shares box, uiECI, name, pico, logs, testingECI, testingHistory, testingSaved
  }

  global {
    HISTORY_LENGTH = 50

    /**
     * This pico's UI channel.
     * @returns String
     * @internal
     */
    uiECI = function() { ctx:standardChannel("ui"){"id"} }

    /**
     * This pico's label on the map.
     * @returns String
     * @internal
     */
    name = function() { ent:name || ctx:identity{"name"} }

    backgroundColor = function() { ent:backgroundColor || "#87CEFA" }

    links = function() {
      {
        "eci": uiECI(),
        "parent": ctx:identity{"parentUiEci"},
        "children": ctx:family.map(function(child) { child{"uiEci"} })
      }
    }

    /**
     * How this pico appears on the map, with the UI channels of itself, its parent and its children.
     * @returns Map
     * @example "a new pico" {}
     * @expect result{"width"} == 100 && result{"children"} == []
     */
    box = function() {
      links().put({
        "name": name(),
        "backgroundColor": backgroundColor(),
        "x": ent:x.defaultsTo(100),
        "y": ent:y.defaultsTo(100),
        "width": ent:width.defaultsTo(100),
        "height": ent:height.defaultsTo(100)
      })
    }

    /**
     * This pico's channels and rulesets, with the UI channels of itself, its parent and its children.
     * @returns Map
     * @internal
     */
    pico = function() { links().put({"channels": ctx:channels, "rulesets": ctx:rulesets}) }

    /**
     * This pico's log, newest first.
     * @returns Array
     * @internal
     */
    logs = function() { ctx:logEpisodes() }

    /**
     * The channel that the Testing tab uses.
     * @returns String
     * @internal
     */
    testingECI = function() { ent:testing_eci }

    /**
     * The Testing tab's requests, newest first: one ruleset's list, or without a rid, a map of the lists by rid.
     * @param rid String "the ruleset's id"
     * @internal
     */
    testingHistory = function(rid = null) {
      rid => ent:testing_history{[rid]}.defaultsTo([]) | ent:testing_history.defaultsTo({})
    }

    /**
     * The Testing tab's saved requests, in the form of testingHistory.
     * @param rid String "the ruleset's id"
     * @internal
     */
    testingSaved = function(rid = null) {
      rid => ent:testing_saved{[rid]}.defaultsTo([]) | ent:testing_saved.defaultsTo({})
    }

    savedExcept = function(rid, id) { testingSaved(rid).filter(function(entry) { entry{"id"} != id }) }

    isColor = function(value) { value.match(re#^\#[0-9a-f]{6}$#i) }

    // Null unless the value is a number, or text that reads as one.
    numberIn = function(value) { value.match(re#\d#) => value.as("Number") | null }
  }

  /**
   * Make the UI channel again, if it is missing.
   * @internal
   */
  rule restore_ui_channel {
    select when engine_ui setup
    ctx:ensureStandardChannel("ui")
  }

  rule start_box {
    select when wrangler pico_created where ent:name.isnull()
    always {
      ent:name := ctx:identity{"name"};
      ent:backgroundColor := event:attrs{"backgroundColor"} if isColor(event:attrs{"backgroundColor"})
    }
  }

  /**
   * Change how this pico appears on the map. What is left out stays as it is.
   * @attr name String optional "its label"
   * @attr backgroundColor String optional "as #rrggbb"
   * @attr x Number optional "pixels from the left"
   * @attr y Number optional "pixels from the top"
   * @attr width Number optional "in pixels"
   * @attr height Number optional "in pixels"
   * @idempotent
   * @example "move and recolour" {"x": 240, "y": 0, "backgroundColor": "#ffcc00"}
   * @expect box(){"x"} == 240 && box(){"y"} == 0 && box(){"backgroundColor"} == "#ffcc00"
   */
  rule update_box {
    select when engine_ui box
    pre {
      x = numberIn(event:attrs{"x"})
      y = numberIn(event:attrs{"y"})
      width = numberIn(event:attrs{"width"})
      height = numberIn(event:attrs{"height"})
    }
    always {
      ent:name := event:attrs{"name"}.as("String") if event:attrs{"name"};
      ent:backgroundColor := event:attrs{"backgroundColor"} if isColor(event:attrs{"backgroundColor"});
      ent:x := x if not x.isnull();
      ent:y := y if not y.isnull();
      ent:width := width if width > 0;
      ent:height := height if height > 0
    }
  }

  // ---- These two go through wrangler, so applications hear of them.

  /**
   * Create a child, through wrangler:new_child_request.
   * @attr name String optional "default: this pico's"
   * @attr backgroundColor String optional "as #rrggbb; default: this pico's"
   * @internal
   */
  rule new_child {
    select when engine_ui new
    always {
      raise wrangler event "new_child_request" attributes event:attrs.put({
        "name": event:attrs{"name"} || name(),
        "backgroundColor": event:attrs{"backgroundColor"} || backgroundColor()
      })
    }
  }

  /**
   * Install a ruleset, through wrangler:install_ruleset_request.
   * @attr url String "the URL of the KRL source"
   * @attr config Map optional "what the ruleset reads as meta:rulesetConfig"
   * @internal
   */
  rule install_ruleset {
    select when engine_ui install
    always {
      raise wrangler event "install_ruleset_request" attributes event:attrs
    }
  }

  // ---- These act directly, and raise no wrangler event.

  /**
   * Delete a child and its descendants.
   * @attr eci String "a channel of the child"
   * @destructive
   * @internal
   */
  rule delete_child {
    select when engine_ui del
    ctx:delPico(event:attrs{"eci"})
  }

  /**
   * Remove a ruleset, with its state.
   * @attr rid String "the ruleset's id"
   * @destructive
   * @internal
   */
  rule uninstall_ruleset {
    select when engine_ui uninstall
    ctx:uninstall(event:attrs{"rid"})
  }

  /**
   * Fetch a ruleset again. Raises engine_ui:flush_succeeded.
   * @attr url String "the URL that it was installed from"
   * @internal
   */
  rule flush_ruleset {
    select when engine_ui flush
    ctx:flush(event:attrs{"url"})
    fired {
      raise engine_ui event "flush_succeeded" attributes {"url": event:attrs{"url"}}
    }
  }

  /**
   * Create a channel.
   * @attr tags Array "labels to find it by"
   * @attr eventPolicy Map optional "{allow, deny}, each a list of {domain, name}"
   * @attr queryPolicy Map optional "{allow, deny}, each a list of {rid, name}"
   * @attr mcpPolicy Map optional "{allow, deny}, each a list of {surface}"
   * @internal
   */
  rule new_channel {
    select when engine_ui new_channel
    ctx:newChannel(
      event:attrs{"tags"}, event:attrs{"eventPolicy"}, event:attrs{"queryPolicy"}, null, event:attrs{"mcpPolicy"}
    )
  }

  /**
   * Delete a channel.
   * @attr eci String "the channel's id"
   * @destructive
   * @internal
   */
  rule delete_channel {
    select when engine_ui del_channel
    ctx:delChannel(event:attrs{"eci"})
  }

  // ---- The Testing tab

  /**
   * Choose the channel that the Testing tab uses.
   * @attr eci String "the channel's id"
   * @internal
   */
  rule choose_testing_channel {
    select when engine_ui testing_eci
    always {
      ent:testing_eci := event:attrs{"eci"}
    }
  }

  /**
   * Add a request to the Testing tab's history.
   * @attr rid String "the ruleset's id"
   * @attr entry Map "the request"
   * @internal
   */
  rule record_request {
    select when engine_ui testing_history_record rid re#^(.+)$# setting(rid) where event:attrs{"entry"}
    always {
      ent:testing_history{rid} := [event:attrs{"entry"}]
        .append(testingHistory(rid))
        .filter(function(entry, i) { i < HISTORY_LENGTH })
    }
  }

  /**
   * Clear the Testing tab's history.
   * @attr rid String optional "only this ruleset's"
   * @internal
   */
  rule clear_history {
    select when engine_ui testing_history_clear
    pre { rid = event:attrs{"rid"} }
    always {
      clear ent:testing_history{[rid]} if rid;
      clear ent:testing_history if not rid
    }
  }

  /**
   * Save a request, in place of any with the same `id`.
   * @attr rid String "the ruleset's id"
   * @attr entry Map "the request"
   * @internal
   */
  rule save_request {
    select when engine_ui testing_saved_upsert rid re#^(.+)$# setting(rid) where event:attrs{"entry"}
    pre { entry = event:attrs{"entry"} }
    always {
      ent:testing_saved{rid} := [entry].append(savedExcept(rid, entry{"id"}))
    }
  }

  /**
   * Remove a saved request.
   * @attr rid String "the ruleset's id"
   * @attr id String "the request's id"
   * @internal
   */
  rule forget_request {
    select when engine_ui testing_saved_delete rid re#^(.+)$# setting(rid)
    pre { left = savedExcept(rid, event:attrs{"id"}) }
    always {
      ent:testing_saved{rid} := left if left != [];
      clear ent:testing_saved{rid} if left == []
    }
  }
}
