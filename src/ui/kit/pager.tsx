import { useEffect, useState } from 'preact/hooks';
import type { Notice } from '../../engine/records.ts';
import { useLoad } from '../lib/hooks.ts';
import { Button } from './button.tsx';

const limit = 50;

/** Loads a long list a page at a time, and gives the buttons that turn the pages. */
export function usePages<Data extends { total: number }>(
  load: (page: { offset: number; limit: number }) => Promise<Data>,
  keys: unknown[],
  soonAfter?: (notice: Notice) => boolean,
) {
  const [offset, setOffset] = useState(0);
  const loaded = useLoad(() => load({ offset, limit }), [offset, ...keys], soonAfter);
  const total = loaded.data?.total ?? 0;
  const lastOffset = Math.max(0, Math.ceil(total / limit) - 1) * limit;
  useEffect(() => setOffset(0), keys);
  // A list that shrinks may take the open page with it.
  useEffect(() => {
    if (loaded.data && offset > lastOffset) setOffset(lastOffset);
  }, [loaded.data]);

  const pager = total > limit && (
    <div class="row faint" role="group" aria-label="Pages">
      <Button small repeats disabled={offset === 0} onClick={() => setOffset(offset - limit)}>
        Previous
      </Button>
      <Button small repeats disabled={offset >= lastOffset} onClick={() => setOffset(offset + limit)}>
        Next
      </Button>
      {(offset + 1).toLocaleString()} to {Math.min(offset + limit, total).toLocaleString()} of {total.toLocaleString()}
    </div>
  );
  return { loaded, pager };
}
