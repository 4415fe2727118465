import { signal } from '@preact/signals';
import { CircleAlert, CircleCheck, X } from 'lucide-preact';
import { useAction } from '../lib/hooks.ts';
import { errorBody } from '../lib/http.ts';

interface Toast {
  text: string;
  failed?: boolean;
  undo?: () => Promise<unknown>;
}

const MAX_TOASTS = 3;
const toasts = signal<Toast[]>([]);

function dismiss(toast: Toast): void {
  toasts.value = toasts.value.filter((other) => other !== toast);
}

function show(toast: Toast): void {
  toasts.value = [...toasts.value, toast].slice(-MAX_TOASTS);
  if (!toast.failed) setTimeout(() => dismiss(toast), toast.undo ? 20_000 : 4000);
}

export function toast(text: string, undo?: Toast['undo']): void {
  show({ text, undo });
}

/** Stays until it is dismissed. */
export function toastFailure(error: unknown): void {
  show({ text: errorBody(error).error, failed: true });
}

function Undo({ toast }: { toast: Toast }) {
  const undo = useAction(() => {
    dismiss(toast);
    return toast.undo?.().catch(toastFailure);
  });
  return (
    <button type="button" class="button small" onClick={() => undo.run()}>
      Undo
    </button>
  );
}

export function Toasts() {
  return (
    <div class="toasts" role="status">
      {toasts.value.map((toast) => (
        <div key={toast} class="toast">
          {toast.failed ? <CircleAlert class="toned bad" /> : <CircleCheck class="toned good" />}
          <span>{toast.text}</span>
          {toast.undo && <Undo toast={toast} />}
          <button type="button" class="button icon quiet" aria-label="Dismiss" onClick={() => dismiss(toast)}>
            <X />
          </button>
        </div>
      ))}
    </div>
  );
}
