import { z } from 'zod';
import { normalizeTags } from '../../policy/index.ts';
import { defineOperation } from '../define.ts';

export const storedTags = defineOperation({
  name: 'stored_tags',
  description: "Give a channel's tags as they would be stored.",
  effect: 'read',
  listing: 'hidden',
  input: { tags: z.array(z.string()).default([]).describe('The tags as they were typed.') },
  output: z.object({ tags: z.array(z.string()) }),
  run: ({ tags }) => ({ tags: normalizeTags(tags) }),
});
