// What MQTT has done since the process started, for /metrics and the log.
import type { Logger } from '../engine/options.ts';
import { PicoError } from '../errors.ts';
import type { MqttStats } from '../http/context.ts';

/** The label of the engine's own broker. */
export const EMBEDDED = '(embedded)';

const LOGGED_EACH_SECOND = 10;

export function asRefusal(error: unknown, logger: Logger): PicoError {
  if (error instanceof PicoError) return error;
  logger.error({ err: error }, 'an MQTT message failed');
  return new PicoError('failed', 'internal_error', 'The engine met an internal error. Its log has the details.');
}

export class MqttCounters {
  private readonly brokers = new Map<string, MqttStats>();
  private logged = { second: 0, lines: 0 };

  constructor(private readonly logger: Logger) {}

  of(broker: string): MqttStats {
    const stats = this.brokers.get(broker) ?? { broker, connections: 0, taken: 0, refused: 0, sent: 0, dropped: 0 };
    this.brokers.set(broker, stats);
    return stats;
  }

  all(): MqttStats[] {
    return [...this.brokers.values()];
  }

  /** A faulty fleet must not fill the disk, so only some refusals are logged. */
  warn(fields: object, { code, message }: PicoError, what: string): void {
    const second = Math.floor(performance.now() / 1000);
    if (this.logged.second !== second) this.logged = { second, lines: 0 };
    if (++this.logged.lines <= LOGGED_EACH_SECOND) this.logger.warn({ ...fields, code, error: message }, what);
  }

  refuse(broker: string, fields: { topic: string; picoId?: string }, error: PicoError): void {
    this.of(broker).refused++;
    this.warn({ broker, ...fields, topic: fields.topic.slice(0, 200) }, error, 'refused an MQTT message');
  }
}
