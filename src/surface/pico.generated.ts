// Generated from schema/pico.schema.json by `npm run generate`. Do not edit.

export type JsonValue = (string | number | boolean | null) | JsonValue[] | JsonObject;

/**
 * The merged schemas of a pico's rulesets.
 */
export interface PicoSchema {
  version: 1;
  /**
   * Annotated rulesets in install order.
   */
  rulesets: {
    rid: string;
    description: string | null;
  }[];
  events: PicoEvent[];
  queries: PicoQuery[];
  conflicts: Conflict[];
}
/**
 * The rules that share a domain, a name and constraints. One event name can have several of these.
 */
export interface PicoEvent {
  domain: string;
  name: string;
  constraints: (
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
      }
  )[];
  attrs: Attr[];
  description: string;
  sources: {
    rid: string;
    rule: string;
  }[];
  examples?: {
    rid: string;
    rule: string;
    name: string;
    attrs: JsonObject;
    /**
     * KRL expressions that are true once the example has run.
     */
    expect?: string[];
  }[];
  /**
   * What the source rules may do, such as `raise freezer:too_warm`.
   */
  mayEmit?: string[];
  /**
   * Queries that the conditions of the source rules call.
   */
  checkFirst?: {
    rid: string;
    name: string;
  }[];
  /**
   * Present when every source is deprecated.
   */
  deprecated?: string;
  /**
   * Present when any source is destructive.
   */
  destructive?: true;
  /**
   * Present when every source is idempotent.
   */
  idempotent?: true;
  /**
   * Who must agree before an outside caller's event runs. With `caller`, the person at an MCP client may, and so may the owner.
   */
  confirm?: 'caller' | 'owner';
  /**
   * The names whose values are masked wherever calls are recorded.
   */
  secrets?: string[];
}
export interface Attr {
  name: string;
  type: 'String' | 'Number' | 'Boolean' | 'Map' | 'Array' | 'Any';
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
export interface JsonObject {
  [k: string]: JsonValue;
}
export interface PicoQuery {
  rid: string;
  name: string;
  description: string;
  args: Arg[];
  returns: 'String' | 'Number' | 'Boolean' | 'Map' | 'Array' | 'Any';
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
}
export interface Arg {
  name: string;
  type: 'String' | 'Number' | 'Boolean' | 'Map' | 'Array' | 'Any';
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
/**
 * Two rules give one attribute different types. The first type wins.
 */
export interface Conflict {
  domain: string;
  name: string;
  constraints: (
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
      }
  )[];
  attr: string;
  /**
   * @minItems 2
   * @maxItems 2
   */
  types: [
    {
      type: 'String' | 'Number' | 'Boolean' | 'Map' | 'Array' | 'Any';
      rid: string;
      rule: string;
    },
    {
      type: 'String' | 'Number' | 'Boolean' | 'Map' | 'Array' | 'Any';
      rid: string;
      rule: string;
    }
  ];
}
