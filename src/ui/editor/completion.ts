import {
  acceptCompletion,
  autocompletion,
  type Completion,
  type CompletionContext,
  moveCompletionSelection,
  selectedCompletion,
} from '@codemirror/autocomplete';
import { syntaxTree } from '@codemirror/language';
import type { Extension } from '@codemirror/state';
import { type Command, keymap } from '@codemirror/view';
import type { Output } from '../lib/ops.ts';

export type Vocabulary = Output<'krl_completions'>;

const acceptFirst: Command = (view) =>
  (selectedCompletion(view.state) !== null || moveCompletionSelection(true)(view)) && acceptCompletion(view);

/** Completes operators after a dot and names elsewhere. `vocabulary` is asked each time, so it may arrive late. */
export function completion(vocabulary: () => Vocabulary | undefined, keywords: string[] = []): Extension {
  const source = (context: CompletionContext) => {
    const word = context.matchBefore(/[A-Za-z_$][\w$]*(:[\w$]*)?/);
    const from = word?.from ?? context.pos;
    const afterDot = context.state.sliceDoc(from - 1, from) === '.';
    if (!word && !afterDot && !context.explicit) return null;
    if (/string|comment/.test(syntaxTree(context.state).resolveInner(context.pos, -1).name)) return null;
    const { names = [], operators = [] } = vocabulary() ?? {};
    const options: Completion[] = afterDot ? operators : [...names, ...keywords.map((label) => ({ label }))];
    return { from, options, validFor: /^[\w$]*(:[\w$]*)?$/ };
  };
  // Nothing is selected until the user picks it, so Enter never turns what was typed into a suggestion.
  const popup = autocompletion({ override: [source], icons: false, selectOnOpen: false, interactionDelay: 0 });
  return [popup, keymap.of([{ key: 'Tab', run: acceptFirst }])];
}
