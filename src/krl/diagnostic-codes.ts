import type { Diagnostic } from './diagnostics.ts';
import type { Range } from './syntax/ast.ts';

const error = (summary: string) => ({ severity: 'error', summary }) as const;
const warning = (summary: string) => ({ severity: 'warning', summary }) as const;

/** Every code the parser gives. All stop an install. */
export const SYNTAX_CODES = {
  syntax_error: error('The text does not follow the grammar. The message says what was expected.'),
  empty_source: error('The source holds no code.'),
  not_krl: error('The source is a web page, JSON or binary data.'),
  source_too_large: error('The source has more than 2,000,000 characters or 500,000 tokens.'),
  nesting_too_deep: error('Brackets nest more than 150 deep, or a chain of operators or calls is more than 500 long.'),
  too_many_errors: error('The parser gave up after 100 errors.'),
  unexpected_character: error('A character that KRL allows only inside strings and comments.'),
  curly_quote: error('A typographic quote, as word processors write them, where `"` is needed.'),
  wrong_quote: error('A string in single quotes or backticks.'),
  unterminated: error('A string, `<< >>` string, regular expression or comment is never closed.'),
  invalid_regexp: error('A regular expression does not compile, or repeats a flag.'),
  missing_brace: error('A block is still open where the next rule starts or the file ends.'),
  section_order: error('A part of a ruleset or rule is out of order or repeated.'),
  unknown_meta_item: error('A word in `meta` that names no meta item.'),
  removed_meta_item: error('`key`, `keys`, `errors to` or `provides keys`, which engine 0.x had.'),
  else_on_action: error('`else` after an action. Only postludes have `else`.'),
  several_actions: error('More than one action with no `every` block around them.'),
  nested_action_block: error('`every`, `sample`, `choose` or `if` inside an action block.'),
  action_in_postlude: error('An action or a bare call in `fired`, `notfired` or `always`.'),
  statement_outside_postlude: error('`ent:x :=`, `raise` or another postlude statement outside a postlude.'),
  nested_assignment_path: error('`ent:m{a}{b} :=` or `ent:m[a] :=`. The path is one expression in one pair of braces.'),
  swallowed_line: error(
    'A line that starts with `{`, `[` or `(` was read as part of the line before, and the code no longer parses.',
  ),
  several_values: error('An action sets several names, or a `defaction` returns several values.'),
};

/** Every code the checks give on code that parses. */
export const CHECK_CODES = {
  undefined_name: error('A name that is not declared, or not yet.'),
  duplicate_declaration: error('A name is declared twice in one scope.'),
  duplicate_parameter: error('Two parameters share a name.'),
  duplicate_rule: error('Two rules share a name.'),
  duplicate_meta_item: error('`name`, `description`, `author`, `version` or `logging` is given twice.'),
  parameter_order: error('A parameter without a default follows one with a default.'),
  argument_order: error('A positional argument follows a named one.'),
  not_an_action: error('A function is used as an action.'),
  not_a_function: error('An action is called in an expression.'),
  attrs_called: error('`event:attrs` is called, as engine 0.x allowed. It is a map.'),
  missing_select: error('An active rule has no `select`.'),
  missing_label: error('An action in `choose` has no label.'),
  not_an_entity_variable: error('Something other than an `ent:` variable is assigned or cleared.'),
  undefined_export: error('`shares` or `provides` lists a name that is not a global.'),
  shared_action: error('`shares` lists an action.'),
  any_count: error('`any n` asks for more events than it lists.'),
  console_action: error('The console was given a `defaction`. It only reads.'),
  inactive_rule: warning('A rule is marked `is inactive`, so it is neither checked nor run.'),
  version_outside_meta: warning('`version` stands before `meta` instead of in it.'),
  logging_ignored: warning('`logging on` and `logging off` have no effect.'),
  deprecated_field_read: warning('`a.k` without a call. Write `a{"k"}`.'),
  where_before_setting: warning('`where` is written before `setting` in a selector.'),
  setting_without_capture: warning('A `setting` name in a selector has no capture group to fill it, so it is null.'),
  entity_put: warning('`ent:x := ent:x.put(...)` stores nothing while `ent:x` is unset. `ent:x{key} := value` does.'),
  entity_null_entry: warning('`ent:x{key} := null` removes the entry, which `clear ent:x{key}` says more plainly.'),
  exported_operator: warning(
    '`shares` or `provides` lists the name of a standard operator, and no global has that name.',
  ),
  unknown_module: warning('`m:x` where `m` is neither built in nor named in `use module`. It fails when reached.'),
  unknown_member: warning('A built-in or bundled module has no such member. It fails when reached.'),
  member_misuse: warning(
    "A module's action is called in an expression, its function used as an action, or its property called.",
  ),
  unknown_argument: warning('A named argument matches no parameter, so it is ignored.'),
  shadowed_operator: warning('A name of your own hides a standard operator, which is then called as `x.name()`.'),
  continued_line: warning('A line that looks like a new statement continues the expression on the line before.'),
  last_hides_event: warning("`last` keeps an event from a later rule's multi-event selector."),
  duplicate_label: warning('Two actions in `choose` share a label, so the second never runs.'),
  duplicate_key: warning('A map literal repeats a key, so the earlier value is lost.'),
  unreachable_statement: warning('A statement follows an unguarded `last` or `error error`.'),
};

/** What the command line tools report about a file, as opposed to its contents. */
export const FILE_CODES = {
  unreadable_file: error('The file is missing, too large or cannot be opened.'),
  unwritable_file: error('`--fix` could not save the file, which is left as it was.'),
};

export const KRL_CODES = { ...SYNTAX_CODES, ...CHECK_CODES, ...FILE_CODES };

export type DiagnosticCode = keyof typeof KRL_CODES;

export const severityOf = (code: DiagnosticCode): Diagnostic['severity'] => KRL_CODES[code].severity;

/** A diagnostic with the severity that its code has in the catalogue. */
export function diagnosticAt(code: DiagnosticCode, range: Range, message: string, hint?: string): Diagnostic {
  const { line, column, endLine, endColumn } = range;
  return { severity: severityOf(code), code, message, line, column, endLine, endColumn, ...(hint ? { hint } : {}) };
}
