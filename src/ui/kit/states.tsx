import { CircleAlert, CircleCheck, Info, type LucideIcon, TriangleAlert } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import type { ErrorBody } from '../../errors.ts';
import { Sentence } from '../editor/code.tsx';
import type { Loaded } from '../lib/hooks.ts';
import { Button } from './button.tsx';

const CALLOUT_ICONS = { good: CircleCheck, bad: CircleAlert, warn: TriangleAlert, plain: Info };

export function Callout({ tone, children }: { tone: keyof typeof CALLOUT_ICONS; children: ComponentChildren }) {
  const Icon = CALLOUT_ICONS[tone];
  return (
    <div class={`callout ${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
      <Icon />
      <div class="grow stack tight">{children}</div>
    </div>
  );
}

export function Problem({ error, children }: { error: ErrorBody | undefined; children?: ComponentChildren }) {
  if (!error) return null;
  // Further lines are code frames, which need their spacing.
  const [sentence = '', ...frames] = error.error.split('\n');
  return (
    <Callout tone="bad">
      <p>
        <Sentence text={sentence} />
      </p>
      {frames.length > 0 && (
        <pre class="frames" tabIndex={0}>
          {frames.join('\n')}
        </pre>
      )}
      {children}
    </Callout>
  );
}

export function Empty(props: {
  icon: LucideIcon;
  title: string;
  actions?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <div class="empty">
      <props.icon />
      <strong>{props.title}</strong>
      <p>{props.children}</p>
      {props.actions && <div class="row">{props.actions}</div>}
    </div>
  );
}

/** Shows loaded data, or that it is on its way, or why it did not come. */
export function Await<Data>({
  loaded,
  children,
}: {
  loaded: Loaded<Data>;
  children: (data: Data) => ComponentChildren;
}) {
  if (loaded.data !== undefined) return <>{children(loaded.data)}</>;
  if (!loaded.error) return <p class="loading">Loading…</p>;
  return (
    <Empty
      icon={CircleAlert}
      title="This could not be loaded"
      actions={<Button onClick={loaded.reload}>Try again</Button>}
    >
      <span role="alert">{loaded.error.error}</span>
    </Empty>
  );
}
