// A small mesh for the tests of `/mcp/mesh/<eci>`.
import type { TestEngine, TestPico } from '../support/engine.ts';
import { Agent, type Era } from './clients.ts';
import { OWNER } from './wire.ts';

export const PATIENT = { timeout: 30_000 };

export const ON_MESH = { mcpPolicy: { allow: [{ surface: 'mesh' }], deny: [] } };

export const POLICY = {
  eventPolicy: { allow: [{ domain: 'probe', name: '*' }], deny: [{ domain: 'probe', name: 'wipe' }] },
  queryPolicy: { allow: [{ rid: 'probe', name: '*' }], deny: [] },
};

export const PROBE = `ruleset probe {
  meta { shares level, scaled, plain }
  global {
    /** The level.
     * @watch */
    level = function() { ent:level.defaultsTo(0) }
    /** The level, times a factor.
     * @watch */
    scaled = function(by = 1) { level() * by }
    plain = function() { "unannotated" }
  }
  /** Set the level.
   * @attr to Number */
  rule set { select when probe set always { ent:level := event:attr("to") } }
  /** Forget it. */
  rule wipe { select when probe wipe always { clear ent:level } }
}`;

/** A child with the probe, through its exposed channel. */
export async function probeUnder(parent: TestPico, name: string, level = 0, source = PROBE): Promise<TestPico> {
  const pico = await (await parent.child(name, source)).channel({ ...POLICY, ...ON_MESH, tags: ['mesh'] });
  if (level !== 0) await pico.event('probe:set', { to: level });
  return pico;
}

export const meshGrant = (engine: TestEngine, top: TestPico, request = {}) =>
  engine.auth.createToken(OWNER, { eci: top.eci, surface: 'mesh', ...request });

export async function meshAgent(engine: TestEngine, era: Era, top: TestPico, request = {}): Promise<Agent> {
  const agent = await Agent.at(era, await meshGrant(engine, top, request));
  // Listing makes a client hold each result to its tool's output schema.
  await agent.tools();
  return agent;
}
