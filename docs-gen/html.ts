import { Marked } from 'marked';
import type { RulesetSchema } from '../src/surface/index.ts';
import { slugger } from './markdown.ts';
import { FOLD, type PageOptions, rulesetMarkdown } from './page.ts';

export interface HtmlOptions {
  /** Changes each link's address, as from `other.md` to `other.html`. */
  rewriteLink?: (href: string) => string;
}

export interface HtmlPage {
  title: string;
  /** HTML that is safe already, as from `markdownToHtml`. */
  body: string;
  /** Links shown above the page. */
  nav?: { title: string; href: string }[];
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };

const escapeHtml = (value: string): string => value.replace(/[&<>"']/g, (mark) => ENTITIES[mark] ?? mark);

/** A web or mail address, or a relative one. Anything with a colon before its first `/`, `?` or `#` names another scheme. */
const isSafeHref = (href: string): boolean =>
  /^(?:https?:|mailto:|[^:]*(?:[/?#]|$))/i.test(href) && !/^[^/?#]*&/.test(href);

function anchor(href: string, label: string): string {
  return isSafeHref(href) ? `<a href="${escapeHtml(href)}">${label}</a>` : label;
}

/** HTML that runs nothing and loads nothing: raw HTML shows as text, images become links, and only web links stay. */
export function markdownToHtml(markdown: string, { rewriteLink = (href) => href }: HtmlOptions = {}): string {
  const slug = slugger();
  const marked = new Marked({
    // With no `tag` tokens, marked never enters the state in which it leaves text inside `<pre>` or `<script>` unescaped.
    tokenizer: { tag: () => undefined },
    renderer: {
      html({ text }) {
        const trimmed = text.trim();
        if (trimmed === FOLD.open || trimmed === FOLD.close) return `${trimmed}\n`;
        return /^<!--(?:(?!-->)[^])*-->$/.test(trimmed) ? '' : `<p>${escapeHtml(trimmed)}</p>\n`;
      },
      heading({ tokens, depth, text }) {
        return `<h${depth} id="${slug(text)}">${this.parser.parseInline(tokens)}</h${depth}>\n`;
      },
      link({ href, tokens }) {
        return anchor(rewriteLink(href), this.parser.parseInline(tokens));
      },
      image: ({ href, text }) => anchor(rewriteLink(href), escapeHtml(text || href)),
    },
  });
  return marked.parse(markdown, { async: false });
}

/** A ruleset's reference page as a fragment, to be put inside another page. */
export function rulesetHtml(schema: RulesetSchema, options: PageOptions = {}): string {
  return markdownToHtml(rulesetMarkdown(schema, options));
}

const STYLE = `
:root { color-scheme: light dark; --line: #8884; --tint: #8881; }
body { font: 16px/1.55 system-ui, sans-serif; max-width: 56rem; margin: 0 auto; padding: 1rem 1.25rem 4rem; overflow-wrap: break-word; }
nav { display: flex; flex-wrap: wrap; gap: 0.25rem 1rem; padding-bottom: 0.75rem; border-bottom: 1px solid var(--line); }
h2 { margin-top: 2.5rem; border-bottom: 1px solid var(--line); }
h3 { margin-top: 2rem; }
code { font: 0.9em ui-monospace, monospace; background: var(--tint); padding: 0.1em 0.3em; border-radius: 4px; }
pre { background: var(--tint); padding: 0.75rem; border-radius: 6px; overflow-x: auto; }
pre code { background: none; padding: 0; }
table { display: block; overflow-x: auto; border-collapse: collapse; }
th, td { border: 1px solid var(--line); padding: 0.3rem 0.6rem; text-align: left; vertical-align: top; }
summary { cursor: pointer; }
`;

/** A whole page that needs no other file. */
export function htmlPage({ title, body, nav = [] }: HtmlPage): string {
  const links = nav.map((item) => anchor(item.href, escapeHtml(item.title))).join('\n');
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${escapeHtml(title)}</title>
<style>${STYLE}</style>
</head>
<body>
${links && `<nav>\n${links}\n</nav>\n`}<main>
${body}</main>
</body>
</html>
`;
}
