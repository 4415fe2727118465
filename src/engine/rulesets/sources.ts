/** Ruleset URLs, and reading source from them. */
import { readFile, realpath, stat } from 'node:fs/promises';
import { dirname, isAbsolute, relative, resolve, sep } from 'node:path';
import { unescape } from 'node:querystring';
import { fileURLToPath } from 'node:url';
import type { Limits } from '../../config/limits.ts';
import { bundledSources } from '../../bundled-modules.ts';
import { PicoError } from '../../errors.ts';
import type { Work } from '../../krl/runtime/types.ts';
import { decodeSource } from '../../krl/syntax/decode.ts';
import { Table, WritableTable } from '../../store/table.ts';
import type { Login } from '../background/secrets.ts';
import type { KrlNetwork } from '../net/krl-network.ts';
import type { OutsideRequest, OutsideResponse } from '../options.ts';
import { awaitFetch, beginOutsideCall } from '../run/outside.ts';
import type { Runtime } from '../run/runtime.ts';
import type { Turn } from '../run/turn.ts';
import { wait } from '../scheduling/actor.ts';
import { keys } from '../state/keys.ts';
import { isOperatorMesh } from '../state/picos.ts';
import { isFetchable } from '../state/urls.ts';

const badUrl = (message: string): PicoError => new PicoError('invalid', 'bad_url', message);

/** One spelling for each ruleset URL, as pico-engine makes it. This engine's own copy of a bundled ruleset is that ruleset. */
export function normalizeUrl(network: KrlNetwork, given: string): string {
  const text = given.trim();
  if (/^(bundled|inline):/.test(text)) return text;
  if (/^(\.{0,2}\/(?!\/)|[A-Za-z]:\\)/.test(text))
    throw badUrl(`${text} is a path. Give a URL, such as file:///home/me/app.krl.`);
  const absolute = /^([a-z][a-z0-9+.-]*:\/\/|file:)/i.test(text) ? text : `http://${text.replace(/^\/\//, '')}`;
  if (!URL.canParse(absolute))
    throw badUrl(`${JSON.stringify(text.slice(0, 200))} is not a URL. Give a file:, http: or https: URL.`);
  const url = new URL(absolute);
  if (!/^(file|https?):$/.test(url.protocol))
    throw badUrl(`Rulesets come from file:, http: or https: URLs, not ${url.protocol}`);
  if (url.protocol !== 'file:') {
    url.username = url.password = '';
    url.hostname = url.hostname.replace(/^www\.(?=[^.]+\.[^.]+$)/, '');
  }
  for (const name of new Set(url.searchParams.keys())) if (/^utm_/i.test(name)) url.searchParams.delete(name);
  url.searchParams.sort();
  url.pathname = url.pathname.replace(/\/+$/, '');
  const href = url.href.replace(/\/$/, '');
  const rid = /^\/krl\/(.+)\.krl$/.exec(network.ownPath(href) ?? '')?.[1];
  return rid !== undefined && bundledSources().has(rid) ? `bundled:${rid}` : href;
}

