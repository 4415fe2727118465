import { toast } from '../kit/toast.tsx';
import { op } from '../lib/ops.ts';

/** Says what was done, with a button that goes back to the snapshot taken before it. */
export function toastUndoable(text: string, id: string | undefined): void {
  toast(
    text,
    id === undefined ? undefined : () => op('restore_snapshot', { id, confirm: true }).then(() => toast('Undone.')),
  );
}
