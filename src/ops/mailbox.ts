// Stopping a pico that is stuck or flooded.
import { z } from 'zod';
import { defineOperation } from './define.ts';
import { picoEci, requiredPicoEci } from './fields.ts';

const paused = z.object({ eci: z.string().describe("The pico's UI channel."), paused: z.boolean() });

const pausePico = defineOperation({
  name: 'pause_pico',
  description:
    "Hold a pico's queued events until it is resumed, also across restarts. " +
    "This stops picos that message each other for ever. The owner's own calls still run.",
  effect: 'write',
  idempotent: true,
  input: { eci: picoEci },
  positional: ['eci'],
  output: paused,
  async run(_, { engine, pico }) {
    await engine.setPaused(pico.id, true);
    return { eci: pico.uiEci, paused: true };
  },
});

const resumePico = defineOperation({
  name: 'resume_pico',
  description: 'Let a paused pico handle its queued events again.',
  effect: 'write',
  idempotent: true,
  input: { eci: picoEci },
  positional: ['eci'],
  output: paused,
  async run(_, { engine, pico }) {
    await engine.setPaused(pico.id, false);
    return { eci: pico.uiEci, paused: false };
  },
});

const clearMailbox = defineOperation({
  name: 'clear_mailbox',
  description: "Drop a pico's queued events without handling them.",
  effect: 'destroy',
  input: { eci: requiredPicoEci },
  positional: ['eci'],
  output: z.object({ dropped: z.int().describe('How many events were dropped.') }),
  run: async (_, { engine, pico }) => ({ dropped: await engine.clearMailbox(pico.id) }),
});

export const mailboxOperations = [pausePico, resumePico, clearMailbox];
