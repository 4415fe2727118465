/** As a part starts, it adds the step that stops it. The steps run last first. */
export type Undo = (() => void | Promise<void>)[];

/** Runs every step even if one fails. Gives what was thrown. */
export async function unwind(undo: Undo): Promise<unknown[]> {
  const errors: unknown[] = [];
  for (let step = undo.pop(); step; step = undo.pop()) {
    try {
      await step();
    } catch (error) {
      errors.push(error);
    }
  }
  return errors;
}
