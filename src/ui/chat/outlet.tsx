// The chat panel's place in the shell. The panel's own code loads when it is first opened.
import { signal } from '@preact/signals';
import { MessageSquare } from 'lucide-preact';
import { Await } from '../kit/states.tsx';
import { useOnce } from '../lib/hooks.ts';
import { recall, remember } from '../lib/storage.ts';

const isOpen = signal(recall('chat open') === 'yes');

function setOpen(open: boolean): void {
  isOpen.value = open;
  remember('chat open', open ? 'yes' : undefined);
  if (!open) document.querySelector<HTMLElement>('[aria-controls="chat"]')?.focus();
}

export function ChatToggle() {
  return (
    <li>
      <button
        type="button"
        class="item"
        aria-controls="chat"
        aria-expanded={isOpen.value}
        onClick={() => setOpen(!isOpen.value)}
      >
        <MessageSquare /> Chat
      </button>
    </li>
  );
}

function LoadedPanel() {
  const code = useOnce(() => import('./panel.tsx'), []);
  return <Await loaded={code}>{({ ChatPanel }) => <ChatPanel onHide={() => setOpen(false)} />}</Await>;
}

export function ChatOutlet() {
  return (
    <aside id="chat" class="chat" aria-label="Chat" hidden={!isOpen.value}>
      {isOpen.value && <LoadedPanel />}
    </aside>
  );
}
