/** V8 begins a full collection once buffers have grown by 64 MB. */
const PROMPT_BYTES = 65 * 2 ** 20;
const ITERATORS_PER_PROMPT = 6_000;

let iterators = 0;

/**
 * Call it for each LevelDB iterator. Only a full collection frees those, all in one step, and V8 cannot see what they
 * weigh. After 100,000 that step would hold up every pico, so it is prompted sooner, by a buffer that is never touched.
 */
export function countIterator(): void {
  if (++iterators % ITERATORS_PER_PROMPT === 0) Buffer.allocUnsafeSlow(PROMPT_BYTES);
}
