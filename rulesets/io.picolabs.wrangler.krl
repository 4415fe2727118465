// Most calls are tagged @internal: they have a reference entry but are no tool, which keeps an agent's list short.
ruleset io.picolabs.wrangler {
  meta {
    name "Wrangler"
    description "Manages a pico's children, channels and rulesets. Every pico has it."
    author "picomesh"
    version "1.0"

    shares myself, name, id, parent_eci, children, channels, discoveryChannel,
      installedRIDs, rulesetConfig, rulesetMeta, rulesetWarnings,
      picoSchema, rulesetSchema, channelSchema, schemaBindings, filterBindingsForCaller,
      picoQuery, skyQuery,
      myDid, publicIntro, callerDid, establishSubscription, establishRelationship

    provides myself, name, parent_eci, children, channels, discoveryChannel,
      createChannel, updateChannel, deleteChannel,
      installedRIDs, rulesetConfig, rulesetMeta, rulesetWarnings,
      picoSchema, rulesetSchema, channelSchema, schemaBindings, filterBindingsForCaller,
      picoQuery, skyQuery,
      myDid, publicIntro, callerDid, establishSubscription, establishRelationship
  }

  global {
    // ---- Identity and family

    /**
     * This pico's name and id, and the channel (`eci`) by which its parent reaches it.
     * @returns Map
     * @example "who am I" {}
     * @expect result{"id"} == meta:picoId
     */
    myself = function() {
      me = ctx:identity;
      return {"name": me{"name"}, "id": me{"id"}, "eci": me{"eci"}}
    }

    /**
     * This pico's name.
     * @returns String
     * @internal
     */
    name = function() { ctx:identity{"name"} }

    /**
     * This pico's id.
     * @returns String
     * @internal
     */
    id = function() { ctx:picoId }

    /**
     * The channel by which this pico reaches its parent. Null in a root.
     * @returns String
     * @internal
     */
    parent_eci = function() { ctx:parent }

    /**
     * This pico's children, oldest first, as {eci, name, parent_eci}.
     * Names can repeat: tell children apart by `eci`, a channel that only this pico can use.
     * @returns Array
     * @example "a new pico has none" {}
     * @expect result == []
     */
    children = function() {
      ctx:family.map(function(child) {
        {"eci": child{"eci"}, "name": child{"name"}, "parent_eci": child{"parent_eci"}}
      })
    }

    // ---- Channels

    tagList = function(tags) { tags.typeof() == "Array" => tags | tags.split(",") }

    // What a rule hears of a new or changed channel. The owner's operations give the same attributes.
    channelNews = function(channel) {
      {"tags": channel{"tags"}, "eventPolicy": channel{"eventPolicy"}, "queryPolicy": channel{"queryPolicy"}}
        .put(event:attrs)
        .put({"eci": channel{"id"}, "channel": channel})
    }

    // Tags in the form the engine stores, and in a fixed order.
    tagSet = function(tags) {
      tagList(tags)
        .map(function(tag) { tag.lc().replace(re#[^a-z0-9_-]+#g, "-").replace(re#^-+|-+$#g, "") })
        .unique()
        .sort()
    }

    /**
     * This pico's channels, oldest first, each with its id (the ECI), tags and policies.
     * @param tags "only channels with exactly these tags, in any order or case: comma-separated text, or an array"
     * @returns Array
     * @example "all" {}
     * @example "the discovery channel" {"tags": "discovery"}
     * @expect result == [discoveryChannel()]
     */
    channels = function(tags = "") {
      wanted = tags => tagSet(tags) | null;
      return wanted => ctx:channels.filter(function(channel) { channel{"tags"}.unique().sort() == wanted }) | ctx:channels
    }

    /**
     * The channel that admits only `discovery:capabilities`.
     * @returns Map
     * @internal
     */
    discoveryChannel = function() { ctx:standardChannel("discovery") }

    // Gives the new channel. A null policy permits everything. None of these three actions raises an event.
    createChannel = defaction(tags, eventPolicy, queryPolicy, mcpPolicy = null) {
      ctx:newChannel(tags, eventPolicy, queryPolicy, null, mcpPolicy) setting(channel);
      return channel
    }

    // Gives the changed channel. What is null stays as it was.
    updateChannel = defaction(eci, tags, eventPolicy, queryPolicy, mcpPolicy = null) {
      ctx:putChannel(eci, tags, eventPolicy, queryPolicy, mcpPolicy) setting(channel);
      return channel
    }

    deleteChannel = defaction(eci) { ctx:delChannel(eci) }

    // ---- Rulesets and what they advertise

    installed = function(rid) { ctx:rulesets.filter(function(each) { each{"rid"} == rid }).head() }

    /**
     * The ids of the rulesets on this pico, in the order they hear events.
     * @returns Array
     * @example "list" {}
     * @expect result >< "io.picolabs.wrangler"
     */
    installedRIDs = function() { ctx:rulesets.map(function(each) { each{"rid"} }) }

    /**
     * The config that a ruleset was installed with.
     * @param rid String "the ruleset's id"
     * @returns Map
     * @internal
     */
    rulesetConfig = function(rid) { installed(rid){"config"} }

    /**
     * What a ruleset's `meta` block says.
     * @param rid String "the ruleset's id"
     * @returns Map
     * @internal
     */
    rulesetMeta = function(rid) { installed(rid){["meta", "krlMeta"]} }

    /**
     * The warnings that a ruleset drew when it was compiled.
     * @param rid String "the ruleset's id"
     * @returns Array
     * @internal
     */
    rulesetWarnings = function(rid) { ctx:rulesetWarnings(rid) }

    /**
     * The merged schemas of this pico's annotated rulesets.
     * @returns Map
     * @internal
     */
    picoSchema = function() { ctx:picoSchema() }

    /**
     * One ruleset's schema, or without a rid, a map of them by rid.
     * @param rid String "the ruleset's id"
     * @returns Map
     * @internal
     */
    rulesetSchema = function(rid = null) { ctx:rulesetSchema(rid) }

    /**
     * The part of the pico's schema that one of its channels permits.
     * @param eci String "a channel of this pico"
     * @returns Map
     * @internal
     */
    channelSchema = function(eci) { ctx:channelSchema(eci) }

    /**
     * A ruleset's events and queries, in the form of a discovery answer.
     * @param rid String "the ruleset's id"
     * @returns Map
     * @internal
     */
    schemaBindings = function(rid) { ctx:schemaBindings(rid) }

    /**
     * Cuts bindings, generated or written by hand, down to what a channel of this pico permits.
     * @param bindings Map "as schemaBindings gives them"
     * @param caller_eci String "the channel; with null, nothing is cut"
     * @param rid String "the ruleset that the queries belong to"
     * @returns Map
     * @internal
     */
    filterBindingsForCaller = function(bindings, caller_eci, rid) {
      maySend = function(entry) { ctx:allowsEvent(caller_eci, entry{"domain"}, entry{"name"}) }
      mayAsk = function(entry) { ctx:allowsQuery(caller_eci, rid || entry{"rid"}, entry{"name"}) }
      permitted = function(notifications) {
        notifications.filter(function(entry, key) { not (["trigger", "forward"] >< key) || maySend(entry) })
      }
      return caller_eci.isnull() => bindings | {
        "version": bindings{"version"}.defaultsTo(1),
        "queries": bindings{"queries"}.defaultsTo([]).filter(mayAsk),
        "events": bindings{"events"}.defaultsTo([]).filter(maySend),
        "notifications": bindings{"notifications"} && permitted(bindings{"notifications"})
      }
    }

    // ---- Asking other picos

    // Applications ask every channel in a list, their own included, so this is an answer and not an error.
    selfQueryRefusal = function() {
      {
        "status_code": 400,
        "status_line": "HTTP/1.1 400 A pico cannot query itself",
        "content": {"error": "That channel belongs to this pico. Use the ruleset as a module instead."}.encode()
      }
    }

    queryByHttp = function(eci, mod, func, params, _host, _path, _root_url) {
      root = _root_url || ((_host || meta:host).replace(re#/+$#, "") + (_path || "/sky/cloud/"));
      response = http:get(<<#{root}#{eci}/#{mod}/#{func}>>, qs = params);
      answer = response{"content"} == "" => null | response{"content"}.decode();
      failed = response{"status_code"} != 200 || answer.isnull() || answer{"error"} || answer{"error_str"};
      return not failed => answer | {
        "error": <<The query #{mod}/#{func} failed, or gave null.>>,
        "httpStatus": {"code": response{"status_code"}, "message": response{"status_line"}},
        "picoQueryError": answer{"error"},
        "picoQueryErrorMsg": answer{"error_str"},
        "picoQueryReturnValue": answer
      }
    }

    /**
     * Calls a function that another pico shares. On this engine a failure is an error.
     * With another engine's `_host` it goes over HTTP, and a failure comes back as a map with `error`.
     * @param eci String "a channel of the other pico"
     * @param mod String "the ruleset's id"
     * @param func String "a function that it shares"
     * @param params Map "the arguments"
     * @param _host String "the other engine's base URL"
     * @param _path String "in place of /sky/cloud/"
     * @param _root_url String "in place of the host and the path"
     * @internal
     */
    picoQuery = function(eci, mod, func, params, _host, _path, _root_url) {
      eci.startsWith("did:") => needsDids()
        | ctx:channel(eci) => selfQueryRefusal()
        | not _host || _host == meta:host => ctx:query(eci, mod, func, params || {})
        | queryByHttp(eci, mod, func, params, _host, _path, _root_url)
    }

    /**
     * As picoQuery, but always over HTTP.
     * @param eci String "a channel of the other pico"
     * @param mod String "the ruleset's id"
     * @param func String "a function that it shares"
     * @param params Map "the arguments"
     * @param _host String "the other engine's base URL"
     * @param _path String "in place of /sky/cloud/"
     * @param _root_url String "in place of the host and the path"
     * @internal
     */
    skyQuery = function(eci, mod, func, params, _host, _path, _root_url) {
      eci.startsWith("did:") => needsDids()
        | ctx:channel(eci) => selfQueryRefusal()
        | queryByHttp(eci, mod, func, params, _host, _path, _root_url)
    }

    // ---- DIDs. The names exist so that a ruleset which reaches one is told why it fails.

    needsDids = function() {
      ctx:fail("dids_unsupported", "DIDs and DIDComm are not supported by this engine. Use a channel's ECI, or a subscription.")
    }

    /**
     * Fails with dids_unsupported: this engine has no DIDs.
     * @internal
     */
    myDid = function() { needsDids() }

    /**
     * Fails with dids_unsupported: this engine has no DIDs.
     * @internal
     */
    publicIntro = function() { needsDids() }

    /**
     * Fails with dids_unsupported: this engine has no DIDs.
     * @internal
     */
    callerDid = function() { needsDids() }

    /**
     * Fails with dids_unsupported: this engine has no DIDs. Raise wrangler:subscription instead.
     * @internal
     */
    establishSubscription = function(bus) { needsDids() }

    /**
     * Fails with dids_unsupported: this engine has no DIDs. Raise wrangler:relationship instead.
     * @internal
     */
    establishRelationship = function(bus) { needsDids() }

    // ---- For the rules below

    // The URL of `<rid>.krl` in the same folder as `url`.
    siblingUrl = function(url, rid) {
      folder = url.extract(re#^([^?\#]*/)#).head();
      return folder => <<#{folder}#{rid}.krl>>
        | ctx:fail("bad_url", <<absoluteURL is "#{url}", which has no folder to look in for #{rid}.krl. Give url instead.>>)
    }

    // A child under a narrower ceiling than its parent's may ask for its own deletion only.
    mayDelete = function(eci) {
      ctx:caller{"raised"} || ctx:caller{"channelKind"} != "confinedParent"
        || children().any(function(child) { child{"eci"} == eci && child{"parent_eci"} == event:eci })
    }
  }

  // Each request raises an event that carries all of the request's attributes, so an application can add its own
  // and recognise the answer. A request that lacks a required attribute is ignored.

  // ---- Children

  /**
   * Create a child pico. Raises wrangler:new_child_created with the child's `eci`.
   * @attr name String "what to call it; names need not be unique"
   * @attr backgroundColor String optional "its colour on the map, as #rrggbb"
   * @attr policyCeiling Map optional "the most its channels may ever permit, as {eventPolicy, queryPolicy}"
   * @example "a sensor" {"name": "Freezer", "backgroundColor": "#87cefa"}
   * @expect children().any(function(child) { child{"name"} == "Freezer" })
   */
  rule create_child {
    select when wrangler new_child_request where event:attrs{"name"}
    every {
      ctx:newPico([], event:attrs{"policyCeiling"}, event:attrs{"name"}.as("String")) setting(eci);
      // The child handles this at once, so it is ready before any rule hears of it.
      ctx:eventQuery(eci, "wrangler", "pico_created", event:attrs, "io.picolabs.pico-engine-ui", "uiECI") setting(uiEci);
    }
    fired {
      raise wrangler event "new_child_created" attributes event:attrs.put({"eci": eci, "uiEci": uiEci})
    }
  }

  rule greet_parent {
    select when wrangler pico_created where ctx:parent
    event:send({
      "eci": ctx:parent, "domain": "wrangler", "name": "child_initialized",
      "attrs": event:attrs.put("eci", ctx:identity{"eci"})
    })
  }

  /**
   * Delete a child pico with its state and all its descendants. Raises wrangler:child_deleted.
   * @attr eci String "the child's `eci`, from children()"
   * @destructive
   * @example "by eci" {"eci": "<child eci>"}
   */
  rule delete_child {
    select when wrangler child_deletion_request where event:attrs{"eci"}
    pre {
      eci = mayDelete(event:attrs{"eci"}) => event:attrs{"eci"}
        | ctx:fail("not_own_deletion", "A child under a narrower policy ceiling can ask for its own deletion only.")
    }
    ctx:delPico(eci)
    fired {
      raise wrangler event "child_deleted" attributes event:attrs
    }
  }

  /**
   * Ask this pico's parent to delete it.
   * @destructive
   * @internal
   */
  rule ask_to_be_deleted {
    select when wrangler ready_for_deletion where ctx:parent
    event:send({
      "eci": ctx:parent, "domain": "wrangler", "name": "child_deletion_request", "attrs": {"eci": ctx:identity{"eci"}}
    })
  }

  /**
   * Rename this pico.
   * @attr name String "the new name"
   * @idempotent
   * @example "rename" {"name": "Garage"}
   * @expect myself(){"name"} == "Garage"
   */
  rule rename {
    select when wrangler name_changed where event:attrs{"name"}
    ctx:setName(event:attrs{"name"}.as("String"))
  }

  rule announce_import {
    select when wrangler pico_imported
    always {
      raise wrangler event "subtree_imported" attributes event:attrs
    }
  }

  // ---- Channels

  /**
   * Create a channel, a new address for this pico. Whoever has its ECI can do what its policies permit.
   * A deny rule beats an allow rule, and "*" matches anything. Raises wrangler:channel_created with the `channel`.
   * @attr tags Array "labels to find it by"
   * @attr eventPolicy Map "{allow, deny}, each a list of {domain, name}"
   * @attr queryPolicy Map "{allow, deny}, each a list of {rid, name}"
   * @attr mcpPolicy Map optional "{allow, deny}, each a list of {surface}"
   * @example "events only" {"tags":["probe"], "eventPolicy":{"allow":[{"domain":"probe","name":"*"}],"deny":[]}, "queryPolicy":{"allow":[],"deny":[]}}
   * @expect channels("probe").length() == 1
   */
  rule create_channel {
    select when wrangler new_channel_request
      where event:attrs{"tags"} && event:attrs{"eventPolicy"} && event:attrs{"queryPolicy"}
    createChannel(
      tagList(event:attrs{"tags"}), event:attrs{"eventPolicy"}, event:attrs{"queryPolicy"}, event:attrs{"mcpPolicy"}
    ) setting(channel)
    fired {
      raise wrangler event "channel_created" attributes channelNews(channel)
    }
  }

  /**
   * Change a channel's tags or policies; what is left out stays. Raises wrangler:channel_updated with the `channel`.
   * @attr eci String "the channel's id"
   * @attr tags Array optional "its new labels"
   * @attr eventPolicy Map optional "{allow, deny}, each a list of {domain, name}"
   * @attr queryPolicy Map optional "{allow, deny}, each a list of {rid, name}"
   * @attr mcpPolicy Map optional "{allow, deny}, each a list of {surface}"
   * @idempotent
   * @example "stop its events" {"eci": "<channel id>", "eventPolicy": {"allow": [], "deny": []}}
   */
  rule update_channel {
    select when wrangler channel_update_request where event:attrs{"eci"}
    updateChannel(
      event:attrs{"eci"}, event:attrs{"tags"} && tagList(event:attrs{"tags"}),
      event:attrs{"eventPolicy"}, event:attrs{"queryPolicy"}, event:attrs{"mcpPolicy"}
    ) setting(channel)
    fired {
      raise wrangler event "channel_updated" attributes channelNews(channel)
    }
  }

  /**
   * Delete a channel, shutting out everyone who uses it. Raises wrangler:channel_deleted.
   * @attr eci String "the channel's id"
   * @destructive
   * @example "by id" {"eci": "<channel id>"}
   */
  rule delete_channel {
    select when wrangler channel_deletion_request where event:attrs{"eci"}
    deleteChannel(event:attrs{"eci"})
    fired {
      raise wrangler event "channel_deleted" attributes event:attrs
    }
  }

  // ---- Rulesets

  /**
   * Install a ruleset from a URL. Installing it again replaces its code and config, and keeps its state.
   * Raises wrangler:ruleset_installed with `rids`, or wrangler:ruleset_install_failed with `errors`.
   * @attr url String "an http, https or file URL of the KRL source"
   * @attr config Map optional "what the ruleset reads as meta:rulesetConfig"
   * @example "with config" {"url": "<ruleset URL>", "config": {"limit": -10}}
   */
  rule install_ruleset {
    select when wrangler install_ruleset_request where event:attrs{"url"}
    ctx:install(event:attrs{"url"}, event:attrs{"config"}.decode() || {}) setting(rid)
    fired {
      raise wrangler event "ruleset_installed" attributes event:attrs.put("rids", [rid])
    }
  }

  /**
   * Install the file `<rid>.krl` that is beside another.
   * @attr absoluteURL String "the other file's URL, usually meta:rulesetURI"
   * @attr rid String "the ruleset to install"
   * @internal
   */
  rule install_sibling_ruleset {
    select when wrangler install_ruleset_request where event:attrs{"absoluteURL"} && event:attrs{"rid"}
    always {
      raise wrangler event "install_ruleset_request" attributes event:attrs
        .delete("absoluteURL")
        .put("url", siblingUrl(event:attrs{"absoluteURL"}, event:attrs{"rid"}))
    }
  }

  /**
   * Remove a ruleset, and erase its state and its timers. Raises wrangler:ruleset_uninstalled.
   * @attr rid String "the ruleset's id"
   * @destructive
   * @idempotent
   * @example "one that is not there" {"rid": "demo.retired"}
   * @expect fired && not (installedRIDs() >< "demo.retired")
   */
  rule uninstall_ruleset {
    select when wrangler uninstall_ruleset_request where event:attrs{"rid"}
    ctx:uninstall(event:attrs{"rid"})
    fired {
      raise wrangler event "ruleset_uninstalled" attributes event:attrs
    }
  }

  /**
   * Fetch every ruleset of this pico again. Raises wrangler:rulesets_flushed.
   * @internal
   */
  rule flush_rulesets {
    select when wrangler rulesets_need_flushing
    foreach ctx:rulesets setting(each)
    ctx:flush(each{"url"})
    fired {
      raise wrangler event "rulesets_flushed" attributes event:attrs on final
    }
  }

  rule announce_schema_change {
    select when engine ruleset_set_changed
    always {
      raise wrangler event "schema_updated" attributes event:attrs
    }
  }

  /**
   * Fails with dids_unsupported: this engine has no DIDs.
   * @internal
   */
  rule refuse_public_intro {
    select when wrangler set_public_intro
    pre { unreachable = needsDids() }
  }
}
