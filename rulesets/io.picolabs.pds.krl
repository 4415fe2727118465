ruleset io.picolabs.pds {
  meta {
    name "Personal data store"
    description "Keeps what a pico's rulesets have in common: items by namespace and key, a profile, and settings."
    author "picomesh"
    version "1.0"

    shares items, get_keys, profile, settings, settings_names, get_setting_data_value, config_value, get_config_value,
      getChannelEci
    provides items, get_keys, profile, settings, settings_names, get_setting_data_value, config_value, get_config_value,
      getChannelEci
  }

  global {
    // The fields that an update keeps when it leaves them out.
    BLANK_PROFILE = {
      "name": "",
      "description": "",
      "photo": "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 8 8' fill='%23999'%3E"
        + "%3Ccircle cx='4' cy='3' r='1.6'/%3E%3Ccircle cx='4' cy='8' r='3'/%3E%3C/svg%3E",
      "email": null,
      "phone": null
    }

    /**
     * Stored items, under `general`: one value, a whole namespace, or with no namespace everything.
     * @param namespace String "the group of items"
     * @param key String "one item in it"
     * @returns Map
     * @example "one item, not stored yet" {"namespace": "garden", "key": "rose"}
     * @expect result == {"status": "success", "general": null}
     */
    items = function(namespace = null, key = null) {
      namespace.isnull() => {"status": "failed", "general": ent:general}
        | {"status": "success", "general": key.isnull() => ent:general{[namespace]} | ent:general{[namespace, key]}}
    }

    /**
     * The keys of the items in a namespace.
     * @param namespace String "the group of items"
     * @returns Array
     * @internal
     */
    get_keys = function(namespace) { ent:general{[namespace]}.keys() }

    /**
     * The pico's profile, under `profile`: name, description, photo, email and phone.
     * @param key String "just this field"
     * @returns Map
     * @example "everything" {}
     * @expect result{"profile"} >< "name"
     */
    profile = function(key = null) {
      whole = ent:profile && BLANK_PROFILE.put(ent:profile);
      return {"status": "success", "profile": key.isnull() => whole | whole[key]}
    }

    /**
     * Settings, under `settings`: every ruleset's, or one ruleset's {name, rid, schema, data}, or a part of that.
     * @param Rid String "one ruleset's id"
     * @param Key String "one field of its settings"
     * @param detail String "one entry of its data"
     * @returns Map
     * @internal
     */
    settings = function(Rid = null, Key = null, detail = null) {
      found = Rid.isnull() => ent:settings
        | Key.isnull() => ent:settings{[Rid]}
        | detail.isnull() => ent:settings{[Rid, Key]}
        | get_setting_data_value(Rid, detail);
      return {"status": "success", "settings": found}
    }

    /**
     * The rulesets that have settings, as {setRID, setName}.
     * @returns Array
     * @internal
     */
    settings_names = function() {
      ent:settings.values().map(function(entry) { {"setRID": entry{"rid"}, "setName": entry{"name"}} })
    }

    /**
     * One setting of one ruleset.
     * @param setRID String "the ruleset's id"
     * @param setKey String "the setting's name"
     * @internal
     */
    get_setting_data_value = function(setRID, setKey) { ent:settings{[setRID, "data", setKey]} }

    /**
     * The setting of this name.
     * @param setKey String "the setting's name"
     * @param rid String "needed when several rulesets have it, since a module cannot see which one calls it"
     * @internal
     */
    config_value = function(setKey, rid = null) {
      owners = rid => [rid] | ent:settings.defaultsTo({}).filter(function(entry) { entry{"data"} >< [setKey] }).keys();
      return owners.length() < 2 => get_setting_data_value(owners.head(), setKey)
        | ctx:fail("ambiguous_setting", <<#{owners.join(" and ")} each have the setting #{setKey}. Pass meta:rid as well.>>)
    }

    /**
     * Another name for config_value.
     * @internal
     */
    get_config_value = config_value

    /**
     * The channel that admits only this ruleset's events and queries.
     * @returns String
     * @internal
     */
    getChannelEci = function() { ctx:standardChannel("pds"){"id"} }

    asKey = function(value) { value.defaultsTo("").as("String") }

    // A map, also when a form or a query string sent it as JSON text.
    asMap = function(value, attribute) {
      map = value.decode().defaultsTo({});
      return map.typeof() == "Map" => map | ctx:fail("bad_attribute", <<The attribute #{attribute} must be a Map.>>)
    }

    // Rules change a namespace with put(), since assigning at a path would make an Array for a key such as "2024".
    itemsIn = function(namespace) { ent:general{namespace}.defaultsTo({}) }

    timestamp = function() { time:strftime(time:now(), "%Y%m%dT%H%M%S%z") }
  }

  // ---- Items

  /**
   * Store a value, replacing any under the same namespace and key. Raises pds:data_added.
   * @attr namespace String "the group of items"
   * @attr key String "the item's name"
   * @attr value "what to store: text, or any other value"
   * @idempotent
   * @example "a rose" {"namespace": "garden", "key": "rose", "value": {"colour": "red"}}
   * @expect items("garden", "rose"){"general"} == {"colour": "red"}
   */
  rule add_item {
    select when pds new_data_available
    pre {
      namespace = asKey(event:attrs{"namespace"})
      key = asKey(event:attrs{"key"})
    }
    always {
      ent:general{namespace} := itemsIn(namespace).put(key, event:attrs{"value"}.defaultsTo(""));
      raise pds event "data_added" attributes {"namespace": namespace, "keyvalue": key}
    }
  }

  /**
   * Merge entries into an item. Raises pds:data_updated for each.
   * @attr namespace String "the group of items"
   * @attr key String "the item's name"
   * @attr value Map "the entries to set"
   * @idempotent
   * @internal
   */
  rule update_item {
    select when pds updated_data_available
    foreach asMap(event:attrs{"value"}, "value") setting(value, field)
    pre {
      namespace = asKey(event:attrs{"namespace"})
      key = asKey(event:attrs{"key"})
    }
    always {
      ent:general{namespace} := itemsIn(namespace).put([key, field], value);
      raise pds event "data_updated" attributes {"namespace": namespace, "keyvalue": key}
    }
  }

  /**
   * Remove one item. Raises pds:data_deleted.
   * @attr namespace String "the group of items"
   * @attr key String "the item's name"
   * @destructive
   * @idempotent
   * @example "the rose" {"namespace": "garden", "key": "rose"}
   * @expect get_keys("garden") == []
   */
  rule remove_item {
    select when pds remove_old_data
    pre {
      namespace = asKey(event:attrs{"namespace"})
      key = asKey(event:attrs{"key"})
    }
    always {
      clear ent:general{[namespace, key]};
      raise pds event "data_deleted" attributes {"namespace": namespace, "keyvalue": key}
    }
  }

  /**
   * Replace all the items of a namespace. Raises pds:new_map_added.
   * @attr namespace String "the group of items"
   * @attr mapvalues Map "the new items, by key"
   * @destructive
   * @internal
   */
  rule replace_namespace {
    select when pds map_item
    pre {
      namespace = asKey(event:attrs{"namespace"})
      mapvalues = asMap(event:attrs{"mapvalues"}, "mapvalues")
    }
    always {
      ent:general{namespace} := mapvalues;
      raise pds event "new_map_added" attributes {"namespace": namespace, "mapvalues": mapvalues}
    }
  }

  /**
   * Remove a namespace with its items. Raises pds:namespace_deleted.
   * @attr namespace String "the group of items"
   * @destructive
   * @internal
   */
  rule remove_namespace {
    select when pds remove_namespace
    pre { namespace = asKey(event:attrs{"namespace"}) }
    always {
      clear ent:general{namespace};
      raise pds event "namespace_deleted" attributes {"namespace": namespace}
    }
  }

  // ---- Profile

  rule start_profile {
    select when wrangler pico_created where ent:profile.isnull()
    pre { now = timestamp() }
    always {
      ent:profile := {"name": ctx:identity{"name"}, "_created": now, "_modified": now}
    }
  }

  /**
   * Update the profile. Fields that are left out keep their values. Raises pds:profile_updated.
   * @attr name String optional "a display name"
   * @attr description String optional "what this pico stands for"
   * @attr photo String optional "the URL of a picture"
   * @attr email String optional "an email address"
   * @attr phone String optional "a phone number"
   * @idempotent
   * @example "describe it" {"description": "The chest freezer in the garage"}
   * @expect profile("description"){"profile"} == "The chest freezer in the garage"
   */
  rule update_profile {
    select when pds updated_profile
    pre {
      attrs = event:attrs
      given = attrs.delete("_headers").filter(function(value) { not value.isnull() })
      kept = ent:profile.defaultsTo({}).filter(function(value, field) { BLANK_PROFILE >< field })
      now = timestamp()
    }
    if given != {} then noop()
    fired {
      ent:profile := kept.put(given).put({"_created": ent:profile{"_created"} || now, "_modified": now});
      raise pds event "profile_updated" attributes attrs.put("_status", "success")
    }
    else {
      raise pds event "profile_updated" attributes attrs.put("_status", "failure")
    }
  }

  // ---- Settings

  /**
   * Set a ruleset's settings. What is left out stays as it was. Raises pds:settings_added.
   * @attr keyed_rid String "the ruleset's id"
   * @attr name String optional "a display name"
   * @attr schema Any optional "a description of the settings"
   * @attr data_key String optional "the setting to change"
   * @attr value Any optional "its new value"
   * @internal
   */
  rule add_settings {
    select when pds add_settings
    pre {
      rid = asKey(event:attrs{"keyed_rid"})
      key = event:attrs{"data_key"}
      given = {"name": event:attrs{"name"}, "rid": rid, "schema": event:attrs{"schema"}}
      entry = ent:settings{rid}.defaultsTo({}).put(given.filter(function(value) { not value.isnull() }))
    }
    always {
      ent:settings{rid} := key.isnull() => entry | entry.put(["data", key], event:attrs{"value"});
      raise pds event "settings_added" attributes event:attrs
    }
  }

  /**
   * Erase every item, the profile and all settings.
   * @destructive
   * @internal
   */
  rule clear_everything {
    select when pds clear_all_data
    always {
      clear ent:general;
      clear ent:profile;
      clear ent:settings
    }
  }
}
