// Between what is typed in a form and the JSON that is sent.
import type { Json, JsonMap } from '../../../json.ts';
import type { ValueType } from '../../../surface/index.ts';

export interface FieldSpec {
  name: string;
  type: ValueType;
  required: boolean;
  description?: string;
  pattern?: RegExp;
  /** What applies when the field is left empty. */
  fallback?: string;
}

/** A field's content. A preset's value is kept until the text is edited, so that `""` and `null` are sent exactly. */
export interface Typed {
  text: string;
  exact?: Json;
}

export type Values = ReadonlyMap<string, Typed>;

export interface Reading {
  /** Absent for an empty field, which is left out. */
  value?: Json;
  problem?: string;
  warning?: string;
}

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const MISSING = 'This is required.';

function parseJson(text: string): Reading {
  try {
    return { value: JSON.parse(text) as Json };
  } catch (error) {
    const curly = /[“”‘’]/.test(text) ? ' Use straight quotes ("), not curly ones.' : '';
    return { problem: `This is not JSON.${curly || ` ${(error as SyntaxError).message}`}` };
  }
}

const losesDigits = (text: string) => /^\s*[+-]?\d+\s*$/.test(text) && !Number.isSafeInteger(Number(text));

function parse(type: ValueType, text: string): Reading {
  switch (type) {
    case 'String':
      return { value: text };
    case 'Boolean':
      return { value: text === 'true' };
    case 'Number': {
      const value = Number(text);
      if (!NUMBER.test(text.trim()) || !Number.isFinite(value))
        return { problem: 'Enter a number, such as -2 or 3.5.' };
      return losesDigits(text) ? { problem: 'This has more digits than a number can hold.' } : { value };
    }
    case 'Map':
    case 'Array': {
      const { value, problem } = parseJson(text);
      if (problem) return { problem };
      if (type === 'Array')
        return Array.isArray(value) ? { value } : { problem: 'Enter a JSON array, such as [1, 2].' };
      const isMap = typeof value === 'object' && value !== null && !Array.isArray(value);
      return isMap ? { value } : { problem: 'Enter a JSON object, such as {"key": 1}.' };
    }
    case 'Any': {
      const { value, problem } = parseJson(text);
      if (problem && /^\s*[[{]/.test(text)) return { value: text, warning: `${problem} It is sent as text.` };
      // A long id such as 12345678901234567890, or a hash such as 12e999, must not be bent into a number.
      return { value: problem || losesDigits(text) || Math.abs(Number(value)) === Infinity ? text : value };
    }
  }
}

export function readField(spec: FieldSpec, typed: Typed | undefined): Reading {
  if (typed?.exact === undefined && !typed?.text) return spec.required ? { problem: MISSING } : {};
  const reading = typed.exact === undefined ? parse(spec.type, typed.text) : { value: typed.exact };
  const text = typeof reading.value === 'string' ? reading.value : JSON.stringify(reading.value);
  // Only a warning: seeing a rule not selected is a fair thing to test.
  if (reading.problem || !spec.pattern || spec.pattern.test(text)) return reading;
  return { ...reading, warning: `This does not match re#${spec.pattern.source}#, so a rule will not be selected.` };
}

export interface FormReading {
  payload: JsonMap;
  readings: Map<string, Reading>;
  /** `missing` when empty required fields are all that is wrong. */
  verdict: 'ok' | 'missing' | 'invalid';
}

export function readForm(specs: FieldSpec[], values: Values): FormReading {
  const readings = new Map(specs.map((spec) => [spec.name, readField(spec, values.get(spec.name))]));
  const problems = [...readings.values()].flatMap(({ problem }) => problem ?? []);
  return {
    payload: Object.fromEntries(
      [...readings].flatMap(([name, { value }]) => (value === undefined ? [] : [[name, value]])),
    ),
    readings,
    verdict: problems.length === 0 ? 'ok' : problems.every((problem) => problem === MISSING) ? 'missing' : 'invalid',
  };
}

export function fill(specs: FieldSpec[], payload: JsonMap): Values {
  return new Map(
    Object.entries(payload).map(([name, exact]) => {
      const type = specs.find((spec) => spec.name === name)?.type ?? 'Any';
      const bare = typeof exact === 'string' && (type !== 'Any' || parse(type, exact).value === exact);
      return [name, { text: bare ? exact : JSON.stringify(exact), exact }];
    }),
  );
}

export const looseField = (name: string): FieldSpec => ({ name, type: 'Any', required: false });

/** The declared fields, then any others that hold a value. */
export function withExtras(specs: FieldSpec[], values: Values): FieldSpec[] {
  const extras = [...values.keys()].filter((name) => !specs.some((spec) => spec.name === name));
  return [...specs, ...extras.map(looseField)];
}
