// Arguments that only the caller's machine can make sense of: paths from its working directory, and its environment.
import { existsSync, readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import { expandPath } from '../../config/config.ts';
import { messageOf, PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import type { Operation } from '../define.ts';

export function readLocalFile(path: string): Buffer {
  try {
    return readFileSync(path === '-' ? 0 : expandPath(path));
  } catch (error) {
    const cause = (error as NodeJS.ErrnoException).code === 'ENOENT' ? 'there is no such file' : messageOf(error);
    throw new PicoError('invalid', 'file_unreadable', `Cannot read ${expandPath(path)}: ${cause}.`);
  }
}

/** A scheme has two letters or more, unlike a Windows drive. `example.com/a.krl` is a URL unless that file exists. */
function isPath(text: string): boolean {
  if (/^[a-z][a-z0-9+.-]+:/i.test(text)) return false;
  return existsSync(expandPath(text)) || !/^[\w-]+(\.[\w-]+)+\//.test(text);
}

export async function withLocalArguments(operation: Operation, given: JsonMap): Promise<JsonMap> {
  const input = { ...given };
  if (typeof input.url === 'string' && input.url !== '' && isPath(input.url))
    input.url = pathToFileURL(expandPath(input.url)).href;
  // No ruleset can be one line without a brace, so this is a file's name.
  if (typeof input.source === 'string' && /^[^\n{]+\.krl$/i.test(input.source)) {
    const { decodeSource } = await import('../../krl/syntax/decode.ts');
    if (operation.input.filename) input.filename ??= input.source;
    input.source = decodeSource(readLocalFile(input.source));
  }
  for (const name of ['file', 'folder']) {
    const path = input[name];
    if (typeof path === 'string' && path !== '') input[name] = expandPath(path);
  }
  const defaultEci = process.env.PICO_ENGINE_UI_ECI;
  if (defaultEci && operation.input.eci instanceof z.ZodOptional) input.eci ??= defaultEci;
  return input;
}
