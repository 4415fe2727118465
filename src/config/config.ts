import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { isLoopbackHost } from './addresses.ts';
import { checkOptions, invalidConfig } from './check.ts';
import type { ConfigFile, RateLimitsConfig, WebauthnConfig } from './config.generated.ts';
import { homePaths } from './home.ts';
import { DEFAULT_LIMITS, type Limits } from './limits.ts';

/** The keys of the config file. */
export type ConfigOptions = ConfigFile;

type Optional = 'store' | 'clusterUrl' | 'baseUrl' | 'pagesUrl' | 'defaultRootPolicyCeiling';
type Folded = '$schema' | 'rpID' | 'origin' | 'rpName' | 'show_tryit_menu';

/** Checked options with defaults filled in, absolute paths, and URLs that end without a slash. */
export interface Config extends Required<Omit<ConfigFile, Optional | Folded>>, Pick<ConfigFile, Optional> {
  /** Tells `startEngine` to look at no file and no environment variable. */
  resolved: true;
  limits: Limits;
  rateLimits: Required<RateLimitsConfig>;
}

/** The config of an engine that listens, when all that depends on its port is known. */
export interface RunningConfig extends Config {
  baseUrl: string;
  /** Where the process itself listens. */
  localUrl: string;
  webauthn: Required<WebauthnConfig>;
}

export const DEFAULTS: Omit<Config, 'resolved' | 'logFile'> = {
  home: '~/.pico-engine',
  port: 3000,
  host: '127.0.0.1',
  autoCreateRoot: true,
  allowSelfSignup: false,
  allowLocalhostChannelBypass: false,
  wildcardSkyRequireBearer: false,
  legacyErrorStatus: false,
  globalEventDeny: [],
  globalQueryDeny: [],
  rulesetRoots: [],
  blockedRanges: [],
  allowedHosts: [],
  allowedOrigins: [],
  trustedProxies: [],
  trustedIssuers: [],
  rateLimits: { signIn: 60, token: 120, registration: 60, grant: 600_000 },
  webauthn: {},
  logToStdout: false,
  logLevel: 'info',
  logMirror: true,
  models: {},
  secrets: {},
  mqtt: {},
  mcpServers: {},
  chatAgents: {},
  limits: DEFAULT_LIMITS,
};

export function expandPath(path: string): string {
  return resolve(/^~($|[/\\])/.test(path) ? join(homedir(), path.slice(1)) : path);
}

const given = <T extends object>(values: T | undefined): T =>
  Object.fromEntries(Object.entries(values ?? {}).filter(([, value]) => value !== undefined)) as T;

/** Lays checked options over those of lower precedence. */
export function overlay(lower: ConfigFile, upper: ConfigFile): ConfigFile {
  const { $schema: _schema, show_tryit_menu: _menu, rpID: rpId, origin, rpName, logFile, ...rest } = given(upper);
  const toStdout = logFile === 'stdout' || logFile === '-';
  return {
    ...lower,
    ...(logFile !== undefined && !toStdout && { logFile, logToStdout: false }),
    ...rest,
    ...(toStdout && { logToStdout: true }),
    webauthn: { ...lower.webauthn, ...given(rest.webauthn), ...given({ rpId, origin, rpName }) },
    rateLimits: { ...lower.rateLimits, ...given(rest.rateLimits) },
    limits: { ...lower.limits, ...given(rest.limits) },
  };
}

/** Fills in the defaults. It reads no file and no environment variable. */
export function resolveConfig(options: ConfigOptions = {}): Config {
  const config = overlay(DEFAULTS, checkOptions(options, 'Options')) as Omit<Config, 'resolved'>;
  const home = expandPath(config.home);
  const baseUrl = config.baseUrl?.trim().replace(/\/+$/, '');
  const pages = config.pagesUrl === undefined ? undefined : new URL(config.pagesUrl);
  const ownUrls = [baseUrl ?? defaultBaseUrl(config.host, config.port), config.webauthn.origin];
  // Cookies ignore ports, so only another host name keeps a page away from the owner's session.
  if (pages && ownUrls.some((own) => own !== undefined && new URL(own).hostname === pages.hostname)) {
    throw invalidConfig(`"pagesUrl" needs a host name of its own, and ${pages.hostname} is the engine's.`);
  }
  return {
    ...config,
    resolved: true,
    home,
    baseUrl,
    pagesUrl: pages?.origin,
    logFile: expandPath(config.logFile ?? homePaths(home).log),
    rulesetRoots: config.rulesetRoots.map(expandPath),
    secrets: Object.fromEntries(
      Object.entries(config.secrets).map(([name, each]) => [
        name,
        { ...each, file: each.file && expandPath(each.file) },
      ]),
    ),
    allowedHosts: config.allowedHosts.map((name) => name.toLowerCase()),
    allowedOrigins: config.allowedOrigins.map((origin) => new URL(origin).origin),
  };
}

/** How this machine reaches an engine that listens on `host`. */
export function localUrlOf(host: string, port: number): string {
  const address = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
  return `http://${isIPv6(address) ? `[${address}]` : address}:${port}`;
}

/** `localhost` where that fits, because browsers refuse passkeys on an IP address. */
export function defaultBaseUrl(host: string, port: number): string {
  return localUrlOf(host, port).replace(/\/\/(127\.0\.0\.1|\[::1\]):/, '//localhost:');
}

/** True for a URL that only spells out "this machine, at `port`". */
export function isLocalUrlAt(url: string | undefined, port: number): boolean {
  return url !== undefined && isLoopbackHost(new URL(url).hostname) && new URL(url).port === String(port);
}

export function runningConfig(config: Config, address: string, port: number): RunningConfig {
  const baseUrl = config.baseUrl ?? defaultBaseUrl(config.host, port);
  const base = new URL(baseUrl);
  const { rpId = base.hostname, origin = baseUrl, rpName = `Pico Engine (${base.host})` } = config.webauthn;
  const webauthn = { rpId, origin: new URL(origin).origin, rpName };
  return { ...config, port, baseUrl, localUrl: localUrlOf(address, port), webauthn };
}
