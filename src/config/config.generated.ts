// Generated from schema/config.schema.json by `npm run generate`. Do not edit.

/**
 * The engine's configuration file. Every key is optional.
 */
export interface ConfigFile {
  /**
   * Where an editor finds this schema. The engine ignores it.
   */
  $schema?: string;
  /**
   * The folder that holds the engine's data.
   */
  home?: string;
  /**
   * The port to listen on; 0 picks a free one.
   */
  port?: number;
  /**
   * The address to listen on. `0.0.0.0` or `::` opens the engine to other machines.
   */
  host?: string;
  /**
   * The address by which others reach the engine, and `meta:host` in KRL.
   */
  baseUrl?: string;
  /**
   * A PostgreSQL database to keep the data in, in place of the home. Engines with the same one form a cluster.
   */
  store?: string;
  /**
   * The address at which the other engines of a cluster reach this one. By default, where it listens.
   */
  clusterUrl?: string;
  /**
   * A second host name for this engine. It serves only channel routes, and pages made by KRL run there without a sandbox.
   */
  pagesUrl?: string;
  /**
   * Create the first root pico at the first start. Without it the first account to register creates one.
   */
  autoCreateRoot?: boolean;
  /**
   * Let anyone create an account, and a mesh, without an invite.
   */
  allowSelfSignup?: boolean;
  /**
   * Let programs on this machine use any channel without a token, UI channels included.
   */
  allowLocalhostChannelBypass?: boolean;
  /**
   * Demand a bearer token on every channel that allows all events or all queries.
   */
  wildcardSkyRequireBearer?: boolean;
  /**
   * Answer errors on `/c` and `/sky` with status 200, as pico-engine does. Refused credentials and a full mailbox keep their status.
   */
  legacyErrorStatus?: boolean;
  defaultRootPolicyCeiling?: Ceiling;
  /**
   * Events refused on every channel, each as `{domain, name}`.
   */
  globalEventDeny?: EventRule[];
  /**
   * Queries refused on every channel, each as `{rid, name}`.
   */
  globalQueryDeny?: QueryRule[];
  /**
   * Folders from which KRL and channel callers may install `file:` URLs. The owner may install from anywhere.
   */
  rulesetRoots?: string[];
  /**
   * Addresses or ranges, such as `10.0.0.0/8`, that the engine never fetches from. Link-local addresses are always refused.
   */
  blockedRanges?: string[];
  /**
   * More host names by which the UI, the API and MCP may be reached, beside that of `baseUrl`, `localhost` and IP addresses.
   */
  allowedHosts?: string[];
  /**
   * Origins of web pages, such as `https://app.example`, that may call `/mcp` with a token.
   */
  allowedOrigins?: string[];
  /**
   * Addresses or ranges of reverse proxies. Their `X-Forwarded-For` gives the caller's address for rate limits and logs.
   */
  trustedProxies?: string[];
  /**
   * Outside issuers whose JWT access tokens are accepted, each as `{issuer, jwksUri?, subjects?}`. Without `subjects`, any of their users is.
   */
  trustedIssuers?: IssuerConfig[];
  rateLimits?: RateLimitsConfig;
  webauthn?: WebauthnConfig;
  /**
   * The same as `webauthn.rpId`, and beats it.
   */
  rpID?: string;
  /**
   * The same as `webauthn.origin`, and beats it.
   */
  origin?: string;
  /**
   * The same as `webauthn.rpName`, and beats it.
   */
  rpName?: string;
  /**
   * The engine's log, one JSON object a line. `stdout` or `-` sets `logToStdout`.
   */
  logFile?: string;
  /**
   * Log to standard output instead of a file.
   */
  logToStdout?: boolean;
  /**
   * The least serious lines that are logged. `debug` adds a line for each request.
   */
  logLevel?: 'debug' | 'info' | 'warn' | 'error' | 'silent';
  /**
   * Copy what KRL writes with `log` and `klog` to the engine's log. It is always in the pico's own log.
   */
  logMirror?: boolean;
  /**
   * Accepted so that a pico-engine file loads. It has no effect.
   */
  show_tryit_menu?: 'off' | 'root_only' | 'all';
  /**
   * Language models by name, for [agents](../agents.md). The one named `default` is used when none is asked for.
   */
  models?: {
    [k: string]: ModelConfig;
  };
  /**
   * [Secrets](../deploy.md#secrets) by name, whose values come from the environment or a file. Each has `env` or `file`.
   */
  secrets?: {
    [k: string]: SecretConfig;
  };
  mqtt?: MqttConfig;
  /**
   * Outside MCP servers by name, which KRL may call and lend to an agent. Each has a `url` or a `command`.
   */
  mcpServers?: {
    [k: string]: McpServerConfig;
  };
  /**
   * Coding agents by name, for the [chat panel](../chat.md), beside those found on `PATH`.
   */
  chatAgents?: {
    [k: string]: ChatAgentConfig;
  };
  limits?: LimitsConfig;
}
/**
 * The ceiling that each new root pico gets.
 */
