// The manual as it is served: the package's docs/ and a page for each bundled ruleset, as Markdown and as HTML.
import { htmlPage, llmsFullTxt, llmsTxt, markdownToHtml, rulesetMarkdown } from '../../../docs-gen/index.ts';
import { manualPages, manualText } from '../../package.ts';
import type { HttpContext } from '../context.ts';
import { kept } from './kept.ts';

interface Page {
  /** Under `/docs/`, without an extension. */
  name: string;
  title: string;
  markdown: string;
  /** Set when it is first asked for. */
  html?: string;
}

const TITLE = 'picomesh';
const SUMMARY = 'A pico engine: persistent actors, programmed in KRL, whose channels are HTTP endpoints and MCP tools.';

/** Pages by name, or the pages of a folder. `reference/rulesets/` repeats the last, so it is served but not listed. */
const SECTIONS = {
  Build: ['getting-started', 'agent-guide', 'editors', 'ui', 'chat', 'live', 'platform', 'migrating'],
  'Connect an agent': ['mcp', 'mesh-tools', 'watching', 'approvals', 'agents', 'oauth'],
  'Connect devices': ['devices', 'http'],
  Ship: ['deploy', 'tools'],
  Operate: ['operating', 'cluster', 'security', 'limits', 'performance'],
  'Look up': ['krl', 'annotations', 'cli', 'library', 'archive-format', 'architecture', 'reference/'],
  'Bundled rulesets': ['rulesets/'],
};

const page = (name: string, markdown: string): Page => ({
  name,
  markdown,
  title: /^# (.+)/m.exec(markdown)?.[1] ?? name,
});

const pagesOf = kept(({ engine }): Page[] => {
  return [
    ...manualPages().map((name) => page(name, manualText(name))),
    ...engine
      .bundled()
      .flatMap(({ rid, schema }) => (schema ? [page(`rulesets/${rid}`, rulesetMarkdown(schema))] : [])),
  ];
});

function sectionsOf(context: HttpContext) {
  const pages = pagesOf(context);
  return Object.entries(SECTIONS).map(([title, places]) => ({
    title,
    pages: places.flatMap((place) =>
      pages.filter(({ name }) => name === place || name.slice(0, name.lastIndexOf('/') + 1) === place),
    ),
  }));
}

/** The first paragraph of prose. */
const leadOf = ({ markdown }: Page) =>
  markdown
    .split(/\n\s*\n/)
    .find((block) => /^[\w`]+[ `]/.test(block) && !block.startsWith('```'))
    ?.replace(/\[([^\]]*)\]\([^)]*\)/g, '$1')
    .replace(/\*\*(\w[^*]*)\*\*|`/g, '$1');

export const manualLlmsTxt = kept((context): string => {
  const { baseUrl } = context.config;
  const sections = sectionsOf(context).map(({ title, pages }) => ({
    title,
    links: pages.map((each) => ({
      title: each.title,
      url: `${baseUrl}/docs/${each.name}.md`,
      description: leadOf(each),
    })),
  }));
  const optional = [
    { title: 'OpenAPI', url: `${baseUrl}/openapi.json`, description: 'The whole HTTP API.' },
    { title: 'Full text', url: `${baseUrl}/llms-full.txt`, description: 'Every page above in one file.' },
  ];
  return llmsTxt({ title: TITLE, summary: SUMMARY, sections: [...sections, { title: 'Optional', links: optional }] });
});

export const manualLlmsFullTxt = kept((context): string => {
  const pages = sectionsOf(context).flatMap((section) => section.pages.map(({ markdown }) => markdown));
  return llmsFullTxt({ title: TITLE, summary: SUMMARY, pages });
});

function contents(context: HttpContext): Page {
  const sections = sectionsOf(context).map(
    ({ title, pages }) => `## ${title}\n\n${pages.map((each) => `- [${each.title}](${each.name}.md)`).join('\n')}`,
  );
  return page('index', [`# ${TITLE} manual`, SUMMARY, ...sections].join('\n\n'));
}

function htmlOf({ name, title, markdown }: Page): string {
  // Relative links keep working behind a proxy that serves the engine under a path.
  const top = '../'.repeat(name.split('/').length);
  const links = Object.entries({ Manual: 'docs/', Workspace: '', OpenAPI: 'openapi.json', 'llms.txt': 'llms.txt' });
  const nav = links.map(([label, path]) => ({ title: label, href: top + path }));
  const rewriteLink = (href: string) => (href.includes(':') ? href : href.replace(/\.md(?=$|#)/, '.html'));
  return htmlPage({ title, body: markdownToHtml(markdown, { rewriteLink }), nav });
}

/** `file` is a page's name with `.md`, `.html` or nothing after it. */
export function manualPage(context: HttpContext, file: string): { type: string; text: string } | undefined {
  const name = file.replace(/\.(md|html)$/, '') || 'index';
  const found = name === 'index' ? contents(context) : pagesOf(context).find((each) => each.name === name);
  if (!found) return undefined;
  if (file.endsWith('.md')) return { type: 'text/markdown', text: found.markdown };
  return { type: 'text/html', text: (found.html ??= htmlOf(found)) };
}
