// The reference page of the config, from its schema, its defaults and its variables.
import { CONFIG_KEYS, type KeySchema } from '../../src/config/check.ts';
import { DEFAULTS } from '../../src/config/config.ts';
import { VARIABLES } from '../../src/config/environment.ts';

const DERIVED: Record<string, string> = {
  baseUrl: '`http://localhost:<port>`',
  logFile: '`<home>/pico-engine.log`, or `picomesh.log` beside a `db` of pico-engine',
  'webauthn.rpId': 'the host of `baseUrl`',
  'webauthn.origin': 'the origin of `baseUrl`',
  'webauthn.rpName': '`Pico Engine (<host:port>)`',
};

const INTRODUCTION = `# Configuration

<!-- Generated from schema/config.schema.json by \`npm run generate\`. Do not edit. -->

Each source beats the one before: defaults, environment variables, the config file, then flags (\`--home\`, \`--port\`,
\`--host\`) or the options of \`startEngine\`.

The file is the one named by \`-c\`, else \`PICO_ENGINE_CONFIG\`, else \`$XDG_CONFIG_HOME/pico-engine/config.json\`, else
\`~/.config/pico-engine/config.json\`; \`engine config path\` prints it. With \`NODE_ENV=test\` only a named file is read.
It is JSON, and may hold comments and trailing commas. Paths may start with \`~/\`; relative ones start at the working
directory. In a variable, a boolean is \`true\`, \`1\`, \`yes\`, \`false\`, \`0\` or \`no\`.

An unknown key, a wrong type or a named file that is missing stops the start with a message that names it.
\`config.example.json\` is a starting point, and \`schema/config.schema.json\` gives an editor completion.
`;

function defaultOf(key: string): string {
  const value = key.split('.').reduce<unknown>((group, part) => (group as Record<string, unknown>)?.[part], DEFAULTS);
  return (
    DERIVED[key] ?? (value === undefined ? '' : `\`${typeof value === 'string' ? value : JSON.stringify(value)}\``)
  );
}

function row([key, schema]: [string, KeySchema]): string {
  const choices = schema.enum ? ` One of ${schema.enum.map((choice) => `\`${choice}\``).join(', ')}.` : '';
  const variable = VARIABLES[key] ? ` Variable: \`${VARIABLES[key]}\`.` : '';
  return `| \`${key}\` | ${defaultOf(key)} | ${schema.description}${choices}${variable} |`;
}

export default function generate(): Record<string, string> {
  const keys = [...CONFIG_KEYS].filter(
    ([key, schema]) => key !== '$schema' && schema.description && !schema.properties,
  );
  const rows = keys.filter(([key]) => !key.startsWith('limits.')).map(row);
  const limits = `The \`limits.*\` keys are in [Limits](../limits.md). \`${VARIABLES['limits.logEntries']}\` sets \`limits.logEntries\`.`;
  const page = [INTRODUCTION, '## Keys', '', '| Key | Default | Meaning |', '|---|---|---|', ...rows, '', limits, ''];
  return { 'docs/reference/config.md': page.join('\n') };
}
