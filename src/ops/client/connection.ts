// Finding the engine of a home, and talking to it as the holder of its internal token.
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { homePaths, type RunFile } from '../../config/home.ts';
import { foreignCode, type ErrorBody, messageOf, PicoError } from '../../errors.ts';
import { isJsonMap, type JsonMap } from '../../json.ts';

export interface Connection {
  url: string;
  token: string;
  /** Absent when the engine was found by `PICO_ENGINE_BASE_URL`. */
  pid?: number;
}

const PROBE_MS = 20_000;

export function errorBody(error: unknown): ErrorBody {
  return error instanceof PicoError ? error.toJSON() : { error: messageOf(error), code: 'unexpected_error' };
}

function readIfThere(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw new PicoError('forbidden', 'home_unreadable', `Cannot read ${path}: ${messageOf(error)}`);
  }
}

function readRunFile(home: string): RunFile | undefined {
  const text = readIfThere(homePaths(home).runFile);
  try {
    return JSON.parse(text ?? '') as RunFile;
  } catch {
    // Absent, or cut short by a crash: no engine either way.
    return undefined;
  }
}

export function isAlive(pid: number): boolean {
  try {
    // On Linux this is a process that has ended, threads and all, but that its parent has not yet reaped.
    return process.kill(pid, 0) && !/^State:\s+Z.*^Threads:\s+1$/ms.test(readIfThere(`/proc/${pid}/status`) ?? '');
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

/** Rejects with `engine_unreachable` when the request was never sent, and `engine_lost` when it may have been. */
export async function send(
  { url, token }: Connection,
  path: string,
  body?: object,
  timeoutMs = 0,
): Promise<IncomingMessage> {
  const { request } = await (url.startsWith('https:') ? import('node:https') : import('node:http'));
  return new Promise((resolve, reject) => {
    // The body waits for the engine's go-ahead, so an engine that dies before giving it has surely not run the call.
    const headers = {
      'x-pico-internal': token,
      ...(body && { 'content-type': 'application/json', expect: '100-continue' }),
    };
    let sent = false;
    // A connection of its own for each request, so that none is left over from before a restart.
    const outgoing = request(
      url + path,
      { method: body ? 'POST' : 'GET', headers, agent: false, timeout: timeoutMs },
      resolve,
    );
    outgoing.on('timeout', () => {
      reject(
        new PicoError('unavailable', 'engine_silent', `The engine at ${url} takes connections but does not answer.`),
      );
      outgoing.destroy();
    });
    outgoing.on('error', ({ message }) => {
      reject(
        sent
          ? lost(url)
          : new PicoError('unavailable', 'engine_unreachable', `Nothing answers at ${url} (${message}).`),
      );
    });
    outgoing.once('continue', () => {
      sent = true;
      outgoing.end(JSON.stringify(body));
    });
    // An answer that comes in place of the go-ahead would otherwise leave the connection open.
    outgoing.once('response', (response) => response.once('end', () => outgoing.destroy()));
    if (!body) outgoing.end();
  });
}

const lost = (url: string) =>
  new PicoError(
    'unavailable',
    'engine_lost',
    `The engine at ${url} went away before it answered. The call may or may not have taken effect.`,
  );

/** The body of a success, or the engine's error as a `PicoError`. */
export async function readAnswer({ url }: Connection, response: IncomingMessage): Promise<JsonMap> {
  const body = await json(response).catch((error: unknown) => {
    if (!(error instanceof SyntaxError)) throw lost(url);
  });
  if (isJsonMap(body) && response.statusCode === 200) return body;
  if (!isJsonMap(body) || typeof body.code !== 'string')
    throw new PicoError(
      'unavailable',
      'not_an_engine',
      `What answers at ${url} (status ${response.statusCode}) is not a picomesh engine.`,
    );
  const { error, code, ...details } = body as ErrorBody;
  throw new PicoError(response.statusCode === 401 ? 'unauthenticated' : 'failed', foreignCode(code), error, details);
}

export async function post(connection: Connection, name: string, input: object, timeoutMs?: number): Promise<JsonMap> {
  return readAnswer(connection, await send(connection, `/api/ops/${name}`, input, timeoutMs));
}

/** `foreign` is any server that does not know this home's token. */
async function probe(connection: Connection): Promise<'ours' | 'foreign' | 'absent'> {
  try {
    return (await post(connection, 'engine_status', {}, PROBE_MS)).version ? 'ours' : 'foreign';
  } catch (error) {
    if (!(error instanceof PicoError) || error.code === 'engine_silent') throw error;
    if (error.kind === 'unauthenticated' || error.code === 'not_an_engine') return 'foreign';
    return error.code === 'no_root' || error.code === 'database_unavailable' ? 'ours' : 'absent';
  }
}

/** The engine that runs on this home, proved by its answer to the home's token. A killed engine's files prove nothing. */
export async function findEngine(home: string, baseUrl?: string): Promise<Connection | undefined> {
  const running = readRunFile(home);
  const token = readIfThere(homePaths(home).internalToken)?.trim() ?? '';
  if (running && isAlive(running.pid)) {
    const connection = { url: running.localUrl, token, pid: running.pid };
    if ((await probe(connection)) === 'ours') return connection;
  }
  if (!baseUrl) return undefined;
  const connection = { url: baseUrl.replace(/\/+$/, ''), token };
  const found = await probe(connection);
  if (found !== 'foreign') return found === 'ours' ? connection : undefined;
  const message = `PICO_ENGINE_BASE_URL names ${baseUrl}, but what answers there is not the engine of the home ${home}. Give that engine's home with --home.`;
  throw new PicoError('unauthenticated', 'other_engine', message);
}
