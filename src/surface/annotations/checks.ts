// Annotations compared with the code that they describe.
import { PicoError } from '../../errors.ts';
import type { Json } from '../../json.ts';
import { DEFAULT_KRL_LIMITS } from '../../krl/runtime/limits.ts';
import { Meter } from '../../krl/runtime/meter.ts';
import { didYouMean } from '../../krl/suggest.ts';
import type { Parameter } from '../../krl/syntax/ast.ts';
import { describeConstraint, HEADERS, hasType, satisfies, typeOfValue } from '../constraints.ts';
import type { RuleFacts } from '../derive/rules.ts';
import type { Arg, Constraint, Entry } from '../types.ts';
import type { Report } from './codes.ts';
import type { Annotation, ExampleTag } from './tags.ts';

export type RuleAnnotations = Map<RuleFacts, Annotation>;

/** Checking runs on the engine's own thread at install, so patterns get little time. */
const PATTERN_LIMITS = { ...DEFAULT_KRL_LIMITS, regexMs: 50, computeMs: 500 };

/** Such as `"<eci>"`: it stands for a value, so it need not look like one. */
const isPlaceholder = (value: Json) => typeof value === 'string' && /^<[^<>]*>$/.test(value);

export function checkParams({ fields }: Annotation, name: string, params: Parameter[], report: Report): void {
  const known = new Set(params.map((param) => param.name.text));
  const hintFor = (given: string) => {
    if (given.startsWith('{'))
      return 'The name comes first and the type has no braces: @param NAME TYPE "description".';
    return (
      didYouMean(given, known) ?? (known.size > 0 ? `Its parameters are ${[...known].join(', ')}.` : 'It takes none.')
    );
  };
  for (const tag of fields.values()) {
    if (known.has(tag.name)) continue;
    report('unknown_parameter', tag.span, `@param \`${tag.name}\` is not a parameter of \`${name}\`.`, () =>
      hintFor(tag.name),
    );
  }
}

/** A misspelled name would leave the real one in clear. */
function checkSecrets({ secretSpans }: Annotation, names: string[], noun: string, report: Report): void {
  for (const [name, span] of secretSpans) {
    if (!names.includes(name))
      report('unknown_secret', span, `@secret \`${name}\` is not ${noun}.`, () => didYouMean(name, names));
  }
}

/** Checks the tags that name one of a call's attributes or parameters. */
export function checkFieldNames(annotation: Annotation, fields: Arg[], noun: string, report: Report): void {
  checkExampleKeys(annotation.examples, fields, noun, report);
  checkSecrets(
    annotation,
    fields.map((field) => field.name),
    noun,
    report,
  );
}

function checkExampleKeys(examples: ExampleTag[], fields: Arg[], noun: string, report: Report): void {
  const types = new Map(fields.map((field) => [field.name, field.type]));
  for (const { name, values, span } of examples) {
    for (const [key, value] of Object.entries(values)) {
      const type = types.get(key);
      if (!type && key !== HEADERS) {
        const message = `The @example "${name}" has the key \`${key}\`, which is not ${noun}.`;
        report('unknown_example_key', span, message, () => didYouMean(key, types.keys()));
      } else if (type && value !== null && !isPlaceholder(value) && !hasType(value, type)) {
        report(
          'example_mismatch',
          span,
          `The @example "${name}" gives \`${key}\` the type ${typeOfValue(value)}, but it is declared as ${type}.`,
        );
      }
    }
  }
}

function firstBroken({ constraints }: Entry, { values }: ExampleTag, meter: Meter): Constraint | undefined {
  return constraints.find((constraint) => {
    const value = Object.hasOwn(values, constraint.attr) ? values[constraint.attr] : undefined;
    return value !== undefined && !isPlaceholder(value) && !satisfies(value, constraint, meter);
  });
}

/** Each example has to fit one of its rule's entries. */
export function checkExamplePatterns(annotations: RuleAnnotations, report: Report): void {
  const meter = new Meter(PATTERN_LIMITS);
  try {
    for (const [{ entries }, { examples }] of annotations) {
      for (const example of examples) {
        const [broken, ...others] = entries.map((entry) => firstBroken(entry, example, meter));
        if (!broken || others.includes(undefined)) continue;
        const message =
          `The @example "${example.name}" would not be selected: ` +
          `\`${broken.attr}\` must ${describeConstraint(broken)}.`;
        report('example_mismatch', example.span, message);
      }
    }
  } catch (error) {
    // The patterns were too slow to try. That says nothing against the examples.
    if (!(error instanceof PicoError)) throw error;
  }
}

const uses = ({ reads, selected }: RuleFacts, name: string) => reads.attrs.has(name) || selected.has(name);

export function checkAttrs(
  facts: RuleFacts,
  { fields }: Annotation,
  annotations: RuleAnnotations,
  report: Report,
): void {
  const { reads, selected, siblings, summary } = facts;
  const family = [facts, ...siblings];
  const isDocumented = (name: string) => family.some((each) => annotations.get(each)?.fields.has(name));
  const undocumented = [...reads.attrs].filter(([name]) => !isDocumented(name) && !selected.has(name));
  for (const [name, range] of undocumented) {
    const message = `The rule \`${summary.rule}\` reads the attribute \`${name}\`, which has no @attr.`;
    report(
      'undocumented_attribute',
      range,
      message,
      `Add "@attr ${name} TYPE" to its doc comment, with "optional" if callers may leave it out.`,
    );
  }
  for (const tag of fields.values()) {
    if (tag.name !== HEADERS && !family.some((each) => each.reads.isOpen || uses(each, tag.name))) {
      const hint = () =>
        didYouMean(
          tag.name,
          undocumented.map(([name]) => name),
        ) ?? `Read it with event:attr("${tag.name}"), or remove the tag.`;
      report(
        'unread_attribute',
        tag.span,
        `@attr \`${tag.name}\` is never read by the rule \`${summary.rule}\`.`,
        hint,
      );
    }
    for (const sibling of siblings.filter((each) => each.rule.range.start < facts.rule.range.start)) {
      const type = annotations.get(sibling)?.fields.get(tag.name)?.type ?? 'Any';
      if (type === 'Any' || tag.type === 'Any' || type === tag.type) continue;
      const message =
        `@attr \`${tag.name}\` has the type ${tag.type} here but ${type} in the rule \`${sibling.summary.rule}\`, ` +
        'on the same event.';
      report('attribute_type_conflict', tag.span, message, 'Give it one type in both rules.');
      break;
    }
  }
}
