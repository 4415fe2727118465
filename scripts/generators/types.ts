// The TypeScript types of the public formats, made from their JSON Schemas.
import { readFileSync } from 'node:fs';
import { compile, type JSONSchema } from 'json-schema-to-typescript';
import { packagePath } from '../../src/package.ts';

/** Each file of schema/ and where its types go. */
const TARGETS: Record<string, string> = {
  'policy.schema.json': 'src/policy/policy.generated.ts',
  'config.schema.json': 'src/config/config.generated.ts',
  'ruleset.schema.json': 'src/surface/ruleset.generated.ts',
  'pico.schema.json': 'src/surface/pico.generated.ts',
  'export.schema.json': 'src/engine/export.generated.ts',
};

async function typesOf(file: string): Promise<string> {
  const schema = JSON.parse(readFileSync(packagePath('schema', file), 'utf8')) as JSONSchema;
  return compile(schema, file, {
    cwd: packagePath('schema'),
    bannerComment: `// Generated from schema/${file} by \`npm run generate\`. Do not edit.`,
    style: { singleQuote: true, printWidth: 120 },
  });
}

export default async function generate(): Promise<Record<string, string>> {
  const files: Record<string, string> = {};
  for (const [file, target] of Object.entries(TARGETS)) files[target] = await typesOf(file);
  return files;
}
