import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Tool } from '../../src/cli/krl/tool.ts';
import { tempFolder } from '../support/cleanup.ts';

export const LAMP = `ruleset lamp {
  meta { description "Switches a lamp." shares level }
  global {
    /**
     * How bright it is.
     * @returns Number
     */
    level = function() { ent:level }
  }
  /**
   * Set the brightness.
   * @attr level Number "0 to 100"
   */
  rule dim {
    select when lamp dim
    always { ent:level := event:attrs{"level"} }
  }
}
`;

/** Writes the files into a new folder, and gives the path of any name in it. */
export function folderWith(files: Record<string, string | Uint8Array>): (name?: string) => string {
  const folder = tempFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return (name = '') => join(folder, name);
}

export async function run(tool: Tool, args: string[], input?: string) {
  const written = { stdout: '', stderr: '' };
  const status = await tool(args, {
    stdin: input === undefined ? null : async () => Buffer.from(input),
    stdout: (text) => (written.stdout += text),
    stderr: (text) => (written.stderr += text),
    colour: false,
  });
  return { status, ...written };
}
