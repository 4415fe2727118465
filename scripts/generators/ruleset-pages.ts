// A reference page for each bundled ruleset, from its annotations.
import { readdirSync, readFileSync } from 'node:fs';
import { rulesetMarkdown } from '../../docs-gen/index.ts';
import { formatDiagnostic } from '../../src/krl/diagnostic-format.ts';
import { packagePath } from '../../src/package.ts';
import { analyze } from '../../src/surface/analyze.ts';

function page(file: string): [string, string][] {
  const source = readFileSync(packagePath(file), 'utf8');
  const { ok, schema, diagnostics } = analyze(source);
  if (!ok) throw new Error(diagnostics.map((each) => formatDiagnostic(each, source, file)).join('\n'));
  if (!schema) return [];
  const notice = `<!-- Generated from ${file} by \`npm run generate\`. Do not edit. -->`;
  return [[`docs/reference/rulesets/${schema.rid}.md`, rulesetMarkdown(schema).replace('\n', `\n\n${notice}\n`)]];
}

export default function rulesetPages(): Record<string, string> {
  const files = readdirSync(packagePath('rulesets')).filter((name) => name.endsWith('.krl'));
  return Object.fromEntries(files.sort().flatMap((name) => page(`rulesets/${name}`)));
}
