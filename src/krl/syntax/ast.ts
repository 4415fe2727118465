// The syntax tree of a KRL ruleset. It is plain data, and every node is told apart by `kind`.

/** Lines count from 1 and columns from 0; the end is exclusive. `start` and `end` are UTF-16 offsets into the source. */
export interface Range {
  start: number;
  end: number;
  line: number;
  column: number;
  endLine: number;
  endColumn: number;
}

interface Located<Kind extends string> {
  kind: Kind;
  range: Range;
}

/** A word or RID as written: a binding, a label, a domain, one half of `m:x`. Not a node, so `walk` does not visit it. */
export interface Name {
  text: string;
  range: Range;
}

/** A comment that opens with two stars. `text` is the source in `range`, comment marks included. */
export interface DocComment {
  text: string;
  range: Range;
}

// Expressions

export interface NumberLiteral extends Located<'Number'> {
  value: number;
}

export interface StringLiteral extends Located<'String'> {
  /** Escapes are decoded. */
  value: string;
}

export interface BooleanLiteral extends Located<'Boolean'> {
  value: boolean;
}

export type NullLiteral = Located<'Null'>;

export interface RegExpLiteral extends Located<'RegExp'> {
  /** JavaScript syntax, known to compile, with `\#` decoded. */
  pattern: string;
  /** In the order `gim`. */
  flags: string;
}

export interface ChevronText extends Located<'ChevronText'> {
  /** Escapes are decoded. */
  value: string;
}

/** `<<text #{beesting}>>` */
export interface Chevron extends Located<'Chevron'> {
  parts: (ChevronText | Expression)[];
}

/** A variable being read. */
export interface Identifier extends Located<'Identifier'> {
  name: string;
}

/** `module:member`, which includes `ent:x`. */
export interface QualifiedName extends Located<'QualifiedName'> {
  module: Name;
  member: Name;
}

export type Reference = Identifier | QualifiedName;

export interface ArrayLiteral extends Located<'Array'> {
  items: Expression[];
}

export interface MapEntry extends Located<'MapEntry'> {
  key: StringLiteral;
  value: Expression;
}

export interface MapLiteral extends Located<'Map'> {
  entries: MapEntry[];
}

export interface Parameter extends Located<'Parameter'> {
  name: Name;
  default: Expression | null;
}

export interface FunctionLiteral extends Located<'Function'> {
  params: Parameter[];
  declarations: Declaration[];
  result: Expression;
}

export interface DefactionLiteral extends Located<'Defaction'> {
  params: Parameter[];
  declarations: Declaration[];
  actions: ActionBlock | null;
  result: Expression | null;
}

export interface Unary extends Located<'Unary'> {
  operator: '+' | '-' | 'not';
  operand: Expression;
}

export type BinaryOperator =
  '||' | '&&' | '==' | '!=' | '<' | '<=' | '>' | '>=' | '<=>' | '><' | 'cmp' | 'like' | '+' | '-' | '*' | '/' | '%';

export interface Binary extends Located<'Binary'> {
  operator: BinaryOperator;
  left: Expression;
  right: Expression;
}

/** `test => consequent | alternate` */
export interface Conditional extends Located<'Conditional'> {
  test: Expression;
  consequent: Expression;
  alternate: Expression;
}

export interface Argument extends Located<'Argument'> {
  /** Null for a positional argument. */
  name: Name | null;
  value: Expression;
}

export interface Call extends Located<'Call'> {
  callee: Expression;
  args: Argument[];
}

/** `receiver.callee(args)`, which means `callee(receiver, args)`. */
export interface MethodCall extends Located<'MethodCall'> {
  receiver: Expression;
  callee: Reference;
  args: Argument[];
}

/** `object.field` with no call: the deprecated field read. */
export interface FieldRead extends Located<'FieldRead'> {
  object: Expression;
  field: Name;
}

/** `object[key]` */
export interface IndexRead extends Located<'IndexRead'> {
  object: Expression;
  key: Expression;
}

/** `object{path}` */
export interface PathRead extends Located<'PathRead'> {
  object: Expression;
  path: Expression;
}

/** Parentheses leave no node. A node's range leaves out its own parentheses and takes in those of its operands. */
export type Expression =
  | NumberLiteral
  | StringLiteral
  | BooleanLiteral
  | NullLiteral
  | RegExpLiteral
  | Chevron
  | Identifier
  | QualifiedName
  | ArrayLiteral
  | MapLiteral
  | FunctionLiteral
  | DefactionLiteral
  | Unary
  | Binary
  | Conditional
  | Call
  | MethodCall
  | FieldRead
  | IndexRead
  | PathRead;

export interface Declaration extends Located<'Declaration'> {
  name: Name;
  value: Expression;
  /** Only ever set in `global`. */
  doc: DocComment | null;
}

// Actions

export interface Action extends Located<'Action'> {
  label: Name | null;
  callee: Reference;
  args: Argument[];
  setting: Name | null;
}

export interface ActionBlock extends Located<'ActionBlock'> {
  condition: Expression | null;
  /** A lone action is an `every` of one. */
  mode: 'every' | 'sample' | 'choose';
  /** Set exactly when `mode` is `choose`. */
  discriminant: Expression | null;
  actions: Action[];
}

// Event expressions

export interface AttributeMatch extends Located<'AttributeMatch'> {
  name: Name;
  /** It starts with a regular expression, and is nearly always just that. */
  pattern: Expression;
}

