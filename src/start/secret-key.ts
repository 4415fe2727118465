// The key under which secrets are stored. It is never in the store, so that a copy of the store gives none away.
import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { invalidConfig } from '../config/check.ts';
import { type Config, homePaths } from '../config/index.ts';
import type { SecretSettings } from '../engine/options.ts';
import { PicoError } from '../errors.ts';
import { writePrivateFile } from './home.ts';

const VARIABLE = 'PICO_ENGINE_SECRET_KEY';
const SHORTEST_KEY = 16;
const HOW = '`openssl rand -base64 32` makes one';

/** The environment's key comes first. An engine on its own store otherwise makes one in its home, when first needed. */
export function secretSettings({ home, store, secrets }: Config): SecretSettings {
  const given = process.env[VARIABLE]?.trim() || undefined;
  if (given !== undefined && given.length < SHORTEST_KEY)
    throw invalidConfig(`${VARIABLE} must have at least ${SHORTEST_KEY} characters; ${HOW}.`);
  const path = homePaths(home).secretKey;
  let own: string | undefined;
  const ownKey = () => (own ??= (existsSync(path) && readFileSync(path, 'utf8').trim()) || undefined);
  return {
    configured: secrets,
    keys: () => [given, ownKey()].filter((key) => key !== undefined),
    keyToSeal() {
      if (given !== undefined) return given;
      if (store !== undefined) {
        const message = `The engines on a database need one key for secrets. Start each with the same ${VARIABLE} in its environment; ${HOW}.`;
        throw new PicoError('conflict', 'no_secret_key', message);
      }
      if (ownKey() === undefined) writePrivateFile(path, `${randomBytes(32).toString('base64url')}\n`, { flush: true });
      return ownKey() as string;
    },
  };
}
