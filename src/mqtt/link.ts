// A connection to an outside broker that is made again whenever it is lost.
import { setTimeout as pause } from 'node:timers/promises';
import { connect, type IClientOptions, type IClientPublishOptions, type MqttClient } from 'mqtt';
import type { Logger } from '../engine/options.ts';
import { messageOf, PicoError } from '../errors.ts';
import type { MqttStats } from '../http/context.ts';

const FIRST_RETRY_MS = 100;
const MAX_RETRY_MS = 5_000;
const CONNECT_MS = 10_000;
const GOODBYE_MS = 1_000;

/** Reason codes of MQTT 5 after which the same message may be taken later: an unspecified error, and a quota. */
const PASSING = [0x80, 0x97];

export interface LinkOptions {
  name: string;
  url: string;
  client: IClientOptions;
  logger: Logger;
  stats: MqttStats;
  /** Called for each new client, before it has connected. */
  prepare(client: MqttClient): void;
}

/** Each connection has a client of its own. The library would otherwise send again what the tasks also send again. */
export class Link {
  /** Resolves when the first attempt to connect has ended, either way. */
  readonly tried: Promise<void>;
  private client: MqttClient | undefined;
  private problem = 'it has not answered yet';
  private readonly unanswered = new Set<() => void>();
  private readonly stopped = new AbortController();
  private readonly running: Promise<void>;

  constructor(private readonly options: LinkOptions) {
    let onTried!: () => void;
    this.tried = new Promise((resolve) => (onTried = resolve));
    this.running = this.run(onTried);
  }

  private async run(onTried: () => void): Promise<void> {
    const { name: broker, logger } = this.options;
    const { signal } = this.stopped;
    for (let [delayMs, logged] = [FIRST_RETRY_MS, '']; !signal.aborted; delayMs = Math.min(2 * delayMs, MAX_RETRY_MS)) {
      const startedAt = performance.now();
      const wasConnected = await this.connectOnce(onTried).catch((error) => void (this.problem = messageOf(error)));
      onTried();
      if (signal.aborted) return;
      const isNews = wasConnected || this.problem !== logged;
      if (isNews) logger.warn({ broker, error: (logged = this.problem) }, 'an MQTT broker is out of reach');
      if (wasConnected && performance.now() - startedAt > delayMs) delayMs = FIRST_RETRY_MS;
      await pause(delayMs, undefined, { signal }).catch(() => {});
    }
  }

  /** Resolves when the connection has ended, with whether the broker ever accepted it. */
  private async connectOnce(onConnected: () => void): Promise<boolean> {
    const { name: broker, url, logger, stats } = this.options;
    const settings = { ...this.options.client, reconnectPeriod: 0, resubscribe: false, connectTimeout: CONNECT_MS };
    const client = (this.client = connect(url, settings));
    let [wasConnected, problem] = [false, 'it closed the connection'];
    this.options.prepare(client);
    client.on('error', (error) => (problem = error.message || String((error as { code?: unknown }).code)));
    client.once('connect', () => {
      wasConnected = true;
      stats.connections++;
      logger.info({ broker }, 'connected to an MQTT broker');
      onConnected();
    });
    await new Promise<void>((resolve) => client.once('close', resolve));
    this.problem = problem;
    if (wasConnected) stats.connections--;
    for (const giveUp of this.unanswered) giveUp();
    client.end(true);
    return wasConnected;
  }

  /** Resolves when the broker has the message. An error of the kind `unavailable` says that it may be tried again. */
  publish(topic: string, payload: string, options: IClientPublishOptions): Promise<void> {
    const { client, unanswered } = this;
    const { name, stats } = this.options;
    const away = () =>
      new PicoError('unavailable', 'delivery_failed', `The broker ${name} is out of reach: ${this.problem}.`);
    if (!client?.connected) return Promise.reject(away());
    return new Promise((resolve, reject) => {
      const giveUp = () => unanswered.delete(giveUp) && reject(away());
      unanswered.add(giveUp);
      client.publish(topic, payload, options, (error) => {
        const reason = (error as { code?: unknown } | null | undefined)?.code;
        if (error && typeof reason !== 'number') return giveUp();
        unanswered.delete(giveUp);
        if (!error) {
          stats.sent++;
          return resolve();
        }
        const kind = PASSING.includes(reason as number) ? 'unavailable' : 'forbidden';
        reject(new PicoError(kind, 'mqtt_refused', `The broker ${name} refused the message. ${error.message}.`));
      });
    });
  }

  async close(): Promise<void> {
    const { client } = this;
    this.stopped.abort();
    client?.end(!client.connected);
    const cutOff = setTimeout(() => client?.stream.destroy(), GOODBYE_MS);
    await this.running;
    clearTimeout(cutOff);
  }
}
