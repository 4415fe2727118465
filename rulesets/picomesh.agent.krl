ruleset picomesh.agent {
  meta {
    name "Agent"
    description <<
      Hands a goal to a configured model, with the tools of one channel, and raises agent:finished with its answer.
      Each step is one transaction, so the pico keeps answering meanwhile, and a task goes on after a restart.
    >>
    version "1.0.0"
    shares task, transcript
    provides task, transcript
  }

  // A task has one piece of work under way at a time: a call of the model, a call of a tool, or a wait for approval.
  // The work runs outside the pico, as a durable task, and ends in the event agent:worked. The rule `move` takes that
  // in, starts the next piece and stores the task, all in one transaction.
  global {
    BUDGETS = {"maxSteps": 25, "maxTokens": 1000000, "maxMs": 3600000}
    MAX_KEPT_TASKS = 2000
    MAX_KEPT_SIZE = 50000000
    UNANSWERED = "The task ended before this call was answered. It may or may not have run."

    // Whether the caller could do anything here anyway. Others reach only the tasks that their own channel started.
    is_trusted = function() {
      caller = ctx:caller;
      caller{"kind"} != "outside" && caller{"insideMesh"} || caller{"raised"}
        || ctx:allowsEvent(meta:eci, "wrangler", "install_ruleset_request")
    }

    // An agent that could start or steer a task could leave its channel that way.
    is_agent = function() {
      not ctx:caller{"raised"} && ctx:caller{["grant", "id"]}.defaultsTo("").match(re#^agent:#)
    }

    reachable = function(id) {
      found = ent:tasks{id.as("String")};
      found && not is_agent() && (is_trusted() || found{"via"} == meta:eci) => found | null
    }

    summary = function(t) {
      t.filter(function(value, name) { ["id", "status", "answer", "steps", "usage", "error", "code", "label"] >< name })
    }

    /**
     * How a task stands: its status, its answer, its steps and what it has cost.
     * @param id String "the task's id"
     * @returns Map
     */
    task = function(id) {
      found = reachable(id);
      found => summary(found) | null
    }

    /**
     * All that was said in a task, oldest first.
     * @param id String "the task's id"
     * @returns Array
     */
    transcript = function(id) {
      reachable(id) => ent:transcripts{id} | null
    }

    // The id names the pico, so that get_task needs nothing else to find it.
    new_id = function() {
      <<#{meta:picoId}-#{math:hash("sha256", <<#{meta:txnId} #{ent:count}>>).substr(0, 16)}>>
    }

    is_text = function(value) { value.typeof() == "String" && value.trim() != "" }
    is_over = function(t) { not (["running", "waiting"] >< t{"status"}) }
    tokens = function(t) { t{["usage", "inputTokens"]} + t{["usage", "outputTokens"]} }
    clock = function() { time:strftime(time:now(), "%s%L").as("Number") }

    problem_with = function(attrs) {
      bad = BUDGETS.keys().filter(function(name) { not attrs{name}.isnull() && not (attrs{name}.as("Number") >= 1) });
      is_agent() => "An agent cannot start a task."
      | not is_text(attrs{"goal"}) => "agent:task needs a goal, as text."
      | attrs{"builder"} && (ctx:caller{"kind"} != "owner" || ctx:caller{"raised"}) => "Only run_task starts a builder."
      | not attrs{"builder"} && not is_text(attrs{"channel"}) => "agent:task needs a channel: the ECI whose tools it gets."
      | not attrs{"model"}.isnull() && not is_text(attrs{"model"}) => "model must be a model's name in the config."
      | bad.length() > 0 => <<#{bad.head()} must be a number of at least 1.>>
      | null
    }

    // Each of the following gives the task as it is to be, with `said` holding what is new for its transcript.

    say = function(t, messages) { t.put("said", t{"said"}.defaultsTo([]).append(messages)) }

    // Every message from a person brings a fresh allowance.
    begin = function(t, text) {
      say(t, [{"role": "user", "text": text}]).delete("error").delete("code").put({
        "status": "running",
        "answer": null,
        "lastStep": t{"steps"} + t{"maxSteps"},
        "lastToken": tokens(t) + t{"maxTokens"},
        "msLeft": t{"maxMs"}
      })
    }

    created = function(attrs) {
      access = attrs{"builder"} => {"builder": attrs{"builder"}, "lend": attrs{"lend"}} | {
        "channel": attrs{"channel"},
        "surface": attrs{"surface"},
        "lend": attrs{"lend"},
        "stranger": is_trusted() => null | meta:eci
      };
      begin(BUDGETS.map(function(usual, name) { attrs{name}.defaultsTo(usual).as("Number") }).put({
        "id": new_id(),
        "goal": attrs{"goal"}.substr(0, 200),
        "label": attrs{"label"},
        "model": attrs{"model"},
        "access": access,
        "via": meta:eci,
        "createdAt": clock(),
        "steps": 0,
        "usage": {"inputTokens": 0, "outputTokens": 0, "cost": 0},
        "calls": [],
        "inbox": []
      }), attrs{"goal"})
    }

    result_of = function(call, text, is_error) {
      {"role": "tool", "callId": call{"id"}, "name": call{"name"}, "text": text, "isError": is_error}
    }

    // Every call gets a result, or no model would take the transcript when the task is taken up again.
    ended = function(t, status, fields = {}) {
      results = t{"calls"}.map(function(call, index) {
        result_of(call, index == 0 && not t{"held"} => UNANSWERED | "The task ended before this call ran.", true)
      });
      say(t, results.append(t{"inbox"})).put(fields).put({"status": status, "calls": [], "inbox": [], "permitted": null})
    }

    failed = function(t, code, sentence) { ended(t, "failed", {"code": code, "error": sentence}) }

    after_model = function(t, attrs) {
      reply = attrs{"reply"};
      next = say(t, [reply]).put({
        "steps": t{"steps"} + 1,
        "usage": t{"usage"}.map(function(sum, part) { sum + reply{["usage", part]} }),
        "calls": reply{"calls"},
        "model": attrs{"model"}.defaultsTo(t{"model"}),
        "room": attrs{"room"}
      });
      reply{"calls"}.length() > 0 || t{"inbox"}.length() > 0 => next
      | reply{"cut"} => failed(next.put("answer", reply{"text"}), "answer_cut", <<The model's answer was cut short (#{reply{"cut"}}).>>)
      | ended(next, "done", {"answer": reply{"text"}})
    }

    after_tool = function(t, attrs) {
      going = t.put({"status": "running", "held": null, "permitted": attrs{"permitted"}});
      attrs{"held"} => t.put({"status": "waiting", "held": attrs{"held"}})
      | attrs{"permitted"} => going
      | say(going, [result_of(t{"calls"}.head(), attrs{"text"}, attrs{"isError"})]).put("calls", t{"calls"}.tail())
    }

    after_work = function(t, attrs) {
      attrs{"error"} => failed(t, attrs{"code"}, attrs{"error"})
      | attrs{"reply"} => after_model(t, attrs)
      | after_tool(t, attrs)
    }

    // Before the model is called it gets the messages that came meanwhile, and the budgets are checked.
    within_budgets = function(t) {
      is_over(t) || t{"calls"}.length() > 0 || t{"work"} => t
      | t{"inbox"}.length() > 0 => t{"inbox"}.reduce(function(next, message) { begin(next, message{"text"}) }, t.put("inbox", []))
      | t{"steps"} >= t{"lastStep"} => failed(t, "steps_spent", <<The task used its steps: maxSteps is #{t{"maxSteps"}}.>>)
      | tokens(t) >= t{"lastToken"} => failed(t, "tokens_spent", <<The task used its tokens: maxTokens is #{t{"maxTokens"}}.>>)
      | t
    }

    // Time that is spent waiting for a person is not counted.
    without_work = function(t) {
      spent = t{"status"} == "running" => clock() - t{"updatedAt"} | 0;
      t.put({"work": null, "msLeft": t{"msLeft"} - spent})
    }

    // Null when the event is stale, or means nothing to this task.
    moved = function(t, name, attrs) {
      is_current = t{"work"} && t{["work", "key"]} == attrs{"key"};
      name == "task" => created(attrs)
      | t.isnull() => null
      | name == "message" && is_over(t) => begin(t, attrs{"text"})
      | name == "message" => t.put("inbox", t{"inbox"}.append([{"role": "user", "text": attrs{"text"}}]))
      | is_over(t) => null
      | name == "cancel" => ended(without_work(t), "cancelled")
      | not is_current => null
      | name == "worked" => after_work(without_work(t), attrs)
      | failed(without_work(t), "time_spent", <<The task used its time: maxMs is #{t{"maxMs"}}.>>)
    }

    // The next piece of work, as the kind of durable task and its input.
    work_for = function(t) {
      about = {"id": t{"id"}, "access": t{"access"}};
      messages = function() { ent:transcripts{t{"id"}}.defaultsTo([]).append(t{"said"}.defaultsTo([])) };
      // With the step and the number of calls left, it names one call for good, which is what makes it run once.
      call = {"call": t{"calls"}.head(), "place": <<#{t{"steps"}}.#{t{"calls"}.length()}>>, "permitted": t{"permitted"}};
      t{"work"} => null
      | is_over(t) => (t{"held"} => ["agent:withdraw", about.put("held", t{"held"})] | null)
      | t{"held"} => ["agent:approval", about.put(call).put("held", t{"held"})]
      | t{"calls"}.length() > 0 => ["agent:tool", about.put(call)]
      | ["agent:model", about.put({"model": t{"model"}, "room": t{"room"}, "messages": messages()})]
    }

    end_work = defaction(work) {
      if work then every {
        ctx:dropWork(work{"task"})
        schedule:remove(work{"timer"}.defaultsTo(""))
      }
    }

    start_work = defaction(work, id, key) {
      if work then ctx:startWork(work[0], work[1], {"id": id, "key": key}) setting(started)
      return started
    }
  }

  /**
   * Start a task. The directive `task` gives its id, and the event agent:finished its answer.
   * @attr goal String "what the model is to do, with all that it needs to know"
   * @attr channel String "the ECI of the channel whose tools it gets"
   * @attr surface String optional "mesh, for the tools of the subtree of that channel's pico"
   * @attr lend Array optional "tools of outside MCP servers that it gets too, each as server/tool"
   * @attr model String optional "a model's name in the config"
   * @attr maxSteps Number optional "how many times the model may be called; 25 by default"
   * @attr maxTokens Number optional "how many tokens it may use; 1,000,000 by default"
   * @attr maxMs Number optional "how long it may take, waits for approval aside; an hour by default"
   * @attr label Any optional "comes back in agent:finished"
   */
  rule start {
    select when agent task
    pre { problem = problem_with(event:attrs) }
    if problem then ctx:fail("invalid_arguments", problem)
  }

  /**
   * Say more to a task. One that runs hears it before its next step, and one that has ended goes on.
   * @attr id String "the task's id"
   * @attr text String "the message"
   */
  rule message {
    select when agent message
    pre {
      problem = not reachable(event:attrs{"id"}) => ["unknown_task", "There is no such task on this pico."]
        | not is_text(event:attrs{"text"}) => ["invalid_arguments", "agent:message needs text."]
        | null
    }
    if problem then ctx:fail(problem[0], problem[1])
  }

  /**
   * End a task now. What its tools have done stays done.
   * @attr id String "the task's id"
   * @idempotent
   */
  rule cancel {
    select when agent cancel
    if not reachable(event:attrs{"id"}) then ctx:fail("unknown_task", "There is no such task on this pico.")
  }

  rule move {
    select when agent task or agent message or agent cancel or agent worked or agent timed_out
    pre {
      before = event:name == "task" => null | ent:tasks{event:attrs{"id"}.as("String")}
      changed = moved(before, event:name, event:attrs)
      t = changed => within_budgets(changed) | null
      id = t{"id"}
      said = t{"said"}.defaultsTo([])
      size = said.encode().length()
      work = t => work_for(t) | null
      key = random:uuid()
      is_new_work = work && not is_over(t)
    }
    if t then every {
      end_work(t{"work"} => null | before{"work"})
      start_work(work, id, key) setting(started)
      send_directive("task", summary(t))
    }
    fired {
      schedule agent event "timed_out" at time:add(time:now(), {"seconds": t{"msLeft"} / 1000})
        attributes {"id": id, "key": key} setting(timer) if is_new_work && t{"status"} == "running";
      ent:tasks{id} := t.delete("said").put({
        "work": is_new_work => {"key": key, "task": started, "timer": timer{"id"}} | t{"work"},
        "held": is_over(t) => null | t{"held"},
        "updatedAt": t{"work"} => t{"updatedAt"} | clock(),
        "length": t{"length"}.defaultsTo(0) + said.length(),
        "size": t{"size"}.defaultsTo(0) + size
      });
      ent:transcripts{id} := ent:transcripts{id}.defaultsTo([]).append(said) if said.length() > 0;
      ent:size := ent:size.defaultsTo(0) + size;
      ent:count := ent:count.defaultsTo(0) + 1 if event:name == "task";
      ent:ended := ent:ended.defaultsTo([]).append(id) if is_over(t) && not (ent:ended.defaultsTo([]) >< id);
      raise agent event "finished" attributes summary(t) if is_over(t)
    }
  }

  // Two go for each that ends, so what is kept also shrinks after a large one.
  rule forget {
    select when agent finished
    foreach [1, 2] setting(turn)
    pre {
      ids = ent:ended.defaultsTo([])
      oldest = ent:tasks{ids.head().as("String")}
    }
    if ids.length() > MAX_KEPT_TASKS || (ids.length() > 1 && ent:size > MAX_KEPT_SIZE) then noop()
    fired {
      ent:ended := ids.tail();
      ent:size := ent:size - oldest{"size"} if is_over(oldest);
      clear ent:transcripts{oldest{"id"}} if is_over(oldest);
      clear ent:tasks{oldest{"id"}} if is_over(oldest)
    }
  }

  /**
   * Let a builder make one call that removes or replaces something.
   * @attr tool String "the developer tool"
   * @attr pico String "the path of the pico that it acts on"
   * @attr arguments Map "what it is to be called with"
   * @attr id String "the builder's task"
   * @internal
   * @confirm owner
   */
  rule permit {
    select when agent permit
    send_directive("permitted", event:attrs)
  }
}
