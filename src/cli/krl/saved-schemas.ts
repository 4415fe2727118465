import { readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { messageOf } from '../../errors.ts';
import { isJsonMap } from '../../json.ts';
import { decodeSource } from '../../krl/syntax/decode.ts';
import { packagePath } from '../../package.ts';
import type { RulesetSchema } from '../../surface/types.ts';
import { readBytes } from './files.ts';
import { usageError } from './tool.ts';

function parseJson(path: string): unknown {
  const text = decodeSource(readBytes(path));
  try {
    return JSON.parse(text);
  } catch (error) {
    throw usageError(`${path} is not JSON: ${messageOf(error)}`);
  }
}

/** Reads what `krl-schema --format json` or `krl-check --json` wrote earlier. */
export function readSavedSchemas(paths: string[]): RulesetSchema[] {
  const definition = JSON.parse(readFileSync(packagePath('schema/ruleset.schema.json'), 'utf8')) as object;
  const isSchema = new Ajv2020({ strict: false }).compile<RulesetSchema>(definition);
  return paths.flatMap((path) =>
    [parseJson(path)].flat().map((saved) => {
      const schema = isJsonMap(saved) && 'rulesetSchema' in saved ? saved.rulesetSchema : saved;
      if (isSchema(schema)) return schema;
      const [problem] = isSchema.errors ?? [];
      throw usageError(
        `${path} is not a ruleset schema as --format json writes it: ${problem?.instancePath || 'it'} ${problem?.message}.`,
      );
    }),
  );
}
