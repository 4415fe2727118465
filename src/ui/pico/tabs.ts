import type { Notice } from '../../engine/records.ts';
import type { Output } from '../lib/ops.ts';
import { picoHref } from '../lib/router.ts';

export const TAB_TITLES = {
  testing: 'Testing',
  rulesets: 'Rulesets',
  channels: 'Channels',
  relationships: 'Relationships',
  logs: 'Logs',
  pages: 'Pages',
  about: 'About',
};

export type Pico = Output<'describe_pico'>;

export interface TabProps {
  pico: Pico;
}

/** Picks this pico's notices of the given types. */
export function noticesOf(pico: Pico, ...types: Notice['type'][]): (notice: Notice) => boolean {
  return (notice) => notice.picoId === pico.id && types.includes(notice.type);
}

/** The pico's own rulesets, then the bundled ones. */
export function ownFirst(pico: Pico): Pico['rulesets'] {
  return pico.rulesets.toSorted((a, b) => Number(a.bundled) - Number(b.bundled));
}

/** `edited`: the line counts in the user's edits, and not in the installed source. */
export function sourceHref(eci: string, rid: string, line: number, edited = false): string {
  return picoHref(eci, ['rulesets', rid, 'source'], { line: String(line), edited: edited ? 'yes' : undefined });
}
