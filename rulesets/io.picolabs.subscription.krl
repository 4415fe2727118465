// A subscription (or relationship) is a pair of channels, one on each of two picos. Each side keeps a record,
// called a bus: {Id, Rx, Tx, Rx_role, Tx_role, Tx_host}. Rx is this pico's channel and role, Tx the peer's.
//
//   asker                                                  asked
//   subscription  ------- new_subscription_request ------> (at its well-known channel)
//   (at its Rx) <-- outbound_pending_subscription_approved  pending_subscription_approval
//
// Every step passes on the attributes it was given, because applications recognise their own requests by them.
// Only the requests that an application makes have `/** */` comments: the handshake between picos is not advertised.
ruleset io.picolabs.subscription {
  meta {
    name "Subscriptions"
    description "Connects a pico to others, on this engine or another, by a pair of channels that both agreed to."
    author "picomesh"
    version "1.0"

    shares established, inbound, outbound, wellKnown_Rx, held, autoAcceptConfig
    provides established, inbound, outbound, wellKnown_Rx, held, autoAcceptConfig
  }

  global {
    // Anyone may know a well-known channel, so what can pile up behind it is bounded.
    MOST_HELD = 100
    MOST_INBOUND_FROM_OUTSIDE = 1000

    ifSmall = function(record, most) {
      record.encode().length() <= most => record
        | ctx:fail("request_too_large", <<A stranger's subscription request may leave at most #{most} characters with this pico. Send less.>>)
    }

    matching = function(records, key, value) {
      key.isnull() || value.isnull() => records.values()
        | records.values().filter(function(bus) { bus{key} == value })
    }

    /**
     * The subscriptions both sides agreed to, oldest first, as {Id, Rx, Tx, Rx_role, Tx_role, Tx_host}.
     * Tx is the channel that reaches the peer, and Tx_role what the peer is to this pico.
     * @param key String "with value: only the records where this field has that value"
     * @param value String "what the field must be"
     * @returns Array
     * @example "all" {}
     * @example "peers that are sensors" {"key": "Tx_role", "value": "sensor"}
     * @expect result.all(function(bus) { bus{"Tx_role"} == "sensor" })
     */
    established = function(key = null, value = null) { matching(ent:established, key, value) }

    /**
     * Requests from other picos that wait for this one to approve or reject them.
     * @param key String "with value: only the records where this field has that value"
     * @param value String "what the field must be"
     * @returns Array
     * @example "a new pico has none" {}
     * @expect result == []
     */
    inbound = function(key = null, value = null) { matching(ent:inbound, key, value) }

    /**
     * This pico's requests that the other side has not answered yet.
     * @param key String "with value: only the records where this field has that value"
     * @param value String "what the field must be"
     * @returns Array
     * @example "a new pico has none" {}
     * @expect result == []
     */
    outbound = function(key = null, value = null) { matching(ent:outbound, key, value) }

    /**
     * The channel on which other picos ask this one for a subscription. Its `id` is safe to publish.
     * @returns Map
     * @example "get the address" {}
     * @expect result{"tags"} >< "wellknown_rx"
     */
    wellKnown_Rx = function() { ctx:standardChannel("wellKnown") }

    /**
     * Strangers' requests that this pico subscribe to someone, as {Id, time, name, wellKnown_Tx, Tx_host, Rx_role, Tx_role}.
     * @returns Array
     * @internal
     */
    held = function() { ent:held.values().map(function(request) { request.delete("attrs") }) }

    /**
     * The patterns that approve requests by themselves, by the name of their config.
     * @returns Map
     * @internal
     */
    autoAcceptConfig = function() { ent:autoAccept.defaultsTo({}) }

    // ---- Records. Each state is a map by Id, so the cost of a step does not grow with their number.

    isText = function(value) { value && (["String", "Hex"] >< value.typeof()) }

    stored = function(state, key) {
      state == "established" => ent:established{[key]} | state == "inbound" => ent:inbound{[key]} | ent:outbound{[key]}
    }

    withId = function(Id) { stored("established", Id) || stored("inbound", Id) || stored("outbound", Id) }

    // A pico that subscribes to itself has two established records with one Id. The second is kept under its Rx.
    keyFor = function(bus) {
      first = stored("established", bus{"Id"});
      return (not first || first{"Rx"} == bus{"Rx"}) && not stored("established", bus{"Rx"})
        => bus{"Id"}.as("String") | bus{"Rx"}
    }

    // The record an event means: by its Id, else its Rx, else its Tx, else the channel it came in on.
    recordIn = function(state, attrs) {
      Id = attrs{"Id"};
      second = stored(state, attrs{["bus", "Rx"]} || attrs{"Rx"});
      having = function(key, value) {
        (state == "established" => established | state == "inbound" => inbound | outbound)(key, value).head()
      };
      return Id => (second{"Id"} == Id => second | stored(state, Id))
        | attrs{"Rx"} => having("Rx", attrs{"Rx"})
        | attrs{"Tx"} => having("Tx", attrs{"Tx"})
        | having("Rx", event:eci)
    }

    needRecord = function(state, attrs) {
      recordIn(state, attrs) || ctx:fail(
        "unknown_subscription", <<No #{state} subscription request has that Id. The query #{state}() lists them.>>
      )
    }

    // An Id is no secret. A peer proves that a record is its own by the channel it uses, or by knowing its own Tx.
    provenRecordIn = function(state, attrs) {
      bus = recordIn(state, attrs);
      fromPeer = not ctx:caller{"raised"} && (["wellKnown", "subscription"] >< ctx:caller{"channelKind"});
      isProven = not fromPeer || event:eci == bus{"Rx"} || (attrs{"Tx"} && attrs{"Tx"} == bus{"Tx"});
      return isProven => bus | null
    }

    fromStranger = function() {
      not ctx:caller{"raised"} && ctx:caller{"channelKind"} == "wellKnown" && not ctx:caller{"insideMesh"}
    }

    // What both kinds of pending record take from a request: the roles, and the peer's host unless it is this engine.
    termsOf = function(attrs) {
      host = attrs{"Tx_host"};
      roles = attrs{"Rx_role"} => {"Rx_role": attrs{"Rx_role"}, "Tx_role": attrs{"Tx_role"}} | {};
      return not host || host == meta:host => roles
        | isText(host) && host.match(re#^https?://[^\s/?\#]+[^\s?\#]*$#i) => roles.put("Tx_host", host)
        | ctx:fail("bad_host", "Tx_host must be the base URL of the peer's engine, such as https://picos.example.com.")
    }

    // A name such as "System" or "東京" is a fine name but cannot be a tag.
    tagOr = function(label, fallback) {
      label && label.match(re#[a-z0-9_]#i) && not label.match(re#^\W*system\W*$#i) => label.as("String") | fallback
    }

    openChannel = defaction(channel_name, channel_type) {
      ctx:newSubscriptionChannel([tagOr(channel_name, "subscription"), tagOr(channel_type, "Tx_Rx")]) setting(channel);
      return channel{"id"}
    }

    closeChannel = defaction(bus) {
      if ctx:channel(bus{"Rx"}) then ctx:delChannel(bus{"Rx"})
    }

    // `bus` stays behind: it may be another subscription's record, and the peer attaches its own.
    tellPeer = defaction(bus, eci, name, attrs) {
      event:send({"eci": eci, "domain": "wrangler", "name": name, "attrs": attrs.delete("bus")}, bus{"Tx_host"})
    }

    // ---- For sending on subscriptions, and accepting automatically

    recipients = function(attrs) {
      selected = function(key, value) { value => established(key, value) | [] };
      return selected("Id", attrs{"subID"})
        .append(selected("Tx_role", attrs{"Tx_role"}), selected("Rx_role", attrs{"Rx_role"}))
    }

    patternsIn = function(patterns) { [].append(patterns).map(function(pattern) { pattern.as("RegExp") }) }

    isAutoAccepted = function(attrs) {
      autoAcceptConfig().any(function(config) {
        config{"entries"}.defaultsTo({}).any(function(patterns, name) {
          not attrs[name].isnull() && patternsIn(patterns).any(function(pattern) { attrs[name].match(pattern) })
        })
      })
    }

    ALIASES = {
      "relationship": "subscription",
      "pending_relationship_approval": "pending_subscription_approval",
      "inbound_relationship_rejection": "inbound_rejection",
      "outbound_relationship_cancellation": "outbound_cancellation",
      "relationship_cancellation": "subscription_cancellation",
      "send_event_on_relationships": "send_event_on_subs"
    }
  }

  /**
   * The same requests under the word "relationship". Each raises its "subscription" form, with the same attributes.
   * @internal
   */
  rule translate_alias {
    select when wrangler relationship
      or wrangler pending_relationship_approval
      or wrangler inbound_relationship_rejection
      or wrangler outbound_relationship_cancellation
      or wrangler relationship_cancellation
      or wrangler send_event_on_relationships
    always {
      raise wrangler event ALIASES{event:name} attributes event:attrs
    }
  }

  // ---- Asking

  rule refuse_request_without_address {
    select when wrangler subscription where not isText(event:attrs{"wellKnown_Tx"})
    always {
      raise wrangler event "wellKnown_Tx_format_failure" attributes event:attrs
    }
  }

  /**
   * Ask another pico for a subscription. Once it approves, each side can send the other any event or query,
   * and both hear wrangler:subscription_added.
   * @attr wellKnown_Tx String "the id of the other pico's well-known channel, from its wellKnown_Rx()"
   * @attr Rx_role String optional "what this pico is to the other"
   * @attr Tx_role String optional "what the other pico is to this one"
   * @attr Tx_host String optional "the base URL of the other pico's engine, if it is not this one"
   * @attr name String optional "a tag for the two channels"
   * @attr channel_type String optional "a second tag"
   * @attr Id String optional "an Id of your own choosing"
   * @example "a hub asks a sensor" {"wellKnown_Tx": "<well-known eci>", "Rx_role": "hub", "Tx_role": "sensor", "name": "freezer"}
   */
  rule request_subscription {
    select when wrangler subscription where isText(event:attrs{"wellKnown_Tx"}) && not fromStranger()
    pre {
      Id = event:attrs{"Id"} && not withId(event:attrs{"Id"}) => event:attrs{"Id"} | random:uuid()
      terms = termsOf(event:attrs)
      channel_name = event:attrs{"name"} || random:word()
      channel_type = event:attrs{"channel_type"} || "Tx_Rx"
    }
    openChannel(channel_name, channel_type) setting(Rx)
    fired {
      bus = terms.put({"Id": Id, "Rx": Rx, "wellKnown_Tx": event:attrs{"wellKnown_Tx"}});
      attrs = event:attrs.delete("Tx_host").put(bus).put({"channel_name": channel_name, "channel_type": channel_type});
      ent:outbound{Id.as("String")} := bus;
      raise wrangler event "subscription_request_needed" attributes attrs;
      raise wrangler event "outbound_pending_subscription_added" attributes attrs
    }
  }

  rule send_request {
    select when wrangler subscription_request_needed
    pre {
      bus = recordIn("outbound", event:attrs)
      ownHost = event:attrs{"Rx_host"} == "localhost" => null | event:attrs{"Rx_host"} || meta:host
    }
    if bus then tellPeer(bus, bus{"wellKnown_Tx"}, "new_subscription_request", event:attrs.put({
      "Rx_role": event:attrs{"Tx_role"}, "Tx_role": event:attrs{"Rx_role"}, "Tx": bus{"Rx"}, "Tx_host": ownHost
    }))
  }

  rule complete_request {
    select when wrangler outbound_pending_subscription_approved where isText(event:attrs{"Tx"})
    pre {
      pending = provenRecordIn("outbound", event:attrs)
      bus = pending.delete("wellKnown_Tx").put("Tx", event:attrs{"Tx"})
    }
    if pending then noop()
    fired {
      clear ent:outbound{bus{"Id"}.as("String")};
      ent:established{keyFor(bus)} := bus;
      raise wrangler event "subscription_added" attributes event:attrs.put("bus", bus)
    }
  }

  // ---- Being told to ask, by a stranger. Obeying would hand whoever they name a channel that permits everything.

  rule hold_request {
    select when wrangler subscription where isText(event:attrs{"wellKnown_Tx"}) && fromStranger()
    pre {
      Id = ent:held.length() < MOST_HELD => random:uuid()
        | ctx:fail("too_many_requests", "Too many requests already wait for this pico's owner. Try again later.")
      attrs = event:attrs.delete("_headers")
      request = termsOf(attrs).put({
        "Id": Id, "time": time:now(), "name": attrs{"name"}, "wellKnown_Tx": attrs{"wellKnown_Tx"}
      })
    }
    always {
      ent:held{Id} := ifSmall(request.put("attrs", attrs), 50000);
      raise wrangler event "subscription_held" attributes request
    }
  }

  /**
   * Carry out, or drop, a stranger's request that held() lists.
   * @attr Id String "the request's Id"
   * @internal
   */
  rule decide_held_request {
    select when wrangler held_subscription_approval or wrangler held_subscription_rejection
    pre {
      request = ent:held{[event:attrs{"Id"}]}
        || ctx:fail("unknown_subscription", "No held subscription request has that Id. The query held() lists them.")
    }
    always {
      clear ent:held{request{"Id"}};
      raise wrangler event "subscription" attributes {"Id": request{"Id"}}.put(request{"attrs"})
        if event:name == "held_subscription_approval"
    }
  }

  // ---- Being asked

  rule refuse_request_without_channel {
    select when wrangler new_subscription_request where not isText(event:attrs{"Tx"})
    always {
      raise wrangler event "no_Tx_failure" attributes event:attrs
    }
  }

  rule receive_request {
    select when wrangler new_subscription_request where isText(event:attrs{"Tx"})
    pre {
      Id = event:attrs{"Id"} || random:uuid()
      Tx = event:attrs{"Tx"}
      known = withId(Id)
      // Between engines a request can arrive twice.
      isRepeat = known{"Tx"} == Tx
      isFromItself = known{"Rx"} == Tx && not known{"Tx"}
      terms = known && not isRepeat && not isFromItself
          => ctx:fail("subscription_id_taken", "This pico already has a subscription with that Id. Ask again without one.")
        | fromStranger() && ent:inbound.length() >= MOST_INBOUND_FROM_OUTSIDE
          => ctx:fail("too_many_requests", "Too many requests already wait for this pico's owner. Try again later.")
        | termsOf(event:attrs)
    }
    if not isRepeat then openChannel(event:attrs{"channel_name"}, event:attrs{"channel_type"}) setting(Rx)
    fired {
      bus = terms.put({"Id": Id, "Rx": Rx, "Tx": Tx});
      ent:inbound{Id.as("String")} := fromStranger() => ifSmall(bus, 4000) | bus;
      raise wrangler event "inbound_pending_subscription_added" attributes event:attrs.put({"Id": Id, "Rx": Rx})
    }
  }

  /**
   * Approve a request listed by inbound(). The asker gets a channel on which it can send this pico any event or query.
   * @attr Id String "the request's Id"
   * @example "by Id" {"Id": "<Id from inbound>"}
   */
  rule approve_request {
    select when wrangler pending_subscription_approval
    pre {
      bus = needRecord("inbound", event:attrs)
      attrs = event:attrs.put("Id", bus{"Id"})
    }
    tellPeer(bus, bus{"Tx"}, "outbound_pending_subscription_approved", attrs.put("Tx", bus{"Rx"}))
    fired {
      raise wrangler event "inbound_pending_subscription_approved" attributes attrs.put("bus", bus)
    }
  }

  rule establish_approved_request {
    select when wrangler inbound_pending_subscription_approved
    pre { bus = recordIn("inbound", event:attrs) }
    if bus then noop()
    fired {
      clear ent:inbound{bus{"Id"}.as("String")};
      ent:established{keyFor(bus)} := bus;
      raise wrangler event "subscription_added" attributes event:attrs.put("bus", bus)
    }
  }

  // ---- Ending. Each request tells the peer, then removes this side whether or not the peer can be reached.

  /**
   * End a subscription. Both sides delete their channel and hear wrangler:subscription_removed.
   * @attr Id String "the subscription's Id, from established()"
   * @destructive
   * @idempotent
   * @example "by Id" {"Id": "<Id from established>"}
   * @example "an unknown Id changes nothing" {"Id": "long-gone"}
   * @expect not fired
   */
  rule cancel_subscription {
    select when wrangler subscription_cancellation
    pre {
      bus = recordIn("established", event:attrs)
      attrs = event:attrs.put("Id", bus{"Id"})
    }
    if bus then tellPeer(bus, bus{"Tx"}, "established_removal", attrs.put({"Rx": bus{"Tx"}, "Tx": bus{"Rx"}}))
    fired {
      raise wrangler event "established_removal" attributes attrs.put("bus", bus)
    }
  }

  /**
   * Turn down a request listed by inbound().
   * @attr Id String "the request's Id"
   * @destructive
   * @example "by Id" {"Id": "<Id from inbound>"}
   */
  rule reject_request {
    select when wrangler inbound_rejection
    pre {
      bus = needRecord("inbound", event:attrs)
      attrs = event:attrs.put("Id", bus{"Id"})
    }
    tellPeer(bus, bus{"Tx"}, "outbound_removal", attrs)
    fired {
      raise wrangler event "inbound_removal" attributes attrs
    }
  }

  /**
   * Withdraw a request listed by outbound().
   * @attr Id String "the request's Id"
   * @destructive
   * @example "by Id" {"Id": "<Id from outbound>"}
   */
  rule withdraw_request {
    select when wrangler outbound_cancellation
    pre {
      bus = needRecord("outbound", event:attrs)
      attrs = event:attrs.put("Id", bus{"Id"})
    }
    tellPeer(bus, bus{"wellKnown_Tx"}, "inbound_removal", attrs.put("Tx", bus{"Rx"}))
    fired {
      raise wrangler event "outbound_removal" attributes attrs
    }
  }

  rule remove_established {
    select when wrangler established_removal
    pre { bus = provenRecordIn("established", event:attrs) }
    if bus then closeChannel(bus)
    fired {
      clear ent:established{keyFor(bus)};
      raise wrangler event "subscription_removed" attributes event:attrs.put("bus", bus)
    }
  }

  rule remove_inbound {
    select when wrangler inbound_removal
    pre { bus = provenRecordIn("inbound", event:attrs) }
    if bus then closeChannel(bus)
    fired {
      clear ent:inbound{bus{"Id"}.as("String")};
      raise wrangler event "inbound_subscription_cancelled" attributes event:attrs.put("bus", bus)
    }
    else {
      // The withdrawal crossed this pico's approval, and the asker's channel is already gone.
      approved = provenRecordIn("established", event:attrs);
      raise wrangler event "established_removal" attributes event:attrs.put({"Id": approved{"Id"}, "bus": approved})
        if approved && approved{"Tx"} == event:attrs{"Tx"}
    }
  }

  rule remove_outbound {
    select when wrangler outbound_removal
    pre { bus = provenRecordIn("outbound", event:attrs) }
    if bus then closeChannel(bus)
    fired {
      clear ent:outbound{bus{"Id"}.as("String")};
      raise wrangler event "outbound_subscription_cancelled" attributes event:attrs.put("bus", bus)
    }
  }

  /**
   * End every subscription of this pico, and every request for one.
   * @destructive
   * @internal
   */
  rule end_everything {
    select when wrangler cancel_subscriptions or wrangler rulesets_need_to_cleanup
    foreach {"subscription_cancellation": established(), "inbound_rejection": inbound(), "outbound_cancellation": outbound()}
      setting(buses, request)
    foreach buses setting(bus)
    always {
      raise wrangler event request attributes event:attrs.put({"Id": bus{"Id"}, "bus": bus})
    }
  }

  /**
   * End one subscription, and then ask this pico's parent to delete it.
   * @attr Id String "the subscription's Id"
   * @destructive
   * @internal
   */
  rule leave_and_be_deleted {
    select when wrangler intent_to_delete where event:attrs{"Id"}
    always {
      raise wrangler event "subscription_cancellation" attributes event:attrs;
      raise wrangler event "ready_for_deletion" attributes event:attrs
    }
  }

  // ---- Using subscriptions

  /**
   * Send an event to peers: once for each of subID, Tx_role and Rx_role that matches them.
   * @attr domain String "the event's domain"
   * @attr type String "the event's name"
   * @attr attrs Map optional "its attributes"
   * @attr subID String optional "one subscription's Id"
   * @attr Tx_role String optional "the peers that have this role"
   * @attr Rx_role String optional "the peers to which this pico has this role"
   * @internal
   */
  rule send_to_peers {
    select when wrangler send_event_on_subs where event:attrs{"domain"} && event:attrs{"type"}
    foreach recipients(event:attrs) setting(bus)
    event:send({
      "eci": bus{"Tx"}, "domain": event:attrs{"domain"}, "name": event:attrs{"type"}, "attrs": event:attrs{"attrs"} || {}
    }, bus{"Tx_host"})
  }

  rule report_unsent {
    select when wrangler send_event_on_subs
    pre {
      found = {
        "foundSubsToSendTo": recipients(event:attrs) != [],
        "domainGiven": not not event:attrs{"domain"},
        "typeGiven": not not event:attrs{"type"}
      }
    }
    if found.values() >< false then noop()
    fired {
      raise wrangler event "failed_to_send_event_to_sub" attributes event:attrs.put(found)
    }
  }

  /**
   * Set or remove patterns that approve a request by themselves. Any one match is enough.
   * @attr config Map optional "{configName, entries}, where entries maps attribute names to lists of patterns"
   * @attr configName String optional "in place of config, with regexMap"
   * @attr regexMap Map optional "the entries"
   * @attr delete Boolean optional "remove the config of this name"
   * @internal
   */
  rule configure_auto_accept {
    select when wrangler autoAcceptConfigUpdate
    pre {
      config = event:attrs{"config"}.decode()
        || {"configName": event:attrs{"configName"}, "entries": event:attrs{"regexMap"}.decode()}
      name = config{"configName"}
      isDeletion = event:attrs{"delete"}.as("Boolean")
      // A bad pattern must fail now, and not at each later request.
      compiled = isDeletion || config{"entries"}.defaultsTo({}).map(patternsIn)
    }
    if name then noop()
    fired {
      ent:autoAccept{name.as("String")} := config if not isDeletion;
      clear ent:autoAccept{name.as("String")} if isDeletion;
      raise wrangler event "auto_accept_config_updated" attributes event:attrs
    }
    else {
      raise wrangler event "autoAcceptConfigUpdate_failure" attributes event:attrs
    }
  }

  rule auto_accept {
    select when wrangler inbound_pending_subscription_added where isAutoAccepted(event:attrs)
    always {
      raise wrangler event "pending_subscription_approval" attributes event:attrs;
      raise wrangler event "auto_accepted_subscription_request" attributes event:attrs
    }
  }

  /**
   * Make the well-known channel again, if it was deleted. Raises wrangler:wellKnown_Rx_created.
   * @idempotent
   * @internal
   */
  rule restore_well_known_channel {
    select when wrangler need_wellKnown_Rx
    ctx:ensureStandardChannel("wellKnown")
    fired {
      raise wrangler event "wellKnown_Rx_created" attributes event:attrs
    }
  }
}
