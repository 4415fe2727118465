import { useEffect, useState } from 'preact/hooks';
import type { Notice } from '../../engine/records.ts';
import { useLoad } from '../lib/hooks.ts';
import { Button } from './button.tsx';

export const PAGE_ROWS = 50;

interface PagerProps {
  offset: number;
  total: number;
  onTurn: (offset: number) => void;
}

export function Pager({ offset, total, onTurn }: PagerProps) {
  if (total <= PAGE_ROWS) return null;
  const end = Math.min(offset + PAGE_ROWS, total);
  return (
    <div class="row faint" role="group" aria-label="Pages">
      <Button small repeats disabled={offset === 0} onClick={() => onTurn(offset - PAGE_ROWS)}>
        Previous
      </Button>
      <Button small repeats disabled={end === total} onClick={() => onTurn(end)}>
        Next
      </Button>
      {(offset + 1).toLocaleString()} to {end.toLocaleString()} of {total.toLocaleString()}
    </div>
  );
}

/** Loads a long list a page at a time, and gives the buttons that turn the pages. */
export function usePages<Data extends { total: number }>(
  load: (page: { offset: number; limit: number }) => Promise<Data>,
  keys: unknown[],
  soonAfter?: (notice: Notice) => boolean,
) {
  const [offset, setOffset] = useState(0);
  const loaded = useLoad(() => load({ offset, limit: PAGE_ROWS }), [offset, ...keys], soonAfter);
  const total = loaded.data?.total ?? 0;
  const lastOffset = Math.max(0, Math.ceil(total / PAGE_ROWS) - 1) * PAGE_ROWS;
  useEffect(() => setOffset(0), keys);
  // A list that shrinks may take the open page with it.
  useEffect(() => {
    if (loaded.data && offset > lastOffset) setOffset(lastOffset);
  }, [loaded.data]);
  return { loaded, pager: <Pager offset={offset} total={total} onTurn={setOffset} /> };
}
