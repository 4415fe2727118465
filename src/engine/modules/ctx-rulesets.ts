/** The members of `ctx` that concern the pico's rulesets. */
import { PicoError } from '../../errors.ts';
import { diagnosticJson } from '../../krl/diagnostic-format.ts';
import type { Diagnostic } from '../../krl/diagnostics.ts';
import type { Scope, Value } from '../../krl/runtime/types.ts';
import { isNull, str } from '../../krl/values/index.ts';
import { VERSION } from '../../package.ts';
import { schemaBindings } from '../../surface/index.ts';
import type { CompiledRuleset } from '../api.ts';
import { InstallFailure } from '../run/install-failure.ts';
import { flush } from '../rulesets/flush.ts';
import { install } from '../rulesets/install.ts';
import { obtain } from '../rulesets/obtain.ts';
import { installedRulesets } from '../code/installed.ts';
import { uninstall } from '../rulesets/placement.ts';
import { normalizeUrl } from '../rulesets/sources.ts';
import { runConsole } from '../run/dispatch.ts';
import { Turn } from '../run/turn.ts';
import { asValue, type Implementation, jsonMap, text } from './arguments.ts';
import { metaModule } from './event.ts';

const TRANSACTION_LIMITS = /^limits\.(steps|computeMs|heapPercent|transactionMs|outsideCalls)$/;

const compiledOf = (turn: Turn, rid: Value): CompiledRuleset | undefined => turn.code.find(str(rid))?.compiled;

const metaItem =
  (name: string) =>
  (turn: Turn, { rid }: Scope): Value =>
    compiledOf(turn, rid)?.program.meta[name] ?? null;

const warningsValue = (warnings: Diagnostic[] = []): Value =>
  asValue(warnings.map((each) => diagnosticJson(each, null)));

export const rulesetMembers = {
  rid: metaModule.rid,
  rid_url: metaModule.rid_url,
  rid_config: metaModule.rulesetConfig,
  rid_name: metaItem('name'),
  rid_description: metaItem('description'),
  rid_author: metaItem('author'),
  rid_version: metaItem('version'),
  rulesets: (turn) =>
    installedRulesets(turn.runtime.registry, turn.commit, turn.pico).map(
      ({ rid, url, config, source, hash, installedAt, compiled }) => ({
        rid,
        url,
        config,
        meta: {
          krl: source,
          krlMeta: compiled?.program.meta ?? {},
          hash,
          flushed: new Date(installedAt).toISOString(),
          compiler: { version: VERSION, warnings: warningsValue(compiled?.warnings) },
        },
      }),
    ),

  *install(turn, _scope, url, config) {
    const request = { url: text(url, "ctx:install's url"), config: jsonMap(turn, config, "A ruleset's config") };
    return (yield* install(turn, request)).compiled.rid;
  },
  uninstall: (turn, _scope, rid) => uninstall(turn, text(rid, "ctx:uninstall's rid")),
  *flush(turn, _scope, url) {
    return (yield* flush(turn, text(url, "ctx:flush's url"))).compiled.rid;
  },
  *validate(turn, _scope, sourceOrUrl) {
    const given = str(sourceOrUrl);
    const isUrl = /^[a-z]+:\S+$/i.test(given.trim());
    try {
      const { rid, warnings } = yield* isUrl
        ? obtain(turn, 'install', normalizeUrl(turn.runtime.network, given))
        : obtain(turn, 'install', 'source', given);
      return { ok: true, rid, errors: [], warnings: warningsValue(warnings) };
    } catch (error) {
      // A loop that was told "invalid" once its own allowance had run out would go on for ever.
      if (error instanceof PicoError && TRANSACTION_LIMITS.test(String(error.details.limit))) throw error;
      const failure = InstallFailure.from('install', isUrl ? given : 'source', error);
      if (!(failure instanceof InstallFailure)) throw failure;
      return { ok: false, rid: null, errors: failure.attrs.errors, warnings: failure.attrs.warnings };
    }
  },

  picoSchema: (turn) => asValue(turn.code.schema),
  rulesetSchema(turn, _scope, rid) {
    if (!isNull(rid)) return asValue(compiledOf(turn, rid)?.schema);
    return asValue(
      Object.fromEntries(
        turn.code.slots.flatMap((slot) => (slot.compiled?.schema ? [[slot.rid, slot.compiled.schema]] : [])),
      ),
    );
  },
  schemaBindings: (turn, _scope, rid) => asValue(schemaBindings(compiledOf(turn, rid)?.schema ?? null)),
  rulesetWarnings: (turn, _scope, rid) => warningsValue(compiledOf(turn, rid)?.warnings),
  *evalInRuleset(turn, _scope, rid, expr) {
    const { depth } = turn.meter;
    const mode = { ...turn.mode, writes: false, outside: false };
    const console = new Turn(turn.txn, turn.picoId, turn.eci, turn.origin, mode);
    try {
      return { ok: true, value: yield* runConsole(console, str(rid), str(expr)) };
    } catch (error) {
      if (!(error instanceof PicoError) || error.code === 'limit_exceeded') throw error;
      turn.meter.depth = depth;
      return { ok: false, error: error.message };
    }
  },
} satisfies Partial<Implementation<'ctx'>>;
