import { z } from 'zod';
import { defineOperation } from '../define.ts';
import { ownRows } from '../status.ts';

export const meshLoad = defineOperation({
  name: 'mesh_load',
  description: 'Give the events and faults of about the last minute, for each pico that had any.',
  effect: 'read',
  listing: 'hidden',
  input: {},
  output: z.object({ load: z.array(z.object({ picoId: z.string(), events: z.number(), faults: z.number() })) }),
  run(_, context) {
    const active = context.engine.load().filter(({ events, faults }) => events + faults > 0);
    return { load: ownRows(context, active).map(({ picoId, events, faults }) => ({ picoId, events, faults })) };
  },
});