/** The user name and password in a URL, for the folder of its normalised form. */
export function loginIn(given: string, url: string): Login | undefined {
  const [, user] = /^\s*https?:\/\/([^/?#]+)@/i.exec(given) ?? [];
  if (user === undefined || !/^https?:/.test(url)) return undefined;
  return { folder: new URL('.', url).href, value: unescape(user.includes(':') ? user : `${user}:`) };
}

/** Has the transaction fetch with the password in the URL, if there is one, and keep it as a secret when it commits. */
export function useLogin({ txn, commit, runtime, pico, mode }: Turn, given: string, url: string): void {
  const login = loginIn(given, url);
  if (!login) return;
  txn.login = login;
  if (!mode.commits) return;
  const write = runtime.secrets.loginWrite(pico.meshId, login);
  commit.atApply(() => write(commit));
}

export function checkSourceSize({ sourceBytes }: Limits, bytes: number): void {
  if (bytes <= sourceBytes) return;
  const message = `The source has ${bytes} bytes, and limits.sourceBytes is ${sourceBytes}. Split it into modules, or raise the limit.`;
  throw new PicoError('tooLarge', 'source_too_large', message, { limit: 'limits.sourceBytes' });
}

/** Reads a `file:` or `http(s):` URL for a transaction. */
export function* readSource(turn: Turn, url: string): Work<string> {
  const { txn } = turn;
  const { store, limits, settings, network, secrets } = turn.runtime;
  if (!url.startsWith('file:')) {
    const canned = yield* beginOutsideCall(turn, 'ctx:install', { url }, url);
    if (canned) return typeof canned.result === 'string' ? canned.result : '';
    const login = txn.login && url.startsWith(txn.login.folder) ? txn.login : secrets.loginAt(turn.pico.meshId, url);
    return sourceIn(url, yield* awaitFetch(turn, requestFor(url, login), { isSource: true }));
  }
  // The files are the operator's. Other accounts get only what the config offers everyone.
  const isOperator = isOperatorMesh(settings, store, turn.pico.meshId);
  const isOwnersChoice = isOperator && turn.origin.kind === 'owner' && namesUrl(network, txn.spec.attrs?.url, url);
  const stored = isOperator ? new Table(store, keys.trustedFolders).names() : [];
  const trusted = [...stored, ...(txn.trustedFolders ?? [])];
  const allowed = isOwnersChoice ? undefined : [...settings.rulesetRoots, ...trusted];
  const { path, source } = yield* wait(readFileSource(limits, url, allowed));
  if (isOwnersChoice && !trusted.includes(dirname(path))) trustFolder(turn, dirname(path));
  return source;
}

/** The operator has read the file and gives its source, as a manifest does. Its rules may then install its siblings. */
export function* trustFolderOf(turn: Turn, url: string): Work<void> {
  const { store, settings, network } = turn.runtime;
  const isOwnersChoice = turn.origin.kind === 'owner' && namesUrl(network, turn.txn.spec.attrs?.url, url);
  if (!isOwnersChoice || !isOperatorMesh(settings, store, turn.pico.meshId)) return;
  const isTrusted = (folder: string) => new Table(store, keys.trustedFolders).get(folder) !== undefined;
  const named = url.startsWith('file:///') && !/%2f/i.test(url) ? fileURLToPath(url) : undefined;
  if (named === undefined || isTrusted(dirname(named))) return;
  const path = yield* wait(realpath(named).catch(() => undefined));
  if (path !== undefined && !isTrusted(dirname(path))) trustFolder(turn, dirname(path));
}

/** All picos share the list, so it is changed only at the moment of the commit. */
function trustFolder({ txn, commit }: Turn, folder: string): void {
  (txn.trustedFolders ??= []).push(folder);
  commit.atApply(() => new WritableTable(commit, keys.trustedFolders).set(folder, 1));
}

/** Reads a URL outside any transaction, as an install by that mesh's owner would; without a mesh, as the operator's. */
export async function fetchSource(
  { store, settings, limits, network }: Pick<Runtime, 'store' | 'settings' | 'limits' | 'network'>,
  url: string,
  meshId: string | undefined,
  login: Login | undefined,
): Promise<string> {
  if (url.startsWith('file:')) {
    const isOperator = meshId === undefined || isOperatorMesh(settings, store, meshId);
    return (await readFileSource(limits, url, isOperator ? undefined : settings.rulesetRoots)).source;
  }
  if (isFetchable(url))
    return sourceIn(
      url,
      await network.fetch(requestFor(url, login), { meshId: undefined, maxBytes: limits.sourceBytes }),
    );
  const source = bundledSources().get(url.replace(/^bundled:/, ''));
  if (source === undefined) throw badUrl(`There is no source to fetch at ${url}.`);
  return source;
}

function namesUrl(network: KrlNetwork, given: unknown, url: string): boolean {
  return typeof given === 'string' && given.trim().startsWith('file:') && normalizeUrl(network, given) === url;
}

function requestFor(url: string, login: Login | undefined): OutsideRequest {
  const headers: Record<string, string> = login
    ? { authorization: `Basic ${Buffer.from(login.value).toString('base64')}` }
    : {};
  return { method: 'GET', url, headers, followRedirects: true };
}

function sourceIn(url: string, { status, statusText, body }: OutsideResponse): string {
  if (status >= 200 && status < 300) return decodeSource(body);
  const advice =
    status === 401
      ? 'Give a user name and password that it accepts, as in https://me:password@host/app.krl.'
      : 'Check the URL.';
  throw new PicoError('invalid', 'fetch_failed', `${url} answered ${status} ${statusText}. ${advice}`);
}

/** With `allowed`, the file must lie under one of those folders once links are resolved. */
async function readFileSource(
  limits: Limits,
  url: string,
  allowed: readonly string[] | undefined,
): Promise<{ path: string; source: string }> {
  try {
    const named = fileURLToPath(url);
    const path = await realpath(named).catch(() => named);
    const roots = await Promise.all(allowed?.map((root) => realpath(root).catch(() => resolve(root))) ?? []);
    if (allowed && !roots.some((root) => isUnder(root, path))) {
      const message = `${url} is outside the folders that KRL may install from. Add its folder to rulesetRoots in the config, or install it as the owner.`;
      throw new PicoError('forbidden', 'file_not_allowed', message);
    }
    const stats = await stat(path);
    if (!stats.isFile()) throw badUrl(`${url} is not a file. Name one .krl file.`);
    checkSourceSize(limits, stats.size);
    const source = decodeSource(await readFile(path));
    // A syntax error would quote the file, and a project's folder holds secrets as well as rulesets.
    if (allowed && !/^\s*$|\bruleset\s+[\w$.-]+\s*[{/]/.test(source)) {
      const what = /^\s*</.test(source) ? 'a web page, not a ruleset' : 'no ruleset';
      throw new PicoError('invalid', 'not_a_ruleset', `${url} holds ${what}. KRL starts with \`ruleset <id> {\`.`);
    }
    return { path, source };
  } catch (error) {
    if (error instanceof PicoError) throw error;
    const { code } = error as NodeJS.ErrnoException;
    const cause =
      code === 'ENOENT'
        ? 'there is no such file'
        : code === 'EACCES'
          ? 'the engine may not read it'
          : 'it names no readable local file';
    throw new PicoError(
      'invalid',
      'fetch_failed',
      `Cannot read ${url}: ${cause}. Check the path on the engine's machine.`,
    );
  }
}

function isUnder(root: string, path: string): boolean {
  const inner = relative(root, path);
  return inner !== '..' && !inner.startsWith(`..${sep}`) && !isAbsolute(inner);
}
