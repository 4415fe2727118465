import { Check, Copy, type LucideIcon } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { useAction } from '../lib/hooks.ts';
import { toastFailure } from './toast.tsx';

interface ButtonProps {
  kind?: 'primary' | 'danger' | 'quiet';
  small?: boolean;
  icon?: LucideIcon;
  /** The accessible name. A button with a label and no children shows only its icon. */
  label?: string;
  submit?: boolean;
  disabled?: boolean;
  busy?: boolean;
  /** While a returned promise is pending the button is busy; if it rejects, a toast says why. */
  onClick?: () => unknown;
  /** Each of several quick clicks counts, as on a zoom button. `onClick` must then be done at once. */
  repeats?: boolean;
  href?: string;
  children?: ComponentChildren;
}

export function Button({
  kind,
  small,
  icon: Icon,
  label,
  submit,
  disabled,
  busy,
  onClick,
  repeats,
  href,
  children,
}: ButtonProps) {
  const click = useAction(async () => {
    try {
      await onClick?.();
    } catch (error) {
      toastFailure(error);
    }
  });
  const classes = ['button', kind, small && 'small', !children && 'icon quiet'].filter(Boolean).join(' ');
  const shared = { class: classes, 'aria-label': label, title: label };
  const content = (
    <>
      {Icon && <Icon aria-hidden />}
      {children}
    </>
  );
  if (href) {
    return (
      <a {...shared} href={href}>
        {content}
      </a>
    );
  }
  return (
    <button
      {...shared}
      type={submit ? 'submit' : 'button'}
      disabled={disabled}
      aria-busy={busy || click.busy}
      onClick={onClick && (() => (repeats ? onClick() : click.run()))}
    >
      {content}
    </button>
  );
}

export const MODIFIER = /Mac|iPhone|iPad/.test(navigator.userAgent) ? '⌘' : 'Ctrl';

export function RunKeys() {
  return <kbd aria-hidden>{MODIFIER} ↵</kbd>;
}

async function copy(text: string): Promise<void> {
  if (!isSecureContext) throw new Error('The browser allows copying only on localhost or over HTTPS.');
  await navigator.clipboard.writeText(text);
}

/** `text` may give undefined to decline, having told the user why. */
export function CopyButton(props: { text: () => string | undefined; label?: string; children?: ComponentChildren }) {
  const [copied, setCopied] = useState(false);
  const onClick = async () => {
    const text = props.text();
    if (text === undefined) return;
    await copy(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  return (
    <>
      <Button kind="quiet" small icon={copied ? Check : Copy} label={props.label} onClick={onClick}>
        {props.children}
      </Button>
      <span class="visually-hidden" aria-live="polite">
        {copied && 'Copied'}
      </span>
    </>
  );
}
