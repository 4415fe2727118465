// This engine against Durable Objects on SQLite, in Cloudflare's `workerd`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { newHome } from './engines.ts';
import type { Rounds } from './load.ts';
import { ADD, CRUNCH, compare, QUERY, type Work } from './speed.ts';

const WORK: Work[] = [
  { ...ADD, connections: 32 },
  { ...ADD, name: 'The same over 200 actors', connections: 32, picos: 200 },
  { ...ADD, name: 'The same on one actor', connections: 1 },
  { ...QUERY, connections: 32 },
  { name: 'Append to a log of 10,000 or more', path: 'event-wait/bench/append', first: 'fill_log', connections: 8 },
  { ...CRUNCH, connections: 1 },
];

/** The benchmark's ruleset as one would write it for Durable Objects. A path is `/<actor>/<method>`. */
const WORKER = `
import { DurableObject } from 'cloudflare:workers';

export class Actor extends DurableObject {
  add() { this.ctx.storage.kv.put('total', (this.total() ?? 0) + 1); }
  total() { return this.ctx.storage.kv.get('total'); }
  append({ n }) { this.ctx.storage.sql.exec('INSERT INTO log VALUES (?, ?, ?)', n, new Date().toISOString(), 'all is well'); }
  fill_log() {
    this.ctx.storage.sql.exec('CREATE TABLE log (n INTEGER, time TEXT, note TEXT)');
    for (let n = 1; n <= 10000; n++) this.append({ n });
  }
  crunch() {
    const numbers = [];
    for (let n = 1; n <= 20000; n++) numbers.push(n);
    return numbers.map((n) => ({ n, square: n * n })).filter(({ n }) => n % 2 === 0).reduce((sum, { square }) => sum + square, 0);
  }
  async fetch(request) {
    const method = request.url.slice(request.url.lastIndexOf('/') + 1);
    return Response.json(this[method](await request.json()) ?? {});
  }
}

export default {
  fetch: (request, { actors }) => actors.get(actors.idFromName(request.url.split('/')[3])).fetch(request),
};`;

/** It listens on loopback, and may connect to nothing. */
const CONFIG = `
using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [
    (name = "main", worker = (
      modules = [(name = "worker.js", esModule = embed "worker.js")],
      compatibilityDate = "2025-09-01",
      durableObjectNamespaces = [(className = "Actor", uniqueKey = "actors", enableSql = true)],
      durableObjectStorage = (localDisk = "disk"),
      bindings = [(name = "actors", durableObjectNamespace = "Actor")],
    )),
    (name = "disk", disk = (path = "data", writable = true)),
    (name = "internet", network = (allow = [])),
  ],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
);`;

async function startWorkerd(program: string) {
  const cwd = newHome();
  mkdirSync(join(cwd, 'data'));
  writeFileSync(join(cwd, 'worker.js'), WORKER);
  writeFileSync(join(cwd, 'config.capnp'), CONFIG);
  const child = spawn(program.includes('/') ? resolve(program) : program, ['serve', 'config.capnp', '--control-fd=3'], {
    cwd,
    stdio: ['ignore', 'inherit', 'inherit', 'pipe'],
  });
  await once(child, 'spawn');
  process.on('exit', () => child.kill('SIGKILL'));
  for await (const line of createInterface(child.stdio[3] as Readable)) {
    const { event, port } = JSON.parse(line);
    if (event === 'listen') return { url: `http://127.0.0.1:${port}`, child };
  }
  throw new Error(`${program} did not start. Give the path of the program in Cloudflare's \`workerd\` package.`);
}

export async function workerd(program: string, rounds: Rounds, only = ''): Promise<void> {
  const { url, child } = await startWorkerd(program);
  let actors = 0;
  async function side({ path, connections, first, picos = 1 }: Work) {
    const own = Array.from({ length: picos }, () => `${url}/actor${actors++}`);
    if (first) for (const actor of own) await (await fetch(`${actor}/${first}`, { method: 'POST', body: '{}' })).json();
    const method = path.split('/').at(-1);
    return { url: own.map((actor) => `${actor}/${method}`), body: (n: number) => ({ n }), connections, pid: child.pid };
  }
  const works = WORK.filter(({ name }) => name.includes(only));
  await compare(works, rounds, { name: 'workerd', side });
  child.kill('SIGKILL');
}
