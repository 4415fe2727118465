// A freezer to talk to, MQTT clients, and Debian's mosquitto on loopback.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { connect, type IClientOptions, type IConnackPacket } from 'mqtt';
import { vi } from 'vitest';
import type { Logger } from '../../src/engine/options.ts';
import { cleanUpLater, tempFolder } from '../support/cleanup.ts';
import type { TestEngine } from '../support/engine.ts';
import { freePort } from '../support/postgres.ts';
import { findProgram } from '../support/programs.ts';

export const MOSQUITTO = ['mosquitto', 'mosquitto_pub', 'mosquitto_sub', 'mosquitto_rr'];

export const FREEZER = `ruleset freezer {
  meta { shares readings, latest, last, heard }
  global {
    /** @returns Array */
    readings = function() { ent:readings.defaultsTo([]) }
    /** @watch */
    latest = function() { readings().reverse().head() }
    /**
     * @param count Number "how many"
     * @watch
     */
    last = function(count = 1) { readings().reverse().filter(function(_, i) { i < count }) }
    heard = function() { ent:heard.defaultsTo([]) }
  }
  /**
   * @attr celsius Number "the temperature"
   * @attr sensor String optional "which one"
   */
  rule record {
    select when freezer reading
    send_directive("stored", {"celsius": event:attrs{"celsius"}, "sensor": event:attrs{"sensor"}})
    always { ent:readings := ent:readings.defaultsTo([]).append(event:attrs{"celsius"}) }
  }
  rule note {
    select when test note
    always { ent:heard := heard().append(event:attrs.delete("_headers")) }
  }
  rule fail {
    select when test fail
    always { ent:heard := heard().append(heard(){"a"}()) }
  }
  rule say {
    select when test say
    mqtt:publish(event:attrs{"topic"}, event:attrs{"payload"}, broker = event:attrs{"broker"},
      channel = event:attrs{"channel"}, retain = event:attrs{"retain"}, qos = event:attrs{"qos"})
  }
}`;

/** A channel that takes readings, checks them, and permits nothing else. */
export const SENSOR = {
  tags: ['sensor'],
  strict: true,
  eventPolicy: { allow: [{ domain: 'freezer', name: 'reading' }], deny: [] },
  queryPolicy: { allow: [], deny: [] },
};

export const until = <T>(check: () => T | Promise<T>): Promise<T> =>
  vi.waitFor(check, { timeout: 50_000, interval: 20 });

export function keptLog() {
  const lines: Record<string, any>[] = [];
  const keep = (fields: object, message: string) => void lines.push({ ...fields, message });
  const logger: Logger = { debug() {}, info: keep, warn: keep, error: keep };
  return { logger, lines, said: (message: string) => lines.filter((line) => line.message === message) };
}

/** A client that keeps what it hears as `topic payload`, and does not reconnect unless asked to. */
export async function client(url: string, options: IClientOptions = {}) {
  const heard: string[] = [];
  const mqtt = connect(url, { reconnectPeriod: 0, ...options });
  mqtt.on('error', () => {}).on('message', (topic, payload) => heard.push(`${topic} ${payload.toString()}`));
  const closed = new Promise<void>((resolve) => mqtt.once('close', resolve));
  cleanUpLater(() => void mqtt.end(true));
  const connack = await new Promise<IConnackPacket>((resolve, reject) =>
    mqtt.once('connect', resolve).once('error', reject),
  );
  /** Gives whether it was acknowledged before the connection closed. */
  const send = (topic: string, payload: unknown, qos: 1 | 2 = 1): Promise<boolean> => {
    const body = typeof payload === 'string' || Buffer.isBuffer(payload) ? payload : JSON.stringify(payload);
    return Promise.race([mqtt.publishAsync(topic, body, { qos }).then(() => true), closed.then(() => false)]);
  };
  return { mqtt, heard, closed, send, connack };
}

export const device = (engine: TestEngine, username: string, options: IClientOptions = {}) =>
  client(engine.running.mqttUrl!, { username, ...options });

/** Runs one of mosquitto's clients against a port on loopback. */
export function run(program: string, port: number | string, ...args: string[]) {
  return new Promise<{ code: number; output: string }>((resolve) => {
    const all = ['-h', '127.0.0.1', '-p', String(port), ...args];
    const child = execFile(findProgram(program)!, all, (_, out, err) =>
      resolve({ code: child.exitCode ?? -1, output: (out + err).trim() }),
    );
    cleanUpLater(() => void child.kill());
  });
}

/** It keeps its sessions on disk, and saves them when it stops. */
export async function startMosquitto(...settings: string[]) {
  const [folder, port] = [tempFolder(), await freePort()];
  const config = join(folder, 'mosquitto.conf');
  const lines = [
    `listener ${port} 127.0.0.1`,
    'allow_anonymous true',
    `user ${userInfo().username}`,
    'log_dest stderr',
  ];
  const saving = ['persistence true', `persistence_location ${folder}/`, 'max_queued_messages 100000'];
  writeFileSync(config, [...lines, ...saving, 'set_tcp_nodelay true', ...settings, ''].join('\n'));
  let running: { kill(signal: NodeJS.Signals): void; exited: Promise<unknown> } | undefined;
  let log = '';

  async function start(): Promise<void> {
    const child = spawn(findProgram('mosquitto')!, ['-c', config], { stdio: ['ignore', 'ignore', 'pipe'] });
    running = { kill: (signal) => child.kill(signal), exited: once(child, 'exit') };
    log = '';
    await new Promise<void>((resolve, reject) => {
      child.stderr.on('data', (chunk) => (log += chunk).includes(' running') && resolve());
      child.once('exit', () => reject(new Error(`mosquitto did not start:\n${log}`)));
    });
  }
  async function stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    running?.kill(signal);
    await running?.exited;
  }
  cleanUpLater(() => stop('SIGKILL'));
  await start();
  return { port, url: `mqtt://127.0.0.1:${port}`, start, stop, log: () => log };
}
