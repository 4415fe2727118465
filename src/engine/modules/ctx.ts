/** The `ctx` module: the pico itself, its family and its channels. Its rulesets and its log have files of their own. */
import { foreignCode, PicoError } from '../../errors.ts';
import { withoutUnset } from '../../krl/runtime/attributes.ts';
import type { Value, Work } from '../../krl/runtime/types.ts';
import { describe, getKey, isArray, isNull, itemsOf, str, toJson, valueError } from '../../krl/values/index.ts';
import { type Call, type Channel, decide, STANDARD_CHANNELS } from '../../policy/index.ts';
import { filterSchema } from '../../surface/index.ts';
import type { ChannelRequest, QueryCall } from '../api.ts';
import { send } from '../run/send.ts';
import * as channels from '../picos/channels.ts';
import { createChild, deleteChild, rename } from '../picos/family.ts';
import { channelsOf, channelValue } from '../state/channels.ts';
import type { PicoRecord, StandardKind } from '../state/documents.ts';
import { childIds, readPico, requirePico } from '../state/picos.ts';
import { askPico, tellThenAsk } from '../run/ask.ts';
import type { Turn } from '../run/turn.ts';
import { workMembers } from './agents.ts';
import { asValue, eventCall, type Implementation, jsonMap, listOf, text } from './arguments.ts';
import { logMembers } from './ctx-logs.ts';
import { rulesetMembers } from './ctx-rulesets.ts';

function children(turn: Turn, show: (child: PicoRecord) => Value): Work<Value> {
  const { commit, picoId } = turn;
  return listOf(turn, childIds(commit, picoId), (id) => show(requirePico(commit, id)));
}

const queryCall = (turn: Turn, eci: Value, rid: Value, name: Value, args: Value): QueryCall => ({
  eci: text(eci, "The query's eci"),
  rid: text(rid, "The query's rid"),
  name: text(name, "The query's function name"),
  args: jsonMap(turn, withoutUnset(args), "The query's arguments"),
});

function channelRequest(turn: Turn, fields: Partial<Record<keyof ChannelRequest, Value>>): ChannelRequest {
  return turn.keep(fields) as ChannelRequest;
}

const ownChannel = (turn: Turn, eci: Value): Channel | undefined =>
  typeof eci === 'string' ? channels.ownChannel(turn, eci) : undefined;

const shown = (channel: Channel | undefined): Value => (channel ? channelValue(channel) : null);

function allows(turn: Turn, eci: Value, call: Call): boolean {
  const channel = ownChannel(turn, eci);
  return channel !== undefined && decide(channel, call, turn.runtime.settings.globalDeny).allowed;
}

function standardKind(kind: Value): StandardKind {
  if (typeof kind === 'string' && Object.hasOwn(STANDARD_CHANNELS, kind)) return kind as StandardKind;
  throw valueError(`A standard channel is one of ${Object.keys(STANDARD_CHANNELS).join(', ')}.`);
}

/** What another pico refuses or lacks is the asking ruleset's fault, and must not pass for a refusal of its own caller. */
function* ownFault(what: string, work: Work<Value>): Work<Value> {
  try {
    return yield* work;
  } catch (error) {
    if (!(error instanceof PicoError) || error.code === 'limit_exceeded' || error.code === 'outside_call') throw error;
    throw new PicoError('failed', error.code, `${what} failed: ${error.message}`);
  }
}

