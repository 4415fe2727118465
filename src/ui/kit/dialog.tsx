import { signal } from '@preact/signals';
import { X } from 'lucide-preact';
import { type ComponentChildren, Fragment } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { useAction } from '../lib/hooks.ts';
import { Button } from './button.tsx';
import { Form } from './field.tsx';
import { Problem } from './states.tsx';

const shown = signal<{ content: ComponentChildren } | undefined>(undefined);

/** Shows a dialog in place of any other. */
export function openDialog(content: ComponentChildren): void {
  shown.value = { content };
}

export function closeDialog(): void {
  shown.value = undefined;
}

addEventListener('hashchange', closeDialog);

export function DialogOutlet() {
  return <Fragment key={shown.value}>{shown.value?.content}</Fragment>;
}

export function Dialog({ title, wide, children }: { title: string; wide?: boolean; children: ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>('input, select, textarea')?.focus();
    // The page is inert until the dialog has left it.
    return () => queueMicrotask(() => opener instanceof HTMLElement && opener.focus());
  }, []);
  return (
    <dialog ref={dialog} class={wide ? 'wide' : undefined} aria-labelledby={titleId} onClose={closeDialog}>
      <div class="stack">
        <div class="row">
          <h2 id={titleId} class="grow">
            {title}
          </h2>
          <Button icon={X} label="Close" onClick={closeDialog} />
        </div>
        {children}
      </div>
    </dialog>
  );
}

interface FormDialogProps {
  title: string;
  /** The submit button's text. */
  verb: string;
  danger?: boolean;
  wide?: boolean;
  /** The dialog closes unless this gives `false` or throws. */
  onSubmit: () => unknown;
  children: ComponentChildren;
}

export function FormDialog({ title, verb, danger, wide, onSubmit, children }: FormDialogProps) {
  const submit = useAction(async () => {
    const own = shown.value;
    if ((await onSubmit()) !== false && shown.value === own) closeDialog();
  });
  return (
    <Dialog title={title} wide={wide}>
      <Form onSubmit={submit.run} onInput={submit.forget}>
        {children}
        <Problem error={submit.error} />
        <div class="row dialog-actions">
          <Button onClick={closeDialog}>Cancel</Button>
          <Button submit kind={danger ? 'danger' : 'primary'} busy={submit.busy}>
            {verb}
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}

/** Asks before something is destroyed. */
export function confirmFirst(question: { title: string; text: string; verb: string }, action: () => unknown): void {
  openDialog(
    <FormDialog title={question.title} verb={question.verb} danger onSubmit={action}>
      <p class="soft">{question.text}</p>
    </FormDialog>,
  );
}
