// An engine on PostgreSQL. When its lease lapses it drops all that it knew, answers 503, and joins again.
import { randomBytes } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { Database, databaseUnavailable } from '../cluster/postgres/database.ts';
import { explained, migrateSchema } from '../cluster/postgres/schema.ts';
import type { RunningConfig } from '../config/index.ts';
import { localUrlOf } from '../config/config.ts';
import { PicoError } from '../errors.ts';
import { sendError } from '../http/respond.ts';
import { type Identity, Membership } from './membership.ts';
import type { Process, Serving } from './serving.ts';
import type { Undo } from './undo.ts';

const REJOIN_MS = 250;
const FIRST_CONTACT_MS = 15_000;

export interface Joining {
  url: string;
  /** The config's own `baseUrl`, not the default. */
  givenBaseUrl: string | undefined;
  /** A port of this process alone, where several share the config's. */
  ownPort?: number;
}

/** An engine that listens on every address is reached at the one from which it reaches the database. */
function clusterUrlOf(config: RunningConfig, towardsDatabase: string | undefined, ownPort: number | undefined): string {
  const isEverywhere = config.host === '0.0.0.0' || config.host === '::';
  const listening = isEverywhere && towardsDatabase ? localUrlOf(towardsDatabase, config.port) : config.localUrl;
  const url = new URL(config.clusterUrl ?? listening);
  return ownPort === undefined ? url.origin : `http://${url.hostname}:${ownPort}`;
}

/** Makes or migrates the schema, and checks that this engine fits those that run. */
async function introduce({ config, logger }: Process, joining: Joining, id: string): Promise<Identity> {
  const { url, givenBaseUrl = '', ownPort } = joining;
  const database = new Database(url, 1, FIRST_CONTACT_MS);
  try {
    const [secret, others] = await database.transaction(
      async (query) =>
        [
          await migrateSchema(query, url),
          await query<{ base_url: string }>({
            text: 'select base_url from engines where lease_until > clock_timestamp() and id <> $1',
            values: [id],
          }),
        ] as const,
    );
    const other = others.find(({ base_url }) => base_url !== '' && givenBaseUrl !== '' && base_url !== givenBaseUrl);
    if (other) {
      const message =
        `The engines on this database have the baseUrl ${other.base_url}, and this one has ${givenBaseUrl}. ` +
        `Give them all the same one, or use another database.`;
      throw new PicoError('conflict', 'cluster_mismatch', message);
    }
    if (others.length > 0 && givenBaseUrl === '' && ownPort === undefined) {
      logger.warn({}, 'this engine has no baseUrl, so tokens and passkeys made on one engine fail on another');
    }
    return { id, url, secret, givenBaseUrl, clusterUrl: clusterUrlOf(config, database.localAddress, ownPort) };
  } catch (error) {
    throw explained(error, url);
  } finally {
    database.close();
  }
}

/** Resolves when this engine is a member. Only that first attempt can fail. */
export async function joinCluster(host: Process, joining: Joining, undo: Undo): Promise<Serving> {
  const { logger } = host;
  const id = `engine-${randomBytes(4).toString('hex')}`;
  const join = async () => Membership.begin(host, await introduce(host, joining, id));
  let membership = await join();
  let isStopping = false;
  let rejoining: Promise<void> | undefined;

  async function rejoin(): Promise<void> {
    logger.error({}, 'this engine has lost its lease, and answers 503 until it has joined again');
    const stopped = membership.stop();
    for (let isFirst = true; !isStopping; isFirst = false) {
      try {
        membership = await join();
        logger.info({}, 'joined the cluster again');
        watch();
        break;
      } catch (error) {
        if (isFirst) logger.warn({ err: error }, 'could not join the cluster yet');
        await pause(REJOIN_MS);
      }
    }
    await stopped;
  }
  const watch = () => void membership.ended.then(() => void (isStopping || (rejoining = rejoin())));
  watch();
  undo.push(async () => {
    isStopping = true;
    await rejoining;
    await membership.stop();
  });

  return {
    services: () => membership.services(),
    runOperation: (owner, name, input) => membership.runOperation(owner, name, input),
    listener(request, response) {
      if (membership.isCurrent) return membership.router.listener(request, response);
      sendError(response, databaseUnavailable(), {
        headers: { 'retry-after': '1', 'access-control-allow-origin': '*' },
      });
    },
    acceptMqtt: (socket, eci) => membership.mqtt.accept(socket, eci),
    tunnel: (request, socket) => membership.mqtt.acceptFromPeer(request, socket),
    drain: (timeoutMs) => membership.router.drain(timeoutMs),
    failure: new Promise(() => {}),
  };
}