export const ctxModule: Implementation<'ctx'> = {
  ...rulesetMembers,
  ...logMembers,
  ...workMembers,
  picoId: (turn) => turn.picoId,
  parent: (turn) => turn.pico.parentEci,
  children: (turn) => children(turn, ({ familyEci }) => familyEci),
  family: (turn) =>
    children(turn, ({ id, name, familyEci, parentEci, standard }) => ({
      eci: familyEci,
      name,
      parent_eci: parentEci,
      id,
      uiEci: standard.ui,
    })),
  identity({ pico, commit }) {
    const parent = pico.parentId === null ? undefined : readPico(commit, pico.parentId);
    return {
      id: pico.id,
      name: pico.name,
      eci: pico.familyEci,
      uiEci: pico.standard.ui,
      parentUiEci: parent?.standard.ui ?? null,
    };
  },
  caller: ({ origin, subject, arrived }) => ({
    kind: origin.kind,
    insideMesh: origin.insideMesh,
    channelKind: origin.channelKind ?? null,
    raised: typeof subject === 'object' && subject !== arrived,
    ...(origin.grant && { grant: asValue(origin.grant) }),
    ...(origin.approvedBy !== undefined && { approvedBy: asValue(origin.approvedBy) }),
  }),
  setName: (turn, _scope, name) => rename(turn, str(name)),
  fail(_turn, _scope, code, message) {
    throw new PicoError('failed', foreignCode(str(code)), str(message));
  },

  query(turn, _scope, eci, rid, name, args) {
    const query = queryCall(turn, eci, rid, name, args);
    return ownFault(`The query ${query.rid}/${query.name}`, askPico(turn, query));
  },
  event: (turn, _scope, eci, domain, name, attrs, host) =>
    send(turn, eventCall(turn, 'ctx:event', eci, domain, name, attrs), host ? str(host) : undefined),
  eventQuery(turn, _scope, eci, domain, name, attrs, rid, queryName, args) {
    const event = eventCall(turn, 'ctx:eventQuery', eci, domain, name, attrs);
    return ownFault('ctx:eventQuery', tellThenAsk(turn, event, queryCall(turn, eci, rid, queryName, args)));
  },

  *newPico(turn, _scope, list, policyCeiling, name) {
    if (!isNull(list) && !isArray(list))
      throw valueError(`ctx:newPico takes an Array of {url, config}, but got ${describe(list)}.`);
    const rulesets = (isArray(list) ? itemsOf(list) : []).map((each) => ({
      url: text(getKey(each, 'url'), "A new pico's ruleset url"),
      config: jsonMap(turn, getKey(each, 'config'), "A new pico's ruleset config"),
    }));
    const request = {
      name: isNull(name) ? 'Pico' : str(name),
      policyCeiling: toJson(turn.meter, policyCeiling),
      rulesets,
    };
    return (yield* createChild(turn, request)).familyEci;
  },
  delPico: (turn, _scope, eci) => deleteChild(turn, text(eci, "ctx:delPico's eci")),

  channels: (turn) => listOf(turn, channelsOf(turn.commit, turn.picoId), channelValue),
  channel: (turn, _scope, eci) => shown(ownChannel(turn, eci)),
  standardChannel: (turn, _scope, kind) => shown(channels.standardChannel(turn, standardKind(kind))),
  ensureStandardChannel: (turn, _scope, kind) => shown(channels.ensureStandardChannel(turn, standardKind(kind))),
  newSubscriptionChannel: (turn, _scope, tags) => shown(channels.createSubscriptionChannel(turn, turn.keep(tags))),
  newChannel: (turn, _scope, tags, eventPolicy, queryPolicy, id, mcpPolicy) =>
    shown(channels.createChannel(turn, channelRequest(turn, { tags, eventPolicy, queryPolicy, id, mcpPolicy }))),
  putChannel(turn, _scope, eci, tags, eventPolicy, queryPolicy, mcpPolicy) {
    const request = channelRequest(turn, { tags, eventPolicy, queryPolicy, mcpPolicy });
    return shown(channels.updateChannel(turn, text(eci, "ctx:putChannel's eci"), request));
  },
  upsertChannel: (turn, _scope, tags, eventPolicy, queryPolicy) =>
    shown(channels.upsertChannel(turn, channelRequest(turn, { tags, eventPolicy, queryPolicy }))),
  delChannel: (turn, _scope, eci) => channels.deleteChannel(turn, text(eci, "ctx:delChannel's eci")),
  allowsEvent: (turn, _scope, eci, domain, name) =>
    allows(turn, eci, { kind: 'event', domain: str(domain), name: str(name) }),
  allowsQuery: (turn, _scope, eci, rid, name) => allows(turn, eci, { kind: 'query', rid: str(rid), name: str(name) }),
  channelSchema(turn, _scope, eci) {
    const channel = ownChannel(turn, eci);
    return asValue(channel && filterSchema(turn.code.schema, channel, turn.runtime.settings.globalDeny));
  },
};
