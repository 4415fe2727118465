import { z } from 'zod';
import { defineOperation } from '../define.ts';
import { picoEci, rid } from '../fields.ts';
import { installedRuleset } from '../installed.ts';

export const rulesetPage = defineOperation({
  name: 'ruleset_page',
  description: "Give a ruleset's reference page as HTML, with a link into the UI's Testing tab beside each example.",
  effect: 'read',
  listing: 'hidden',
  input: { eci: picoEci, rid },
  output: z.object({ html: z.string().describe('A sanitised fragment. Empty when the ruleset has no annotations.') }),
  async run(input, context) {
    const schema = installedRuleset(context, input.rid).compiled?.schema;
    if (!schema) return { html: '' };
    const { rulesetHtml } = await import('../../../docs-gen/index.ts');
    const testing = `#/pico/${context.pico.uiEci}/testing`;
    return {
      html: rulesetHtml(schema, {
        exampleLink: (target) => `${testing}?${new URLSearchParams({ ...target }).toString()}`,
      }),
    };
  },
});
