import type { Diagnostic } from '../../krl/diagnostics.ts';
import type { Span } from '../../krl/syntax/doc-comment.ts';

/** Every diagnostic about annotations. The errors are only warnings at install. */
export const ANNOTATION_CODES = {
  tag_without_name: { severity: 'error', summary: '`@attr`, `@param` or `@secret` has no name.' },
  bad_return_type: { severity: 'error', summary: '`@returns` has no type, or an unknown one.' },
  bad_example: { severity: 'error', summary: '`@example` is not a quoted name and a JSON object on one line.' },
  bad_expectation: { severity: 'error', summary: '`@expect` follows no `@example`, or is not a KRL expression.' },
  unknown_parameter: { severity: 'error', summary: '`@param` names something that is not a parameter.' },
  annotated_non_function: { severity: 'error', summary: 'A shared value that is not a function has a doc comment.' },
  schema_too_large: { severity: 'error', summary: 'The schema would take more than about 10 MB, or as much work.' },
  unknown_tag: { severity: 'warning', summary: 'A tag is unknown, and is ignored.' },
  misplaced_tag: { severity: 'warning', summary: 'A tag for rules is on a function, or the reverse, and is ignored.' },
  misspelled_optional: { severity: 'warning', summary: 'An `@attr` misspells `optional`, so it is required.' },
  unknown_type: { severity: 'warning', summary: 'A word where a type belongs looks like a misspelled one.' },
  bad_view: { severity: 'warning', summary: '`@view` has no title, and is ignored.' },
  bad_confirm: { severity: 'warning', summary: '`@confirm` has a word other than `owner`, which is read as `owner`.' },
  unknown_secret: { severity: 'warning', summary: '`@secret` names no attribute or parameter.' },
  long_tool_name: { severity: 'warning', summary: "A tool's name leaves no room for the prefix that MCP clients add." },
  unread_attribute: { severity: 'warning', summary: 'No rule on the event reads or matches an `@attr`.' },
  undocumented_attribute: { severity: 'warning', summary: 'An annotated rule reads an attribute that has no `@attr`.' },
  unknown_example_key: { severity: 'warning', summary: 'An example has a key that is no attribute or parameter.' },
  example_mismatch: {
    severity: 'warning',
    summary: "An example breaks a declared type, or the select's pattern or constant.",
  },
  attribute_type_conflict: {
    severity: 'warning',
    summary: 'Two rules with one entry give an attribute different types.',
  },
  unshared_annotation: {
    severity: 'warning',
    summary: 'A function has tags but is in neither `shares` nor `provides`.',
  },
  detached_annotation: { severity: 'warning', summary: 'A doc comment has tags but stands before no rule or global.' },
} as const satisfies Record<string, { severity: Diagnostic['severity']; summary: string }>;

/** A hint that is costly to find is given as a function, since only the first reports of each code are kept. */
export type Report = (
  code: keyof typeof ANNOTATION_CODES,
  at: Span,
  message: string,
  hint?: string | (() => string | undefined),
) => void;
