// The manual that ships in the package, for agents whose client shows no MCP resources.
import { z } from 'zod';
import { PicoError } from '../errors.ts';
import { manualPages, manualText } from '../package.ts';
import { defineOperation } from './define.ts';
import { showNext, text } from './fields.ts';

const PAGE_SIZE = 30_000;

export function manualPage(page: string): string {
  const pages = manualPages();
  const name = page.replace(/^docs\/|\.md$/g, '');
  const found = pages.find((each) => each === name) ?? pages.find((each) => each.endsWith(`/${name}`));
  if (found) return manualText(found);
  throw new PicoError('notFound', 'unknown_page', `The manual has no page "${page}". It has: ${pages.join(', ')}.`);
}

const readDocs = defineOperation({
  name: 'read_docs',
  description:
    'Read a page of the manual. Before writing KRL read "agent-guide"; "krl" has the whole language and library. Without a page, it lists them.',
  effect: 'read',
  listing: 'everyday',
  input: {
    page: text("The page's name, such as krl.").optional(),
    offset: z.int().min(0).default(0).describe('How many characters to skip. Give `next` from the part before.'),
  },
  positional: ['page'],
  output: z.object({
    result: z.string().describe('Markdown.'),
    next: z.int().optional().describe('The `offset` of the next part of a long page.'),
  }),
  show: ({ result, next }) => [result, ...showNext(next)].join('\n'),
  runAlone({ page, offset }) {
    if (page === undefined) return { result: manualPages().join('\n') };
    const whole = manualPage(page);
    const most = offset + PAGE_SIZE;
    if (whole.length <= most) return { result: whole.slice(offset) };
    const lineEnd = whole.lastIndexOf('\n', most) + 1;
    const next = lineEnd > offset ? lineEnd : most;
    return { result: whole.slice(offset, next), next };
  },
});

export const manualOperations = [readDocs];
