// The frame of the pages that are served without the UI.
import { hash } from 'node:crypto';
import type { Response } from 'express';
import { STYLE } from './style.ts';

/** Text that is HTML already. Anything else is escaped on its way into a page. */
export class Markup {
  constructor(readonly text: string) {}
}

type Part = string | number | Markup | false | undefined | Part[];

function render(part: Part): string {
  if (part instanceof Markup) return part.text;
  if (Array.isArray(part)) return part.map(render).join('');
  if (part === false || part === undefined) return '';
  return String(part).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function html(literals: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(literals.map((literal, index) => literal + render(parts[index])).join(''));
}

const allow = (source: string) => `'sha256-${hash('sha256', source, 'base64')}'`;

/** Only the page's own style and script run, and no other page may frame it. */
export function sendPage(
  response: Response,
  { title, body, script }: { title: string; body: Markup; script?: string },
): void {
  const scripting = script ? `; script-src ${allow(script)}; connect-src 'self'` : '';
  response.set({
    'content-security-policy':
      "default-src 'none'; base-uri 'none'; frame-ancestors 'none'; img-src data:; " +
      `style-src ${allow(STYLE)}${scripting}`,
    'x-frame-options': 'DENY',
    'x-content-type-options': 'nosniff',
    'referrer-policy': 'same-origin',
  });
  const page = html`<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <link rel="icon" href="data:,">
    <title>${title} · picomesh</title>
    <style>${new Markup(STYLE)}</style>
  </head>
  <body>
    <main><p class="brand">picomesh</p>${body}</main>
    ${script && html`<script>${new Markup(script)}</script>`}
  </body>
</html>`;
  response.type('html').send(page.text);
}
