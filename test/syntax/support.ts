import { bundledMembers } from '../../src/bundled-modules.ts';
import type { CheckOptions } from '../../src/krl/checks/index.ts';
import { analyze } from '../../src/surface/analyze.ts';

export const ruleset = (body: string) => `ruleset t {\n${body}\n}`;
export const global = (body: string) => ruleset(`global { ${body} }`);
export const rule = (body: string) => ruleset(`rule r { select when e a ${body} }`);

export const diagnose = (source: string, options: CheckOptions = {}) =>
  analyze(source, { moduleMembers: bundledMembers, ...options }).diagnostics;

/** Each diagnostic as its code and the text that it marks. */
export function marked(source: string): string[] {
  const lines = source.split('\n');
  return diagnose(source).map(({ code, line, column, endLine, endColumn }) =>
    `${code} ${lines[line - 1]?.slice(column, endLine === line ? endColumn : undefined)}`.trim(),
  );
}

/** A tree without its positions, for comparing. */
export const shape = (tree: unknown) =>
  JSON.parse(JSON.stringify(tree, (key, value) => (key === 'range' ? undefined : value)));
