import { toast } from '../kit/toast.tsx';
import { op } from '../lib/ops.ts';

/** Says what was done, with a button that goes back to the snapshot taken before it. */
export function toastUndoable(text: string, id: string | undefined, onUndone?: () => void): void {
  if (id === undefined) return toast(text);
  toast(text, async () => {
    const { notes } = await op('restore_snapshot', { id, confirm: true });
    onUndone?.();
    const more = notes.length > 1 ? ` (and ${notes.length - 1} more like it)` : '';
    toast(notes.length > 0 ? `Undone, except for ${notes[0]}${more}.` : 'Undone.');
  });
}
