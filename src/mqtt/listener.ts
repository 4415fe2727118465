// The embedded broker's port. It reads whose connection each one is, and hands it to the broker of that channel's mesh.
import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import { invalidConfig } from '../config/check.ts';
import { type Config, localUrlOf } from '../config/config.ts';
import type { Logger } from '../engine/options.ts';
import { messageOf, PicoError } from '../errors.ts';
import { listenError } from '../http/server.ts';
import { readTlsFiles } from './credentials.ts';
import { EMBEDDED, type MqttCounters } from './counters.ts';
import { REFUSED, readConnect, refuseConnection } from './packets.ts';

const CONNECT_MS = 10_000;
/** Room for a will, a user name and a password of the greatest length. */
const MAX_CONNECT_BYTES = 200_000;

/** Takes over a paused socket, whose CONNECT packet is still to be read. */
export type Accept = (socket: Socket, eci: string) => Promise<void>;

export interface MqttListener {
  /** Such as `mqtt://127.0.0.1:1883`. */
  url: string;
  /** Connections wait until this is called. */
  serve(accept: Accept): void;
  close(): Promise<void>;
}

function serverFor({ mqtt: { tls } }: Config, onSocket: (socket: Socket) => void): Server {
  if (!tls) return createServer({ noDelay: true }, onSocket);
  const files = readTlsFiles(tls, 'mqtt.tls');
  try {
    return createTlsServer({ ...files, noDelay: true, handshakeTimeout: CONNECT_MS }, onSocket);
  } catch (error) {
    throw invalidConfig(`"mqtt.tls" needs a certificate and its key, both in PEM (${messageOf(error)}).`);
  }
}

/** Calls back once the CONNECT packet has come. A connection that starts with anything else is closed. */
function peek(socket: Socket, then: (connect: NonNullable<ReturnType<typeof readConnect>>) => void): void {
  const timeout = setTimeout(() => socket.destroy(), CONNECT_MS);
  let bytes = Buffer.alloc(0);
  socket.once('close', () => clearTimeout(timeout));
  socket.on('data', (chunk) => {
    try {
      const connect = readConnect((bytes = Buffer.concat([bytes, chunk])), MAX_CONNECT_BYTES);
      if (!connect) return;
      clearTimeout(timeout);
      socket.removeAllListeners('data').pause().unshift(bytes);
      then(connect);
    } catch {
      socket.destroy();
    }
  });
}

export async function listenForMqtt(config: Config, counters: MqttCounters, logger: Logger): Promise<MqttListener> {
  const { host, limits, mqtt } = config;
  const sockets = new Set<Socket>();
  let serve!: MqttListener['serve'];
  const served = new Promise<Accept>((resolve) => (serve = resolve));

  const server = serverFor(config, (socket) => {
    socket.on('error', () => {});
    peek(socket, ({ version, userName }) => {
      const refuse = (code: number, error: PicoError) => {
        counters.warn({ address: socket.remoteAddress }, error, 'refused an MQTT connection');
        refuseConnection(socket, code, version);
      };
      if (version > 4) {
        return refuse(REFUSED.version, new PicoError('invalid', 'invalid_request', 'Connect with MQTT 3.1.1.'));
      }
      if (sockets.size > limits.mqttClients) {
        const message = `Too many MQTT clients are connected (limits.mqttClients is ${limits.mqttClients}).`;
        return refuse(REFUSED.unavailable, new PicoError('busy', 'engine_busy', message));
      }
      served
        .then((accept) => accept(socket, userName))
        .catch((error) => refuse(REFUSED.unavailable, new PicoError('unavailable', 'engine_busy', messageOf(error))));
    });
  });
  server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  try {
    await once(server.listen({ host, port: mqtt.port, backlog: 4_096 }), 'listening');
  } catch (error) {
    throw listenError(error, host, mqtt.port ?? 0, 'mqtt.port');
  }
  server.on('error', (error) => logger.error({ err: error }, 'could not accept an MQTT connection'));
  counters.of(EMBEDDED);

  const { address, port } = server.address() as AddressInfo;
  return {
    url: localUrlOf(address, port).replace('http', mqtt.tls ? 'mqtts' : 'mqtt'),
    serve,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}