export interface Ceiling {
  eventPolicy: EventPolicy;
  queryPolicy: QueryPolicy;
  mcpPolicy?: McpPolicy;
}
/**
 * An event passes when an allow rule matches it and no deny rule does.
 */
export interface EventPolicy {
  allow: EventRule[];
  deny: EventRule[];
}
/**
 * Matches events. Each field is a literal or exactly `*`.
 */
export interface EventRule {
  domain: string;
  name: string;
}
/**
 * A query passes when an allow rule matches it and no deny rule does.
 */
export interface QueryPolicy {
  allow: QueryRule[];
  deny: QueryRule[];
}
/**
 * Matches queries. Each field is a literal or exactly `*`.
 */
export interface QueryRule {
  rid: string;
  name: string;
}
/**
 * Which MCP servers may reach the channel. Deny wins. Without this policy a valid token is enough.
 */
export interface McpPolicy {
  allow: McpRule[];
  deny: McpRule[];
}
export interface McpRule {
  surface: 'channel' | 'mesh' | '*';
}
/**
 * An outside authorization server.
 */
export interface IssuerConfig {
  /**
   * Its issuer URL.
   */
  issuer: string;
  /**
   * Where its keys are, if its metadata does not say.
   */
  jwksUri?: string;
  /**
   * The `sub` claims to accept.
   */
  subjects?: string[];
}
/**
 * Requests a minute.
 */
export interface RateLimitsConfig {
  /**
   * Sign-in attempts a minute from one address.
   */
  signIn?: number;
  /**
   * Token requests a minute from one address.
   */
  token?: number;
  /**
   * Registrations of accounts and OAuth clients a minute from one address.
   */
  registration?: number;
  /**
   * Calls a minute under one grant, over MCP, `/c` and `/sky` together.
   */
  grant?: number;
}
/**
 * How passkeys see this engine.
 */
export interface WebauthnConfig {
  /**
   * The domain that passkeys belong to.
   */
  rpId?: string;
  /**
   * The origin of the sign-in page.
   */
  origin?: string;
  /**
   * The name that a passkey prompt shows.
   */
  rpName?: string;
}
export interface ModelConfig {
  /**
   * Whose API it speaks.
   */
  provider: 'anthropic' | 'openai' | 'xai' | 'ollama' | 'openai-compatible';
  /**
   * The provider's name for the model.
   */
  model: string;
  /**
   * The address of its API. Default: the provider's own; `openai-compatible` has none.
   */
  baseUrl?: string;
  /**
   * The environment variable that holds its key. Default: `ANTHROPIC_API_KEY`, `OPENAI_API_KEY` or `XAI_API_KEY`, by provider.
   */
  apiKeyEnv?: string;
  /**
   * Which API of `openai` is called. Default: `responses`, or `chat` with a `baseUrl`.
   */
  api?: 'responses' | 'chat';
  /**
   * The meshes that may use it: ids of root picos, `operator` for the first mesh, or `*` for all. Default: `["operator"]`.
   */
  meshes?: string[];
  /**
   * The tokens that each mesh may use in a day (UTC), input and output together. Default: 2,000,000.
   */
  dailyTokens?: number;
  /**
   * The most tokens in one reply. Default: 8,192.
   */
  maxOutputTokens?: number;
  /**
   * How long one reply may take. Default: 300,000.
   */
  timeoutMs?: number;
  /**
   * What a million tokens cost, as `{input, output}`. Transcripts then show their cost.
   */
  price?: {
    input: number;
    output: number;
  };
}
export interface SecretConfig {
  /**
   * The environment variable that holds its value.
   */
  env?: string;
  /**
   * The file that holds its value. It is read at each use.
   */
  file?: string;
  /**
   * Where it may be sent, such as `api.example.com`, `*.example.com` or `https://example.com:8443`.
   */
  hosts: string[];
  /**
   * The meshes that may use it: ids of root picos, `operator` for the first mesh, or `*` for all. Default: `["operator"]`.
   */
  meshes?: string[];
}
/**
 * MQTT: a broker of the engine's own, and outside brokers.
 */
