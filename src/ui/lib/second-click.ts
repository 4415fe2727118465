// A double click must act once. A busy button is not enough: by the second click its work may be done, and another
// button, such as the next row's, may have moved under the pointer.
const NEAR_PX = 6;
const QUIET_MS = 400;

/** The click that is being dispatched. */
let current: MouseEvent | undefined;
/** The click that started an action, until that has ended and a moment has passed. */
let guarded: MouseEvent | undefined;

function onClick(event: MouseEvent): void {
  // A click made with a key has no place.
  if (event.detail === 0) return;
  if (guarded && Math.hypot(event.clientX - guarded.clientX, event.clientY - guarded.clientY) < NEAR_PX) {
    event.preventDefault();
    return event.stopPropagation();
  }
  guarded = undefined;
  current = event;
  setTimeout(() => (current = undefined));
}

addEventListener('click', onClick, true);
// Whoever types or chooses between two clicks means the second.
for (const type of ['keydown', 'input']) addEventListener(type, () => (guarded = undefined), true);

/** Ignores further clicks at the place of the present one. Call the function it gives when the action has ended. */
export function ignoreSecondClick(): () => void {
  const click = current;
  if (click) guarded = click;
  return () =>
    setTimeout(() => {
      if (guarded === click) guarded = undefined;
    }, QUIET_MS);
}
