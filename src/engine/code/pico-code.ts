import { PicoError } from '../../errors.ts';
import type { Instance } from '../../krl/runtime/types.ts';
import type { Call } from '../../policy/index.ts';
import { mergeSchemas, type PicoSchema, type RulesetSchema } from '../../surface/index.ts';
import type { Entry } from '../../surface/ruleset.generated.ts';
import type { CompiledRuleset } from '../api.ts';

const MAX_REMEMBERED_EVENTS = 500;

export interface Slot {
  rid: string;
  compiled?: CompiledRuleset;
  /** Why there is no code. */
  problem?: string;
  /** Set once its globals have proved to be the same on every pico. The instance may leave memory. */
  shared?: { instance: Instance | undefined };
}

/** The code of a list of installed rulesets, in install order, and what follows from the code alone. */
export class PicoCode {
  private readonly byRid: Map<string, Slot>;
  private readonly listenersByEvent = new Map<string, string[]>();
  private selects: Map<string, string> | undefined;
  private withSecrets: { rid: string; schema: RulesetSchema }[] | undefined;
  private merged: PicoSchema | undefined;

  constructor(readonly slots: readonly Slot[]) {
    this.byRid = new Map(slots.map((slot) => [slot.rid, slot]));
  }

  find(rid: string): Slot | undefined {
    return this.byRid.get(rid);
  }

  require(rid: string): CompiledRuleset {
    const slot = this.byRid.get(rid);
    if (slot?.compiled) return slot.compiled;
    if (slot) {
      const message = `The ruleset ${rid} is unavailable: ${slot.problem}. Its state is kept; install a working version over it.`;
      throw new PicoError('unavailable', 'ruleset_unavailable', message);
    }
    throw new PicoError(
      'notFound',
      'unknown_ruleset',
      `The ruleset ${rid.slice(0, 200)} is not installed on this pico. Check the rid, or install it.`,
    );
  }

  get schema(): PicoSchema {
    this.merged ??= mergeSchemas(this.slots.flatMap(({ compiled }) => compiled?.schema ?? []));
    return this.merged;
  }

  /** The rids that may select this event. */
  listeners(domain: string, name: string): readonly string[] {
    const key = `${domain.length}:${domain}${name}`;
    let rids = this.listenersByEvent.get(key);
    if (!rids) {
      rids = this.slots.filter(({ compiled }) => compiled?.program.listensTo(domain, name)).map(({ rid }) => rid);
      if (this.listenersByEvent.size < MAX_REMEMBERED_EVENTS && key.length < 200) this.listenersByEvent.set(key, rids);
    }
    return rids;
  }

  /** The rule's select clause, if the rule is annotated and not internal. */
  annotatedSelect(rid: string, rule: string): string | undefined {
    this.selects ??= new Map(
      this.slots.flatMap(({ rid, compiled }) =>
        (compiled?.schema?.operations ?? []).flatMap((each) =>
          each.internal ? [] : [[`${rid} ${each.rule}`, each.select] as const],
        ),
      ),
    );
    return this.selects.get(`${rid} ${rule}`);
  }

  /** The attributes or arguments of this call that are tagged `@secret`. */
  secretNames(call: Call): string[] | undefined {
    this.withSecrets ??= this.slots.flatMap(({ rid, compiled }) => {
      const schema = compiled?.schema;
      return schema && [...schema.operations, ...schema.queries].some(({ secrets }) => secrets) ? { rid, schema } : [];
    });
    if (this.withSecrets.length === 0) return undefined;
    return this.withSecrets.flatMap(({ rid, schema }) => {
      if (call.kind === 'query')
        return (rid === call.rid && schema.queries.find(({ name }) => name === call.name)?.secrets) || [];
      if (!this.listeners(call.domain, call.name).includes(rid)) return [];
      // An entry without a name is a sequence, of which any event that the ruleset selects may be a part.
      const isEntry = ({ domain, name }: Entry) =>
        (domain ?? call.domain) === call.domain && (name ?? call.name) === call.name;
      return schema.operations.flatMap(({ entry, secrets = [] }) => (entry.some(isEntry) ? secrets : []));
    });
  }

  /** The ruleset and every module it reaches. A missing module or a cycle is an error. */
  withModules(rid: string): CompiledRuleset[] {
    const found = new Map<string, CompiledRuleset>();
    const visit = (current: string, path: string[]): void => {
      if (path.includes(current)) {
        const cycle = [...path.slice(path.indexOf(current)), current].join(' → ');
        throw new PicoError(
          'invalid',
          'module_cycle',
          `These modules would use each other in a cycle: ${cycle}. Remove one \`use module\`.`,
        );
      }
      if (found.has(current)) return;
      if (path.length > 0 && !this.byRid.has(current)) throw missingModule(path.at(-1) as string, current);
      const compiled = this.require(current);
      found.set(current, compiled);
      for (const used of compiled.program.uses) visit(used, [...path, current]);
    };
    visit(rid, []);
    return [...found.values()];
  }

  /** The rids that use this one as a module, directly or not. */
  usersOf(rid: string): string[] {
    const reached = new Set([rid]);
    for (const used of reached) {
      for (const slot of this.slots) if (slot.compiled?.program.uses.includes(used)) reached.add(slot.rid);
    }
    return [...reached].slice(1);
  }
}

function missingModule(user: string, module: string): PicoError {
  const advice = module === 'io.picolabs.did-o' ? 'DIDs and DIDComm are not supported.' : 'Install that first.';
  return new PicoError(
    'invalid',
    'missing_module',
    `${user} uses the module ${module}, which is not installed on this pico. ${advice}`,
  );
}
