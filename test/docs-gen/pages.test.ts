import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import {
  channelLlmsTxt,
  htmlSite,
  llmsSite,
  markdownToHtml,
  rulesetHtml,
  rulesetMarkdown,
  typescriptClient,
} from '../../docs-gen/index.ts';
import { packagePath } from '../../src/package.ts';
import { mergeSchemas } from '../../src/surface/index.ts';
import { AWKWARD, AWKWARD_TEXT, schemaOf } from './support.ts';

const freezer = schemaOf(readFileSync(packagePath('examples/freezer/freezer.krl'), 'utf8'));
const awkward = schemaOf(AWKWARD);

const tagsOf = (html: string) => new Set(html.match(/(?<=<)\w+/g));
const unescape = (html: string) =>
  html.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&quot;', '"').replaceAll('&amp;', '&');

test('a page gives operations, then queries, and tells apart two rules on one event', () => {
  const page = rulesetMarkdown(freezer);
  expect(page.match(/^#+ .*/gm)?.slice(0, 4)).toEqual([
    '# example.freezer',
    '## Operations',
    '### `freezer:reading (record)`',
    '### `freezer:reading (detect_warmth)`',
  ]);
  expect(page).toContain('### `readings(limit?) → Array`');
  expect(page).toContain('| `limit` | Number | no | `10` | how many to return |');
  expect(page).toContain('- raises `freezer:too_warm`');
});

test('every link within a page has its heading', () => {
  for (const html of [freezer, awkward].map((schema) => rulesetHtml(schema))) {
    const targets = html.match(/(?<=href="#)[^"]+/g) ?? [];
    expect(targets.length).toBeGreaterThan(3);
    for (const target of targets) expect(html).toContain(` id="${target}"`);
  }
});

test("an author's text stays text, in paragraphs and in table cells", () => {
  const html = rulesetHtml(awkward);
  expect(unescape(html)).toContain(`<p>${AWKWARD_TEXT}</p>`);
  expect(unescape(html)).toContain(`<td>${AWKWARD_TEXT}</td>`);
  expect(html).toContain('<td><code>1 || 2</code></td>');
  expect([...tagsOf(html)].filter((tag) => ['script', 'img', 'em', 'b'].includes(tag))).toEqual([]);
  expect(html.match(/<h1/g)).toHaveLength(1);
  expect(html.match(/<\/details>/g)).toHaveLength(3);
});

test.each([
  '<script>alert(1)</script>',
  'a <img src=x onerror=alert(1)> b',
  'a <pre> <img src=x onerror=alert(1)// </pre>',
  '<!-- a --><img src=x><!-- b -->',
  '<details><summary>Select</summary><img src=x>',
  '[a](javascript:alert(1)) [b](JaVaScRiPt:x) [c](<java\tscript:x>) [d](data:text/html,x) [e](javascript&colon;x) <vbscript:x>',
  '![a](javascript:x)',
])('%j becomes plain paragraphs', (markdown) => {
  expect([...tagsOf(markdownToHtml(markdown))]).toEqual(['p']);
});

test('web and relative links stay, and can be rewritten', () => {
  const html = markdownToHtml('[a](https://a.example/?x=1&y="2") [b](../b.md#c:d)', {
    rewriteLink: (href) => href.replace('.md', '.html'),
  });
  expect(html).toBe(
    '<p><a href="https://a.example/?x=1&amp;y=&quot;2&quot;">a</a> <a href="../b.html#c:d">b</a></p>\n',
  );
});

test('"Try it" stands beside each example when asked for', () => {
  const html = rulesetHtml(freezer, {
    exampleLink: ({ rule, query, example }) => `#/try?on=${rule ?? query}&example=${example}`,
  });
  expect(html).toContain('<a href="#/try?on=readings&amp;example=last%20three">Try it</a>');
  expect(html.match(/Try it/g)).toHaveLength(
    [...freezer.operations, ...freezer.queries].flatMap(({ examples }) => examples ?? []).length,
  );
  expect(rulesetHtml(freezer)).not.toContain('Try it');
});

test('a site and llms.txt link only to their own files, even for a ruleset called index', () => {
  const schemas = [freezer, { ...awkward, rid: 'index' }];
  const site = htmlSite(schemas, '<Mine>');
  expect(site['index.html']).toContain('<title>&lt;Mine&gt;</title>');
  expect(['index.html', ...site['index.html']!.match(/(?<=href=")[^"]+/g)!]).toEqual(Object.keys(site));
  const files = llmsSite(schemas, 'Mine');
  expect(files['llms.txt']).toMatch(
    /^# Mine\n\n> .+\n\n## Rulesets\n\n- \[example.freezer\]\(example.freezer.md\): Keeps/,
  );
  expect(files['llms-full.txt']).toContain(files['example.freezer.md']);
});

test("a channel's llms.txt gives each call's address and inputs", () => {
  const text = channelLlmsTxt(mergeSchemas([freezer]), { baseUrl: 'https://picos.example', eci: 'abc' });
  expect(text).toContain(
    '- [freezer:reading](https://picos.example/c/abc/event-wait/freezer/reading): Record a temperature reading.\n',
  );
  expect(text).toContain('| `celsius` | Number | yes |');
  expect(text.match(/^#+ .*/gm)).toEqual(['# Channel abc', '## Events', '## Queries']);
});

test('no control character of a ruleset reaches a generated page', async () => {
  const red = '\u001b[31m\u009b';
  const schema = schemaOf(`ruleset loud {
    meta { name "${red}" description <<${red}>> version "1${red}" shares f }
    global {
      /** ${red}
       * @param a String "${red}" */
      f = function(a = "${red}") { a }
    }
    /** ${red}
     * @attr b String "${red}"
     * @example "${red}" {"b": "x"} */
    rule r { select when a b where event:attr("c") == "${red}" }
  }`);
  const pages = [htmlSite([schema], 'Site'), llmsSite([schema], 'Site')].flatMap((site) => Object.values(site));
  const all = [rulesetMarkdown(schema), await typescriptClient(mergeSchemas([schema])), ...pages].join('');
  expect(all).toContain('\uFFFD[31m');
  expect(all).not.toMatch(/[^\P{Cc}\n\t]/u);
});
