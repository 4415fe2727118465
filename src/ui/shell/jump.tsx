import { CornerDownRight } from 'lucide-preact';
import { closeDialog, Dialog, openDialog } from '../kit/dialog.tsx';
import { type Option, Picker } from '../kit/picker.tsx';
import { matches } from '../lib/format.ts';
import { href, navigate, picoHref, route } from '../lib/router.ts';
import { picoOptions } from '../mesh/pico-picker.tsx';
import { findPicos } from '../mesh/store.ts';
import { TAB_TITLES } from '../pico/tabs.ts';
import { PAGES } from './pages.ts';

/** Another pico, on the tab that is open now. */
export function sameTabHref(eci: string): string {
  const [section, , tab] = route.value.path;
  return picoHref(eci, section === 'pico' && tab ? [tab] : undefined);
}

function go(target: string): void {
  closeDialog();
  navigate(target);
}

function optionsFor(search: string): Option[] {
  const [section, eci] = route.value.path;
  const tabs = section === 'pico' && eci ? Object.entries(TAB_TITLES) : [];
  const pages = [
    ...tabs.map(([tab, title]) => ({ title, note: 'this pico', key: picoHref(eci ?? '', [tab]) })),
    ...PAGES.map(({ title, name }) => ({ title, note: 'page', key: href([name]) })),
  ];
  return [
    ...picoOptions(findPicos(search), (pico) => go(sameTabHref(pico.eci))),
    ...pages
      .filter(({ title }) => matches(title, search))
      .map((page) => ({ ...page, icon: <CornerDownRight />, pick: () => go(page.key) })),
  ];
}

export function openJump(): void {
  openDialog(
    <Dialog title="Jump to">
      <Picker label="A pico's name, path or ECI, or a page" optionsFor={optionsFor} />
    </Dialog>,
  );
}

export function listenForJump(): () => void {
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== 'k' || !(event.ctrlKey || event.metaKey) || event.defaultPrevented) return;
    event.preventDefault();
    openJump();
  };
  addEventListener('keydown', onKeyDown);
  return () => removeEventListener('keydown', onKeyDown);
}
