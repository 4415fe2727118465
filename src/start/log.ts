// The engine's own log: JSON lines in a file of bounded size, or on standard output.
import { closeSync, fstatSync, mkdirSync, openSync, renameSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import { pino } from 'pino';
import type { Config } from '../config/index.ts';
import type { Logger } from '../engine/options.ts';
import { messageOf, PicoError } from '../errors.ts';

class LogFile {
  #descriptor: number | undefined;
  #size = 0;
  #rotates = false;

  constructor(
    private readonly path: string,
    private readonly maxBytes: number,
  ) {
    mkdirSync(dirname(path), { recursive: true });
    this.#open();
  }

  #open(): void {
    const descriptor = openSync(this.path, 'a', 0o600);
    this.close();
    const stats = fstatSync(descriptor);
    [this.#descriptor, this.#size, this.#rotates] = [descriptor, stats.size, stats.isFile()];
  }

  write(line: string): void {
    if (this.#descriptor === undefined) return;
    try {
      if (this.#rotates && this.#size >= this.maxBytes) this.#rotate();
      this.#size += writeSync(this.#descriptor, line);
    } catch {
      // A full disk costs log lines, never a transaction.
    }
  }

  #rotate(): void {
    try {
      renameSync(this.path, `${this.path}.1`);
    } finally {
      this.#open();
    }
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }
}

export function openLog({ logFile, logToStdout, logLevel, limits }: Config): { logger: Logger; close(): void } {
  let file: LogFile | undefined;
  try {
    if (!logToStdout && logLevel !== 'silent') file = new LogFile(logFile, limits.logFileBytes);
  } catch (error) {
    const message = `Cannot write the log (${messageOf(error)}). Choose another logFile.`;
    throw new PicoError('unavailable', 'log_unwritable', message);
  }
  // A reader that goes away, as `head` does, costs log lines and must not end the process.
  const ignore = (): void => {};
  if (logToStdout) process.stdout.on('error', ignore);
  const close = () => (file ? file.close() : void process.stdout.off('error', ignore));
  const formatters = { level: (level: string) => ({ level }) };
  const options = { level: logLevel, base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters };
  return { logger: pino(options, file ?? process.stdout), close };
}
