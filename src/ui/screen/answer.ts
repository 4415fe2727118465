// This tab's side of the operations read_screen and show.
import type { ScreenRequest } from '../../ops/ui/open-tabs.ts';
import { TAB_ID } from '../lib/live.ts';
import { op } from '../lib/ops.ts';
import { navigate } from '../lib/router.ts';
import { outlineScreen } from './outline.ts';

const STEP_MS = 120;
const MAX_STEPS = 50;

/** Waits until nothing has been loading for two steps, since one load often leads to another. */
async function settled(): Promise<void> {
  for (let step = 0, quiet = 0; step < MAX_STEPS && quiet < 2; step++) {
    await new Promise((resolve) => setTimeout(resolve, STEP_MS));
    quiet = document.querySelector('main .loading') ? 0 : quiet + 1;
  }
}

async function answer({ id, open }: ScreenRequest): Promise<void> {
  if (open) navigate(open);
  await settled();
  const text = outlineScreen([...document.querySelectorAll('dialog, main, .toasts')]);
  await op('tell_screen', {
    tab: TAB_ID,
    answer: { id, address: location.href.slice(0, 4000), title: document.title.slice(0, 4000), text },
  });
}

/** If the answer cannot be given, the engine tells whoever asked. */
export function answerScreenRequest(request: ScreenRequest): void {
  answer(request).catch(() => undefined);
}

/** Of several tabs in view, the one that was used last is asked. Gives a function that stops. */
export function reportFocus(): () => void {
  const report = () => void op('tell_screen', { tab: TAB_ID }).catch(() => undefined);
  addEventListener('focus', report);
  return () => removeEventListener('focus', report);
}
