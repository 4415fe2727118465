// A mesh's secrets. No operation gives a value back.
import { z } from 'zod';
import type { SecretInfo } from '../engine/background/secrets.ts';
import { defineOperation } from './define.ts';
import { record, text } from './fields.ts';

const meshEci = text('Any pico of the mesh. Default: the root.').optional();
const name = text('Its name, such as pager.');

const setSecret = defineOperation({
  name: 'set_secret',
  description:
    'Store an API key or a password for the mesh, encrypted. In a ruleset\'s config, {"$secret": NAME} then gives KRL ' +
    'a placeholder, and the engine puts the value in only as a request leaves for one of `hosts`.',
  effect: 'write',
  idempotent: true,
  input: {
    eci: meshEci,
    name,
    value: text('The secret itself. The command also reads it from @file, or from standard input with -.'),
    hosts: z
      .array(z.string().min(1))
      .min(1)
      .describe('Where it may be sent, such as api.example.com, *.example.com or https://example.com:8443.'),
  },
  positional: ['name', 'value'],
  output: z.object({ name: z.string(), hosts: z.array(z.string()), replaced: z.boolean() }),
  show: ({ name, hosts, replaced }) => `${replaced ? 'Replaced' : 'Set'} the secret ${name}, for ${hosts.join(', ')}.`,
  async run({ name, value, hosts }, { engine, pico }) {
    return { name, hosts, replaced: await engine.secrets.set(pico.meshId, { name, value, hosts }) };
  },
});

const listSecrets = defineOperation({
  name: 'list_secrets',
  description: "List the mesh's secrets with the hosts that each may be sent to. It never gives a value.",
  effect: 'read',
  input: { eci: meshEci },
  output: z.object({ secrets: z.array(record<SecretInfo>('{name, hosts, source, updatedAt?, loginFor?, problem?}')) }),
  show: ({ secrets }) =>
    secrets
      .flatMap(({ name, hosts, source, problem }) => [
        `${name}  for ${hosts.join(', ')}  (${source})`,
        ...(problem ? [`  ${problem}`] : []),
      ])
      .join('\n') || 'This mesh has no secrets. set_secret adds one.',
  run: (_, { engine, pico }) => ({ secrets: engine.secrets.list(pico.meshId) }),
});

const deleteSecret = defineOperation({
  name: 'delete_secret',
  description: 'Delete a secret of the mesh. Requests that use it fail until it is set again.',
  effect: 'destroy',
  input: { eci: meshEci, name },
  positional: ['name'],
  output: z.object({ name: z.string(), deleted: z.literal(true) }),
  show: ({ name }) => `Deleted the secret ${name}.`,
  async run({ name }, { engine, pico }) {
    await engine.secrets.delete(pico.meshId, name);
    return { name, deleted: true as const };
  },
});

export const secretOperations = [setSecret, listSecrets, deleteSecret];
