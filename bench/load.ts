// A load generator on raw sockets. It shares the machine with the engine, so it must cost far less than `fetch`.
import { existsSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';

export interface Load {
  /** Several, on one server, are asked in turn. */
  url: string | string[];
  /** The JSON body of the nth request. */
  body: (serial: number) => object;
  connections: number;
  /** It ends after this long or this many requests, whichever comes first. */
  seconds?: number;
  requests?: number;
}

/** Posts over kept-alive connections, each waiting for its answer, and gives answers per second. An error answer throws. */
export async function requestsPerSecond({ url, body, connections, seconds = Infinity, requests = Infinity }: Load) {
  const urls = [url].flat().map((each) => new URL(each));
  const { hostname, port, host } = urls[0]!;
  const heads = urls.map(
    ({ pathname }) =>
      `POST ${pathname} HTTP/1.1\r\nHost: ${host}\r\nContent-Type: application/json\r\nContent-Length: `,
  );
  const start = performance.now();
  let sent = 0;

  const connection = () =>
    new Promise<void>((resolve, reject) => {
      const socket = connect({ host: hostname, port: Number(port), noDelay: true }).setEncoding('latin1');
      let received = '';
      function next() {
        if (sent >= requests || performance.now() - start > seconds * 1000) return socket.end(resolve);
        const text = JSON.stringify(body(sent++));
        socket.write(`${heads[sent % heads.length]}${text.length}\r\n\r\n${text}`);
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

/** The CPU time that all of a process's threads have used. Only Linux says. */
export function cpuMs(pid: number | undefined): number {
  if (!existsSync(`/proc/${pid}/stat`)) return Number.NaN;
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ');
  return 10 * (Number(fields[11]) + Number(fields[12]));
}

/** A process's resident memory now, or at its peak. It needs Linux. */
export function residentMb(pid: number | undefined, field: 'VmRSS' | 'VmHWM'): string {
  const kilobytes = new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1];
  return `${rounded(Number(kilobytes) / 1024)} MB`;
}

export interface Rounds {
  rounds: number;
  seconds: number;
}

/** One server's part in a comparison. */
export interface Side extends Omit<Load, 'seconds' | 'requests'> {
  pid?: number;
}

/** Loads each side in turn, after a round that only warms up. Gives the medians: requests a second, and CPU µs for each. */
export async function turnAbout(sides: Side[], { rounds, seconds }: Rounds) {
  const samples = sides.map(() => ({ rates: [] as number[], costs: [] as number[] }));
  for (let round = 0; round <= rounds; round++) {
    for (const [i, side] of sides.entries()) {
      const [cpu, start] = [cpuMs(side.pid), performance.now()];
      const rate = await requestsPerSecond({ ...side, seconds });
      if (round === 0) continue;
      samples[i]!.rates.push(rate);
      samples[i]!.costs.push((1e6 * (cpuMs(side.pid) - cpu)) / (rate * (performance.now() - start)));
    }
  }
  return samples.map(({ rates, costs }) => ({ rate: median(rates), cpuMicros: median(costs) }));
}

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;

export const rounded = (value: number) => Number(value.toPrecision(3)).toLocaleString('en-US');

export function printTable(rows: string[][]): void {
  const [header = [], ...body] = rows;
  for (const row of [header, header.map(() => '---'), ...body]) console.log(`| ${row.join(' | ')} |`);
}
