// Stopping a pico that is stuck or flooded.
import { z } from 'zod';
import type { OperationContext } from './context.ts';
import { defineOperation } from './define.ts';
import { picoEci, requiredPicoEci } from './fields.ts';

/** All that pausing and resuming have in common. */
const setPaused = (paused: boolean) => ({
  effect: 'write' as const,
  idempotent: true,
  input: { eci: picoEci },
  positional: ['eci'] as const,
  output: z.object({ eci: z.string().describe("The pico's UI channel."), paused: z.boolean() }),
  async run(_: unknown, { engine, pico }: OperationContext) {
    await engine.setPaused(pico.id, paused);
    return { eci: pico.uiEci, paused };
  },
});

const pausePico = defineOperation({
  name: 'pause_pico',
  description:
    "Hold a pico's queued events until it is resumed, also across restarts. " +
    "This stops picos that message each other for ever. The owner's own calls still run.",
  ...setPaused(true),
});

const resumePico = defineOperation({
  name: 'resume_pico',
  description: 'Let a paused pico handle its queued events again.',
  ...setPaused(false),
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
