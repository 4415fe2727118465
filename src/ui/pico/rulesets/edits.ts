// Source that was typed and not yet installed. It lasts as long as the browser tab, through reloads.
import { signal } from '@preact/signals';
import { recall, remember } from '../../lib/storage.ts';
import type { Pico } from '../tabs.ts';

/** Stands for the ruleset being written, in addresses too. No rid can be spelled so. */
export const NEW = '+new';

export interface Edit {
  source: string;
  /** The hash of the installed version that the edit began from. */
  base?: string;
}

const edits = signal(JSON.parse(recall('edits', 'sessionStorage') ?? '{}') as Record<string, Edit | undefined>);

export function editOf(pico: Pico, rid: string): Edit | undefined {
  return edits.value[`${pico.id} ${rid}`];
}

export function setEdit(pico: Pico, rid: string, edit: Edit | undefined): void {
  edits.value = { ...edits.value, [`${pico.id} ${rid}`]: edit };
  remember('edits', JSON.stringify(edits.value), 'sessionStorage');
}
