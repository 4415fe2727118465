import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { markdownToHtml } from '../../docs-gen/index.ts';
import { manualPages } from '../../src/package.ts';
import { packagePath } from '../../src/package.ts';
import { Workspace } from '../cli/workspace.ts';
import { startTestEngine } from '../support/engine.ts';

/** Gives the HTML at an address, or undefined if nothing is there. */
type Load = (url: URL) => string | undefined | Promise<string | undefined>;

async function brokenLinks(pages: URL[], load: Load): Promise<string[]> {
  const loaded = new Map<string, ReturnType<Load>>();
  const htmlAt = (url: URL) => {
    if (!loaded.has(url.pathname)) loaded.set(url.pathname, load(url));
    return loaded.get(url.pathname);
  };
  const broken: string[] = [];
  for (const page of pages) {
    for (const [, href] of (await htmlAt(page))!.matchAll(/<a href="([^":]+)"/g)) {
      const target = new URL(href!, page);
      const html = await htmlAt(target);
      const isFound = target.hash ? html?.includes(` id="${target.hash.slice(1)}"`) : html !== undefined;
      if (!isFound) broken.push(`${page.pathname}: ${href}`);
    }
  }
  return broken;
}

test('every relative link and anchor resolves in the repository', async () => {
  const files = ['README.md', 'AGENTS.md', ...manualPages().map((name) => `docs/${name}.md`)];
  const load: Load = (url) => {
    if (!existsSync(url)) return undefined;
    return url.pathname.endsWith('.md') ? markdownToHtml(readFileSync(url, 'utf8')) : '';
  };
  const pages = files.map((file) => pathToFileURL(packagePath(file)));
  expect(await brokenLinks(pages, load)).toEqual([]);
});

test('every relative link and anchor resolves under /docs/', async () => {
  const { baseUrl } = await startTestEngine();
  const load: Load = async (url) => {
    const response = await fetch(url);
    const text = await response.text();
    return response.ok ? text : undefined;
  };
  const pages = manualPages().map((name) => new URL(`/docs/${name}.html`, baseUrl));
  expect(await brokenLinks(pages, load)).toEqual([]);
});

test('the README and the served index list every guide', async () => {
  const engine = await startTestEngine();
  const [readme, index] = [
    readFileSync(packagePath('README.md'), 'utf8'),
    await (await engine.fetch('/llms.txt')).text(),
  ];
  const isListed = (name: string) => readme.includes(`(docs/${name}.md)`) && index.includes(`/docs/${name}.md)`);
  expect(manualPages().filter((name) => !name.includes('/') && !isListed(name))).toEqual([]);
});

test('the annotated rulesets of the README and the guides pass `engine test`', async () => {
  const space = new Workspace();
  const files = ['README.md', 'docs/agent-guide.md', 'docs/annotations.md'].map((page, index) => {
    const [, source] = /^```krl\r?\n(ruleset .*?)^```/ms.exec(readFileSync(packagePath(page), 'utf8'))!;
    const file = join(space.folder, `${index}.krl`);
    writeFileSync(file, source!);
    return file;
  });
  expect(await space.json('test', ...files)).toMatchObject({ ok: true, passed: 5, failed: 0, skipped: 0 });
});
