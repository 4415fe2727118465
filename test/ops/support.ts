import { readFileSync } from 'node:fs';
import { findOperation } from '../../src/ops/index.ts';
import { packagePath } from '../../src/package.ts';
import { startTestEngine, type TestEngineOptions } from '../support/engine.ts';

export const FREEZER = readFileSync(packagePath('examples/freezer/freezer.krl'), 'utf8');
export const AGENT_CHANNEL = JSON.parse(readFileSync(packagePath('examples/freezer/agent-channel.json'), 'utf8'));
export const NOTHING = { allow: [], deny: [] };

/** An engine whose `op` also holds every result to the operation's output schema. */
export async function startForOperations(options?: TestEngineOptions) {
  const engine = await startTestEngine(options);
  async function op(name: string, input: object = {}): Promise<any> {
    const output = await engine.op(name, input);
    findOperation(name).output.parse(output);
    return output;
  }
  async function picoWith(source: string, name = 'pico'): Promise<string> {
    const { eci } = await op('create_pico', { name });
    await op('install_ruleset', { eci, source });
    return eci;
  }
  return { engine, op, picoWith };
}
