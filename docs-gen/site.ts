// Several rulesets as a set of files, by name.
import type { RulesetSchema } from '../src/surface/index.ts';
import { htmlPage, markdownToHtml, rulesetHtml } from './html.ts';
import { llmsFullTxt, llmsTxt } from './llms.ts';
import { blocks, firstSentence, link, table, text } from './markdown.ts';
import { rulesetMarkdown } from './page.ts';

export type Files = Record<string, string>;

/** A ruleset may itself be called `index`. No ruleset id ends in a dash, so the other name is free. */
const pageName = (rid: string, extension: string): string =>
  `${rid}${rid.toLowerCase() === 'index' ? '-' : ''}.${extension}`;

function indexMarkdown(schemas: RulesetSchema[], title: string, extension: string): string {
  const rows = schemas.map(({ rid, description }) => [
    link(text(rid), pageName(rid, extension)),
    text(firstSentence(description ?? '')),
  ]);
  return `${blocks(`# ${text(title)}`, table(['Ruleset', 'Purpose'], rows))}\n`;
}

/** A page for each ruleset, and `index.md`. */
export function markdownSite(schemas: RulesetSchema[], title: string): Files {
  const pages = schemas.map((schema) => [pageName(schema.rid, 'md'), rulesetMarkdown(schema)] as const);
  return { 'index.md': indexMarkdown(schemas, title, 'md'), ...Object.fromEntries(pages) };
}

/** A page for each ruleset, and `index.html`. It works from any folder or web server. */
export function htmlSite(schemas: RulesetSchema[], title: string): Files {
  const nav = [{ title, href: 'index.html' }];
  const pages = schemas.map(
    (schema) =>
      [pageName(schema.rid, 'html'), htmlPage({ title: schema.rid, body: rulesetHtml(schema), nav })] as const,
  );
  return {
    'index.html': htmlPage({ title, body: markdownToHtml(indexMarkdown(schemas, title, 'html')) }),
    ...Object.fromEntries(pages),
  };
}

/** `llms.txt`, the pages it links to, and `llms-full.txt`. */
export function llmsSite(
  schemas: RulesetSchema[],
  title: string,
): Files & Record<'llms.txt' | 'llms-full.txt', string> {
  const own = schemas.length === 1 && firstSentence(schemas[0]?.description ?? '');
  const summary = own || 'The events and queries of KRL rulesets, which run in picos.';
  const links = schemas.map(({ rid, description }) => ({ title: rid, url: pageName(rid, 'md'), description }));
  return {
    ...markdownSite(schemas, title),
    'llms.txt': llmsTxt({ title, summary, sections: [{ title: 'Rulesets', links }] }),
    'llms-full.txt': llmsFullTxt({ title, summary, pages: schemas.map((schema) => rulesetMarkdown(schema)) }),
  };
}