export interface MqttConfig {
  /**
   * With a port the engine is an MQTT broker, on `host`. 0 picks a free one.
   */
  port?: number;
  /**
   * With this, the port speaks only TLS.
   */
  tls?: {
    /**
     * A file with the certificate and its chain, in PEM. With `mqtt.tls` the port speaks only TLS.
     */
    cert: string;
    /**
     * A file with the certificate's key, in PEM.
     */
    key: string;
  };
  /**
   * Outside brokers by name, which routes subscribe to and `mqtt:publish` sends to.
   */
  brokers?: {
    [k: string]: MqttBrokerConfig;
  };
}
export interface MqttBrokerConfig {
  /**
   * Its address, starting with `mqtt://`, `mqtts://`, `ws://` or `wss://`.
   */
  url: string;
  /**
   * The engine's user name there.
   */
  username?: string;
  /**
   * The environment variable that holds its password.
   */
  passwordEnv?: string;
  /**
   * Files for TLS, in PEM.
   */
  tls?: {
    /**
     * A file with the certificates to trust, in place of the system's.
     */
    ca?: string;
    /**
     * A file with the engine's own certificate.
     */
    cert?: string;
    /**
     * A file with its key.
     */
    key?: string;
  };
  /**
   * The name of the engine's session. Default: one that is made up once and kept in the store.
   */
  clientId?: string;
  /**
   * 5, or 4 for MQTT 3.1.1. Default: 5.
   */
  protocolVersion?: number;
  /**
   * How often a silent connection is tested. Default: 30.
   */
  keepaliveSeconds?: number;
  /**
   * The topics to subscribe to, and where their messages go.
   */
  routes?: MqttRouteConfig[];
  /**
   * A filter for the response topics to which the engine may answer. Default: `#`.
   */
  responseTopics?: string;
  /**
   * Where each message that is refused is published, with the reason.
   */
  errorTopic?: string;
  /**
   * The meshes that may publish to it: ids of root picos, `operator` for the first mesh, or `*` for all. Default: `["operator"]`.
   */
  meshes?: string[];
}
export interface MqttRouteConfig {
  /**
   * A topic filter. A wildcard with a name, as in `cold/+site/#rest`, becomes an attribute, and `{site}` stands for it in `pico`, `event` and `query`.
   */
  topic: string;
  /**
   * The channel's ECI, or with `pico` its tag.
   */
  channel: string;
  /**
   * The pico's path in the first mesh, such as `/Acme/{site}`.
   */
  pico?: string;
  /**
   * The event, such as `freezer:reading`. Default: the topic ends in `<domain>/<name>` or `query/<rid>/<name>`.
   */
  event?: string;
  /**
   * A query instead, such as `cold.freezer/status`.
   */
  query?: string;
}
export interface McpServerConfig {
  /**
   * Its address, for Streamable HTTP.
   */
  url?: string;
  /**
   * The environment variable that holds its bearer token.
   */
  apiKeyEnv?: string;
  /**
   * More headers for each request.
   */
  headers?: {
    [k: string]: string;
  };
  /**
   * The program to start, which speaks MCP on standard input and output.
   */
  command?: string;
  /**
   * Its arguments.
   */
  args?: string[];
  /**
   * Its environment variables. Of the engine's it gets only a few, such as `PATH` and `HOME`.
   */
  env?: {
    [k: string]: string;
  };
  /**
   * Names of the engine's variables that it gets too. Their values are masked in its answers.
   */
  passEnv?: string[];
  /**
   * The folder that it runs in.
   */
  cwd?: string;
  /**
   * The only tools that may be called. Default: all.
   */
  tools?: string[];
  /**
   * The meshes that may use it: ids of root picos, `operator` for the first mesh, or `*` for all. Default: `["operator"]`.
   */
  meshes?: string[];
  /**
   * How long one call may take. Default: 60,000.
   */
  timeoutMs?: number;
}
export interface ChatAgentConfig {
  /**
   * The program to start, which speaks the Agent Client Protocol.
   */
  command: string;
  /**
   * Its arguments.
   */
  args?: string[];
  /**
   * Environment variables that it gets beside the engine's.
   */
  env?: {
    [k: string]: string;
  };
}
/**
 * Every bound the engine keeps.
 */
