// A load generator on raw sockets. It shares the machine with the engine, so it must cost far less than `fetch`.
import { connect } from 'node:net';

export interface Load {
  url: string;
  /** The JSON body of the nth request. */
  body: (serial: number) => object;
  connections: number;
  /** It ends after this long or this many requests, whichever comes first. */
  seconds?: number;
  requests?: number;
}

/** Posts over kept-alive connections, each waiting for its answer, and gives answers per second. An error answer throws. */
export async function requestsPerSecond({ url, body, connections, seconds = Infinity, requests = Infinity }: Load) {
  const { hostname, port, host, pathname } = new URL(url);
  const head = `POST ${pathname} HTTP/1.1\r\nHost: ${host}\r\nContent-Type: application/json\r\nContent-Length: `;
  const start = performance.now();
  let sent = 0;

  const connection = () =>
    new Promise<void>((resolve, reject) => {
      const socket = connect({ host: hostname, port: Number(port), noDelay: true }).setEncoding('latin1');
      let received = '';
      function next() {
        if (sent >= requests || performance.now() - start > seconds * 1000) return socket.end(resolve);
        const text = JSON.stringify(body(sent++));
        socket.write(`${head}${text.length}\r\n\r\n${text}`);
      }
      socket.on('error', reject).on('connect', next);
      socket.on('data', (chunk) => {
        received += chunk;
        const bodyStart = received.indexOf('\r\n\r\n') + 4;
        const length = Number(/content-length: (\d+)/i.exec(received)?.[1] ?? Number.NaN);
        if (bodyStart < 4 || !(received.length >= bodyStart + length)) return;
        if (!received.startsWith('HTTP/1.1 200') || received.includes('{"error":')) return reject(new Error(received));
        received = '';
        next();
      });
    });

  await Promise.all(Array.from({ length: connections }, connection));
  return sent / ((performance.now() - start) / 1000);
}

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;

export const rounded = (value: number) => Number(value.toPrecision(3)).toLocaleString('en-US');

export function printTable(rows: string[][]): void {
  const [header = [], ...body] = rows;
  for (const row of [header, header.map(() => '---'), ...body]) console.log(`| ${row.join(' | ')} |`);
}
