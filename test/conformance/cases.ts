/** The recorded language cases. Their expected results came from pico-engine 1.4.0. */
import { readdirSync, readFileSync } from 'node:fs';
import { type Json, type JsonMap, isJsonMap } from '../../src/json.ts';

export interface ExpressionCase {
  id: string;
  expr: string;
  value?: Json;
  error?: true;
}

export interface Step {
  event?: string;
  attrs?: JsonMap;
  directives?: Json[];
  query?: string;
  args?: JsonMap;
  value?: Json;
  install?: string[];
  config?: JsonMap;
  uninstall?: string;
  sleep?: number;
  error?: true;
}

export interface Scenario {
  id: string;
  /** Each is a list of lines. */
  rulesets: string[][];
  steps: Step[];
}

const read = (path: string) => readFileSync(new URL(`cases/${path}`, import.meta.url), 'utf8');

export function expressionCases(): ExpressionCase[] {
  return read('expressions.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

export function scenarios(): Scenario[] {
  return readdirSync(new URL('cases/rules', import.meta.url)).flatMap((file) => JSON.parse(read(`rules/${file}`)));
}

/** pico-engine leaves some null entries out of its replies, so the cases cannot tell them from missing ones. */
export function withoutNullEntries(value: Json | undefined): Json | undefined {
  if (Array.isArray(value)) return value.map((item) => withoutNullEntries(item) as Json);
  if (!isJsonMap(value)) return value === 0 ? 0 : value;
  const entries = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(entries.map(([key, item]) => [key, withoutNullEntries(item) as Json]));
}