export interface LimitsConfig {
  /**
   * Calls and loop turns in one transaction.
   */
  steps?: number;
  /**
   * Time spent computing in one transaction; waits do not count.
   */
  computeMs?: number;
  /**
   * Nesting of function calls.
   */
  callDepth?: number;
  /**
   * Characters in a string, or in the JSON form of a value that is sent, returned or encoded.
   */
  valueSize?: number;
  /**
   * Elements in one array or map. In a map made by `collect` or `decode`, a key counts as 8.
   */
  collectionSize?: number;
  /**
   * Nesting of arrays and maps, in KRL values and request bodies.
   */
  valueDepth?: number;
  /**
   * A transaction that keeps taking memory is stopped when the heap is this full.
   */
  heapPercent?: number;
  /**
   * Time for one regular expression match.
   */
  regexMs?: number;
  /**
   * One transaction from start to end, waits included.
   */
  transactionMs?: number;
  /**
   * Events raised in one transaction.
   */
  raisedEvents?: number;
  /**
   * Directives, sends, timers, channels and children made in one transaction.
   */
  effects?: number;
  /**
   * Characters one transaction may write, send or put in directives.
   */
  transactionSize?: number;
  /**
   * Characters in the JSON form of one entity variable.
   */
  entitySize?: number;
  /**
   * Events and queries waiting for one pico. Beyond it outside callers are refused, and picos that send to it are slowed.
   */
  mailboxLength?: number;
  /**
   * Memory, roughly in bytes, held by the attributes of all calls that wait for busy picos.
   */
  waitingSize?: number;
  /**
   * Queries between picos that wait on one another in a chain.
   */
  queryDepth?: number;
  /**
   * Queries between picos that one event or query leads to, directly or not.
   */
  queries?: number;
  /**
   * Timers of one ruleset on one pico.
   */
  timers?: number;
  /**
   * Outside calls in one transaction.
   */
  outsideCalls?: number;
  /**
   * Time for one outside call, redirects included.
   */
  outsideMs?: number;
  /**
   * The body of one outside answer, after decompression.
   */
  outsideBytes?: number;
  /**
   * Redirects that one outside call follows.
   */
  redirects?: number;
  /**
   * Tasks of one pico that wait for other hosts. Beyond it the pico is slowed, and at twice as many it is paused.
   */
  outboxLength?: number;
  /**
   * How long a task, such as a send to another engine, is retried.
   */
  deliveryMs?: number;
  /**
   * How long a channel remembers an `Idempotency-Key` and its answer.
   */
  idempotencyMs?: number;
  /**
   * Events of one channel that wait for approval (`@confirm`).
   */
  heldEvents?: number;
  /**
   * How long an event waits for approval, and how long its outcome is then kept.
   */
  heldMs?: number;
  /**
   * The source of one ruleset.
   */
  sourceBytes?: number;
  /**
   * One request body. Each array or map in it counts as at least 16 bytes.
   */
  bodyBytes?: number;
  /**
   * The body of one operation, which only the owner can send. It may hold an exported subtree.
   */
  archiveBytes?: number;
  /**
   * All request bodies that are being received at one time.
   */
  receivingBytes?: number;
  /**
   * Transactions kept in each pico's log.
   */
  logEntries?: number;
  /**
   * Characters kept of one log entry.
   */
  logEntrySize?: number;
  /**
   * The engine's log file. At this size it replaces `<logFile>.1` and a new one starts.
   */
  logFileBytes?: number;
  /**
   * Versions kept of each ruleset on each pico.
   */
  rulesetVersions?: number;
  /**
   * Snapshots kept for each mesh.
   */
  snapshots?: number;
  /**
   * Characters of stored data kept in memory.
   */
  cacheSize?: number;
  /**
   * Open MCP sessions and streams.
   */
  mcpSessions?: number;
  /**
   * An MCP session ends after this long without a request.
   */
  mcpIdleMs?: number;
  /**
   * Characters in one MCP result.
   */
  mcpResultSize?: number;
  /**
   * Open `/api/live` streams for each mesh.
   */
  liveStreams?: number;
  /**
   * Notices waiting for one `/api/live` reader. A slower reader is disconnected.
   */
  liveBufferBytes?: number;
  /**
   * How long an engine of a cluster may be out of touch with the database before its meshes go to others.
   */
  leaseMs?: number;
  /**
   * Connections to the embedded MQTT broker, and persistent sessions on one channel.
   */
  mqttClients?: number;
  /**
   * One MQTT message, in or out.
   */
  mqttPacketBytes?: number;
  /**
   * Messages that wait for one persistent MQTT session, after which the oldest is dropped; and retained topics on one channel.
   */
  mqttMessages?: number;
  /**
   * How long a persistent MQTT session is kept while its client is away.
   */
  mqttSessionMs?: number;
  /**
   * How long a stopping engine waits for requests in progress.
   */
  drainMs?: number;
}
