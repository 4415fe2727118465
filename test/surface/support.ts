import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect } from 'vitest';
import { packagePath } from '../../src/package.ts';
import { analyze, type Operation, type RulesetSchema } from '../../src/surface/index.ts';

const FORMATS = ['policy', 'ruleset', 'pico', 'channel'] as const;

export const ajv = new Ajv2020({ strict: true, allowUnionTypes: true });
for (const name of FORMATS)
  ajv.addSchema(JSON.parse(readFileSync(packagePath('schema', `${name}.schema.json`), 'utf8')));

export function expectFormat(format: (typeof FORMATS)[number], value: unknown): void {
  ajv.validate(`${format}.schema.json`, value);
  expect(ajv.errors ?? []).toEqual([]);
}

/** The schema of a ruleset with this body, checked against the published format. */
export function schemaOf(body: string, rid = 't'): RulesetSchema {
  const { schema, diagnostics } = analyze(`ruleset ${rid} {\n${body}\n}`);
  expect(diagnostics.filter((each) => each.severity === 'error')).toEqual([]);
  expectFormat('ruleset', schema);
  return schema!;
}

/** The operation of an annotated rule with this body. */
export function operationOf(rule: string, before = ''): Operation {
  return schemaOf(`${before} /** Does it. */ rule r { ${rule} }`).operations[0]!;
}
