/** Every member of the built-in modules. The checker and the compiler read this; the engine implements it. */
import type { MemberSignature } from './runtime/types.ts';

type Effect = MemberSignature['effect'];

const member =
  <Waits extends boolean>(kind: MemberSignature['kind'], waits: Waits) =>
  (effect: Effect, params = ''): MemberSignature & { waits: Waits } => ({
    kind,
    effect,
    waits,
    params: params === '' ? [] : params.split(' '),
  });

const property = member('property', false)('read');
/** A list that may be long enough to need pauses. */
const longList = member('property', true)('read');
const fn = member('function', false);
const action = member('action', false);
const waitingFn = member('function', true);
const waitingAction = member('action', true);

const HTTP_PARAMS = 'url qs headers body auth json form parseJSON autoraise autosend dontFollowRedirect retry';
const httpAction = waitingAction('outside', HTTP_PARAMS);
const httpRead = member('both', true)('outside', HTTP_PARAMS);

export const BUILTIN_SIGNATURES = {
  event: {
    domain: property,
    name: property,
    eci: property,
    eid: property,
    time: property,
    attrs: property,
    attr: fn('read', 'name'),
    send: action('write', 'options host'),
  },
  meta: {
    rid: property,
    picoId: property,
    host: property,
    eci: property,
    txnId: property,
    inEvent: property,
    inQuery: property,
    ruleName: property,
    rulesetURI: property,
    rid_url: property,
    rulesetConfig: property,
    schema: property,
  },
  time: {
    now: fn('read', 'opts'),
    new: fn('read', 'date'),
    add: fn('read', 'date spec'),
    strftime: fn('read', 'date fmt'),
  },
  math: {
    abs: fn('pure', 'number'),
    int: fn('pure', 'number'),
    round: fn('pure', 'number precision'),
    floor: fn('pure', 'number precision'),
    ceiling: fn('pure', 'number precision'),
    base64encode: fn('pure', 'str encoding'),
    base64decode: fn('pure', 'str encoding'),
    hash: fn('pure', 'algorithm str encoding'),
    hmac: fn('pure', 'algorithm key message encoding'),
    hashAlgorithms: member('property', false)('pure'),
    hashFunctions: fn('pure'),
  },
  random: {
    uuid: fn('read'),
    word: fn('read'),
    integer: fn('read', 'upper lower'),
    number: fn('read', 'upper lower'),
  },
  http: { get: httpRead, head: httpRead, post: httpAction, put: httpAction, patch: httpAction, delete: httpAction },
  model: { ask: waitingAction('outside', 'prompt schema model label') },
  mcp: { call: waitingAction('outside', 'server tool args label') },
  mqtt: { publish: action('outside', 'topic payload broker channel qos retain autosend') },
  schedule: {
    list: waitingFn('read'),
    get: fn('read', 'id'),
    remove: action('write', 'id'),
    clear: action('write'),
  },
  ctx: {
    picoId: property,
    rid: property,
    rid_url: property,
    rid_config: property,
    rid_name: property,
    rid_description: property,
    rid_author: property,
    rid_version: property,
    parent: property,
    children: longList,
    channels: longList,
    rulesets: property,
    logs: fn('read'),
    logEpisodes: fn('read'),
    query: waitingFn('read', 'eci rid name args'),
    event: action('write', 'eci domain name attrs host'),
    eventQuery: waitingAction('write', 'eci domain name attrs rid queryName args'),
    newPico: waitingAction('write', 'rulesets policyCeiling name'),
    delPico: action('write', 'eci'),
    newChannel: action('write', 'tags eventPolicy queryPolicy id mcpPolicy'),
    putChannel: action('write', 'eci tags eventPolicy queryPolicy mcpPolicy'),
    upsertChannel: action('write', 'tags eventPolicy queryPolicy'),
    delChannel: action('write', 'eci'),
    install: waitingAction('write', 'url config'),
    uninstall: action('write', 'rid'),
    flush: waitingAction('write', 'url'),
    validate: waitingFn('read', 'sourceOrUrl'),
    picoSchema: fn('read'),
    rulesetSchema: fn('read', 'rid'),
    channelSchema: fn('read', 'eci'),
    schemaBindings: fn('read', 'rid'),
    rulesetWarnings: fn('read', 'rid'),
    allowsEvent: fn('read', 'eci domain name'),
    allowsQuery: fn('read', 'eci rid name'),
    evalInRuleset: waitingFn('read', 'rid expr'),

    /** `{id, name, eci, uiEci, parentUiEci}`; `eci` is the `system,child` channel, or the root's id. */
    identity: property,
    /** `[{eci, name, parent_eci, id, uiEci}]`, oldest first, without waiting for any child. */
    family: longList,
    /** `{kind, insideMesh, channelKind, raised}` for the running event or query; `kind` is owner, pico, engine or outside. */
    caller: property,
    /** One of this pico's channels, or null. */
    channel: fn('read', 'eci'),
    /** This pico's `ui`, `discovery`, `wellKnown` or `pds` channel, or null if it was deleted. */
    standardChannel: fn('read', 'kind'),
    /** The same, made again if it is missing. */
    ensureStandardChannel: action('write', 'kind'),
    /** A channel that permits all the pico's ceiling allows, and the subscription handshake. */
    newSubscriptionChannel: action('write', 'tags'),
    /** Ends the transaction with an error of this code and message. */
    fail: member('both', false)('pure', 'code message'),
    setName: action('write', 'name'),
    /** Only for the bundled agent: the durable tasks behind its steps. */
    startWork: action('write', 'kind input attrs'),
    dropWork: action('write', 'id'),
  },
} as const satisfies Record<string, Record<string, MemberSignature>>;

export type BuiltinModuleName = keyof typeof BUILTIN_SIGNATURES;

export function builtinSignature(module: string, name: string): MemberSignature | undefined {
  if (!Object.hasOwn(BUILTIN_SIGNATURES, module)) return undefined;
  const members: Record<string, MemberSignature> = BUILTIN_SIGNATURES[module as BuiltinModuleName];
  return Object.hasOwn(members, name) ? members[name] : undefined;
}
