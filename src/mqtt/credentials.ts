// The files and variables that the config names for MQTT. They are read at the start, so that a mistake shows then.
import { readFileSync } from 'node:fs';
import { invalidConfig } from '../config/check.ts';
import type { MqttBrokerConfig } from '../config/config.generated.ts';
import { expandPath } from '../config/config.ts';
import { messageOf } from '../errors.ts';

type TlsFiles<T> = Partial<Record<'ca' | 'cert' | 'key', T>>;

/** `key` is where the paths stand in the config. */
export function readTlsFiles(paths: TlsFiles<string>, key: string): TlsFiles<Buffer> {
  const entries = Object.entries(paths).map(([name, path]) => {
    try {
      return [name, readFileSync(expandPath(path))];
    } catch (error) {
      throw invalidConfig(`The file in "${key}.${name}" cannot be read (${messageOf(error)}).`);
    }
  });
  return Object.fromEntries(entries) as TlsFiles<Buffer>;
}

export function credentialsOf(name: string, { username, passwordEnv, tls = {} }: MqttBrokerConfig) {
  const password = passwordEnv && process.env[passwordEnv];
  if (passwordEnv && !password) {
    throw invalidConfig(`The variable ${passwordEnv}, which "mqtt.brokers.${name}.passwordEnv" names, is not set.`);
  }
  return { username, password, ...readTlsFiles(tls, `mqtt.brokers.${name}.tls`) };
}
