import {
  acceptCompletion,
  autocompletion,
  type CompletionContext,
  moveCompletionSelection,
  selectedCompletion,
} from '@codemirror/autocomplete';
import type { Extension } from '@codemirror/state';
import { type Command, keymap } from '@codemirror/view';
import { op } from '../lib/ops.ts';

interface Place {
  eci: string;
  rid?: string;
  console?: boolean;
}

const acceptFirst: Command = (view) =>
  (selectedCompletion(view.state) !== null || moveCompletionSelection(true)(view)) && acceptCompletion(view);

/** The engine says what fits at the cursor. `place` is asked each time, so it may change. */
export function completion(place: () => Place): Extension {
  const source = async (context: CompletionContext) => {
    if (!context.explicit && !context.matchBefore(/[\w$.@]|[\w$]:|(event |attr\(|attrs\{)"/)) return null;
    const asked = { ...place(), source: context.state.doc.toString(), offset: context.pos };
    // Typing goes on without suggestions while the engine cannot be reached.
    const { names, from = context.pos } = await op('krl_completions', asked).catch(() => ({
      names: [],
      from: undefined,
    }));
    // In a selector, the names after a colon are others than those before it.
    const validFor = names.some(({ label }) => label.includes(':')) ? /^[\w$]*:?[\w$]*$/ : /^@?[\w$]*$/;
    return { from, options: names, validFor };
  };
  // Nothing is selected until the user picks it, so Enter never turns what was typed into a suggestion.
  const popup = autocompletion({ override: [source], icons: false, selectOnOpen: false, interactionDelay: 0 });
  return [popup, keymap.of([{ key: 'Tab', run: acceptFirst }])];
}
