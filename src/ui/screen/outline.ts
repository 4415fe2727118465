// The page as indented text for an agent: what a screen reader would say, without the secrets.
import { MASK, Masker } from '../../masking.ts';
import { maskAssignments, namesSecret } from '../lib/secrets.ts';

const MAX_CHARACTERS = 30_000;
const GROUPS = 'dialog, nav, form[aria-label], section[aria-label], [role="group"], [role="alert"], [role="log"]';

class Outline {
  readonly lines: string[] = [];
  /** The values that were masked, which must not show where a ruleset echoed them either. */
  readonly secrets: string[] = [];
  private words = '';

  private endLine(depth: number): void {
    const line = this.words.replace(/\s+/g, ' ').trim();
    if (line) this.lines.push('  '.repeat(depth) + line);
    this.words = '';
  }

  private mask(value: string): string {
    this.secrets.push(value.replace(/^"|"$/g, ''));
    return value && MASK;
  }

  private field(field: HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement): string {
    const label = field.ariaLabel ?? field.labels?.[0]?.textContent ?? '';
    if (field instanceof HTMLInputElement && field.type === 'checkbox') return `[${field.checked ? 'x' : ' '}] `;
    const value = field instanceof HTMLSelectElement ? (field.selectedOptions[0]?.text ?? '') : field.value;
    const hidden = field.type === 'password' || namesSecret(label) || field.closest('[data-secret]') !== null;
    return ` [field ${label}: ${hidden ? this.mask(value) : value.replaceAll('\n', ' ⏎ ')}] `;
  }

  /** What stands for an element that is told in one piece. */
  private whole(element: Element): string | undefined {
    if (element.matches('input, textarea, select')) return this.field(element as HTMLInputElement);
    if (element.matches('[data-secret]')) return this.mask(element.textContent ?? '');
    if (element.matches('svg, img')) return element.ariaLabel ? ` (${element.ariaLabel}) ` : '';
    if (!element.matches('button, a[href]')) return undefined;
    const inner = new Outline();
    inner.addChildren(element, 0);
    this.secrets.push(...inner.secrets);
    const state = element.matches('[aria-current], [aria-pressed="true"]')
      ? ', current'
      : element.matches(':disabled')
        ? ', disabled'
        : '';
    return ` [${element.matches('a') ? 'link' : 'button'}${state}: ${element.ariaLabel ?? inner.lines.join(' ')}] `;
  }

  addChildren(parent: Node, depth: number): void {
    for (const child of parent.childNodes) this.add(child, depth);
    this.endLine(depth);
  }

  add(node: Node, depth: number): void {
    if (node instanceof Text) this.words += node.data;
    if (
      !(node instanceof Element) ||
      node.matches('[hidden], [aria-hidden="true"], label[for], script, style, datalist')
    )
      return;
    const whole = this.whole(node);
    const page =
      node instanceof HTMLIFrameElement ? new DOMParser().parseFromString(node.srcdoc, 'text/html') : undefined;
    // A sandboxed frame cannot be looked into, so its markup is parsed again, and has no styles to ask.
    const display =
      getComputedStyle(node).display || (node.matches('span, b, i, em, strong, code, td, th') ? 'inline' : 'block');
    if (display === 'none') return;
    if (whole !== undefined) {
      this.words += whole;
    } else if (page || node.matches(GROUPS)) {
      this.endLine(depth);
      const name = node.ariaLabel ?? node.getAttribute('title');
      this.lines.push(
        `${'  '.repeat(depth)}${page ? 'page' : (node.role ?? node.localName)}${name ? ` "${name}"` : ''}:`,
      );
      this.addChildren(page?.body ?? node, depth + 1);
    } else if (
      display.startsWith('inline') ||
      display === 'table-cell' ||
      node.matches('.row > :not(div, p, h1, h2, h3), a *')
    ) {
      for (const child of node.childNodes) this.add(child, depth);
      if (display !== 'inline' || node.matches('td, th')) this.words += node.matches('td, th') ? ' | ' : ' ';
    } else {
      this.endLine(depth);
      if (node.matches('h1, h2, h3')) this.words = `${'#'.repeat(Number(node.localName[1]))} `;
      this.addChildren(node, depth);
    }
  }
}

export function outlineScreen(parts: Element[]): string {
  const outline = new Outline();
  for (const part of parts) outline.add(part, 0);
  const masker = new Masker();
  for (const secret of outline.secrets) masker.learnValue(secret);
  const text = masker.text(maskAssignments(outline.lines.join('\n')));
  return text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS)}\n… (cut short)` : text;
}