export interface SimpleEvent extends Located<'SimpleEvent'> {
  domain: Name;
  name: Name;
  matches: AttributeMatch[];
  setting: Name[];
  where: Expression | null;
}

/** `A op B` has two operands and groups left; the prefix form `op(A, B, C)` has one or more. */
export interface EventOperation extends Located<'EventOperation'> {
  operator: 'or' | 'and' | 'before' | 'then' | 'after';
  prefix: boolean;
  operands: EventExpression[];
}

/** `event between(first, last)` or `event not between(first, last)` */
export interface EventBetween extends Located<'EventBetween'> {
  negated: boolean;
  event: EventExpression;
  first: EventExpression;
  last: EventExpression;
}

export interface EventAny extends Located<'EventAny'> {
  count: number;
  operands: EventExpression[];
}

export interface Aggregate extends Located<'Aggregate'> {
  operator: 'max' | 'min' | 'sum' | 'avg' | 'push';
  names: Name[];
}

/** `count n (A)` or `repeat n (A)` */
export interface EventGroup extends Located<'EventGroup'> {
  operator: 'count' | 'repeat';
  count: number;
  event: SimpleEvent;
  aggregate: Aggregate | null;
}

export type EventExpression = SimpleEvent | EventOperation | EventBetween | EventAny | EventGroup;

export type TimeUnit = 'second' | 'minute' | 'hour' | 'day' | 'week' | 'month' | 'year';

export interface Within extends Located<'Within'> {
  amount: Expression;
  unit: TimeUnit;
}

export interface SelectWhen extends Located<'SelectWhen'> {
  event: EventExpression;
  within: Within | null;
}

export interface SelectWhere extends Located<'SelectWhere'> {
  condition: Expression;
}

export type Select = SelectWhen | SelectWhere;

// Postludes

/** `ent:name{path} := value`. The checks refuse a target whose module is not `ent`. */
export interface Assign extends Located<'Assign'> {
  target: QualifiedName;
  path: Expression | null;
  value: Expression;
}

export interface Clear extends Located<'Clear'> {
  target: QualifiedName;
  path: Expression | null;
}

/** In `raise event "d:n"` and `schedule event "d:n"` the domain is null and `name` gives both halves. */
interface EventName {
  domain: Name | null;
  name: Expression;
}

export interface Raise extends Located<'Raise'>, EventName {
  forRid: Expression | null;
  attributes: Expression | null;
}

export interface Schedule extends Located<'Schedule'>, EventName {
  mode: 'at' | 'repeat';
  /** The time, or the cron text. */
  when: Expression;
  attributes: Expression | null;
  setting: Name | null;
}

export type LogLevel = 'debug' | 'info' | 'warn' | 'error';

export interface Log extends Located<'Log'> {
  level: LogLevel;
  value: Expression;
}

export interface ErrorStatement extends Located<'Error'> {
  level: LogLevel;
  value: Expression;
}

export type Last = Located<'Last'>;

export type Effect = Assign | Clear | Raise | Schedule | Log | ErrorStatement | Last | Declaration;

/** One line of a postlude with its guard: `effect if condition`, `effect on final`, or neither. */
export interface Statement extends Located<'Statement'> {
  effect: Effect;
  condition: Expression | null;
  onFinal: boolean;
}

/** `else` is filed under the opposite of the block it follows, and `finally` under `always`. */
export interface Postlude extends Located<'Postlude'> {
  fired: Statement[];
  notFired: Statement[];
  always: Statement[];
}

// Rules and rulesets

export interface Foreach extends Located<'Foreach'> {
  collection: Expression;
  /** The value's name, then the key's. Never empty. */
  setting: Name[];
}

export interface Rule extends Located<'Rule'> {
  name: Name;
  active: boolean;
  select: Select | null;
  foreach: Foreach[];
  pre: Declaration[];
  actions: ActionBlock | null;
  postlude: Postlude | null;
  doc: DocComment | null;
}

export interface MetaText extends Located<'MetaText'> {
  key: 'name' | 'description' | 'author' | 'version';
  value: Expression;
}

export interface MetaLogging extends Located<'MetaLogging'> {
  on: boolean;
}

export interface MetaShares extends Located<'MetaShares'> {
  names: Name[];
}

export interface MetaProvides extends Located<'MetaProvides'> {
  names: Name[];
}

export interface MetaUse extends Located<'MetaUse'> {
  rid: Name;
  alias: Name | null;
  with: Declaration[];
}

export interface MetaConfigure extends Located<'MetaConfigure'> {
  declarations: Declaration[];
}

export type MetaItem = MetaText | MetaLogging | MetaShares | MetaProvides | MetaUse | MetaConfigure;

export interface Ruleset extends Located<'Ruleset'> {
  rid: Name;
  /** The deprecated `version "..."` outside `meta`. */
  version: StringLiteral | null;
  meta: MetaItem[];
  globals: Declaration[];
  rules: Rule[];
  /** Doc comments with nothing to describe: at the end of `global` or `pre`, before a function's result, or after the last rule. */
  danglingDocs: DocComment[];
}

/** What the console evaluates: bindings, then one expression. */
export interface ConsoleInput extends Located<'ConsoleInput'> {
  declarations: Declaration[];
  result: Expression;
}

export type Node =
  | Ruleset
  | ConsoleInput
  | MetaItem
  | Rule
  | Select
  | Within
  | EventExpression
  | AttributeMatch
  | Aggregate
  | Foreach
  | ActionBlock
  | Action
  | Postlude
  | Statement
  | Effect
  | Expression
  | ChevronText
  | MapEntry
  | Parameter
  | Argument;
