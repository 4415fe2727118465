// Generated from schema/ruleset.schema.json by `npm run generate`. Do not edit.

export type Constraint =
  | {
      attr: string;
      op: 'const';
      value: string | number | boolean;
    }
  | {
      attr: string;
      op: 'pattern';
      pattern: string;
      /**
       * The flags that change what the pattern matches.
       */
      flags?: 'i' | 'm' | 'im';
    };
/**
 * A shared function that the condition calls, so a caller can ask first.
 */
export type Precheck =
  | {
      fn: string;
      args: {
        [k: string]: {
          attr: string;
        };
      };
    }
  | {
      fn: string;
      call: string;
    };
export type ValueType = 'String' | 'Number' | 'Boolean' | 'Map' | 'Array' | 'Any';
/**
 * Something the rule itself may do.
 */
export type Emit =
  | {
      via: 'raise' | 'schedule';
      domain: string | null;
      type: string | null;
      /**
       * The source of the computed part.
       */
      typeExpr?: string;
      /**
       * The enclosing conditions, outermost first.
       */
      when: Guard[];
    }
  | {
      via: 'send';
      domain: string | null;
      type: string | null;
      /**
       * The source of the `eci` expression.
       */
      target: string | null;
      /**
       * The attribute that holds the target.
       */
      replyTo?: string;
      /**
       * The enclosing conditions, outermost first.
       */
      when: Guard[];
    }
  | {
      via: 'action';
      name: string;
      /**
       * The enclosing conditions, outermost first.
       */
      when: Guard[];
    };
export type Guard =
  | {
      foreach: string;
    }
  | {
      condition: string;
    }
  | {
      every: true;
    }
  | {
      sample: true;
    }
  | {
      choose: string;
      key: string;
    }
  | {
      branch: 'fired' | 'notfired' | 'always';
    }
  | {
      if: string;
    }
  | {
      onFinal: true;
    };
export type JsonValue = (string | number | boolean | null) | JsonValue[] | JsonObject;

/**
 * What one annotated ruleset offers its callers.
 */
export interface RulesetSchema {
  version: 1;
  rid: string;
  /**
   * `version` in `meta`, or `draft`.
   */
  rid_version: string;
  description: string | null;
  /**
   * Annotated, active rules in source order.
   */
  operations: Operation[];
  /**
   * Annotated, shared functions in `shares` order.
   */
  queries: Query[];
}
export interface Operation {
  rule: string;
  description: string;
  entry: Entry[];
  select: string;
  condition: string | null;
  prechecks: Precheck[];
  attrs: Attr[];
  emits: Emit[];
  alsoSelectedBy: Sibling[];
  examples?: EventExample[];
  /**
   * Why it is deprecated, or what to use instead. Never empty.
   */
  deprecated?: string;
  destructive?: true;
  idempotent?: true;
  /**
   * Documented and tested, but left out of the pico's schema and its tools.
   */
  internal?: true;
  /**
   * Who must agree before an outside caller's event runs. With `caller`, the person at an MCP client may, and so may the owner.
   */
  confirm?: 'caller' | 'owner';
  /**
   * The names whose values are masked wherever calls are recorded.
   */
  secrets?: string[];
}
/**
 * One way into a rule. Domain and name are null unless a single named event is enough.
 */
export interface Entry {
  domain: string | null;
  name: string | null;
  constraints: Constraint[];
  sequence?: {
    op: string;
    text: string;
  };
}
export interface Attr {
  name: string;
  type: ValueType;
  required: boolean;
  description?: string;
  /**
   * The pattern that the select demands.
   */
  pattern?: string;
  /**
   * The value that the select demands.
   */
  const?: string | number | boolean;
  /**
   * Where no tag gives a type: the one that the rule's `defaultsTo` or `as` shows.
   */
  usedAs?: 'String' | 'Number' | 'Boolean' | 'Map' | 'Array';
}
export interface Sibling {
  rule: string;
  select: string;
  condition: string | null;
}
export interface EventExample {
  name: string;
  attrs: JsonObject;
  /**
   * KRL expressions that are true once the example has run.
   */
  expect?: string[];
}
export interface JsonObject {
  [k: string]: JsonValue;
}
export interface Query {
  name: string;
  description: string;
  args: Arg[];
  returns: ValueType;
  examples?: QueryExample[];
  view?: View;
  /**
   * Why it is deprecated, or what to use instead. Never empty.
   */
  deprecated?: string;
  /**
   * What follows the type in `@returns`.
   */
  returnsDescription?: string;
  /**
   * The function changes something, through a custom module.
   */
  destructive?: true;
  /**
   * Callers may subscribe to its value.
   */
  watch?: true;
  /**
   * The names whose values are masked wherever calls are recorded.
   */
  secrets?: string[];
  /**
   * Documented and tested, but left out of the pico's schema and its tools.
   */
  internal?: true;
}
export interface Arg {
  name: string;
  type: ValueType;
  required: boolean;
  description?: string;
  default?: JsonValue;
  /**
   * The source of a default that is not a literal.
   */
  defaultExpr?: string;
  /**
   * Declared as `Any`, so its default does not give it a type.
   */
  mixed?: true;
}
export interface QueryExample {
  name: string;
  args: JsonObject;
  /**
   * KRL expressions that are true once the example has run.
   */
  expect?: string[];
}
export interface View {
  title: string;
  path?: string;
}
