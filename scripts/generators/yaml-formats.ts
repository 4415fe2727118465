// The JSON Schemas of the YAML files that people write, from the definitions that check them.
import { z } from 'zod';
import { manifestFormat } from '../../src/deploy/manifest-format.ts';
import { scenarioFormat } from '../../src/testing/scenario-format.ts';

const FORMATS = { 'manifest.schema.json': manifestFormat, 'scenario.schema.json': scenarioFormat };

export default function generate(): Record<string, string> {
  return Object.fromEntries(
    Object.entries(FORMATS).map(([file, format]) => {
      const { $schema, ...rest } = z.toJSONSchema(format, { io: 'input', unrepresentable: 'any' });
      return [`schema/${file}`, `${JSON.stringify({ $schema, $id: file, ...rest }, null, 2)}\n`];
    }),
  );
}
