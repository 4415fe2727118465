import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';

/** A disclosure whose content is made, and so loaded, only when it is open. */
export function Fold(props: { summary: ComponentChildren; open?: boolean; children: ComponentChildren }) {
  const [open, setOpen] = useState(props.open ?? false);
  useEffect(() => setOpen((was) => was || props.open === true), [props.open]);
  return (
    <details class="fold" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.summary}</summary>
      {open && <div class="stack tight">{props.children}</div>}
    </details>
  );
}
