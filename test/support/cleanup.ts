import { cpSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, onTestFinished } from 'vitest';

const atEndOfFile: (() => unknown)[] = [];

afterAll(async () => {
  for (const step of atEndOfFile.splice(0).reverse()) await step();
});

/** Runs the step when the current test ends; from `beforeAll` or the top level, when the file ends. Last in, first out. */
export function cleanUpLater(step: () => unknown): void {
  try {
    onTestFinished(async () => {
      await step();
    });
  } catch {
    atEndOfFile.push(step);
  }
}

/** An empty folder that is removed afterwards. */
export function tempFolder(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'picomesh-test-')));
  cleanUpLater(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Of an open store, this is what `kill -9` would leave. */
export function copyOfFolder(folder: string): string {
  const copy = tempFolder();
  cpSync(folder, copy, { recursive: true });
  return copy;
}
