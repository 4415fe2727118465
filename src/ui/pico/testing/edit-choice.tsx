import { useState } from 'preact/hooks';
import { type Choice, SelectField } from '../../kit/field.tsx';
import { editOf } from '../rulesets/edits.ts';
import type { Pico } from '../tabs.ts';

const INSTALLED = '';

/**
 * Which pending edits a dry run uses. An event reaches every ruleset, so all are offered, first those of the ruleset
 * in view. The engine tries one candidate at a time.
 */
export function useEditChoice(pico: Pico, inView: string) {
  const [picked, setPicked] = useState<string>();
  const edits = pico.rulesets.flatMap(({ rid }) => {
    const source = editOf(pico, rid)?.source;
    return source === undefined ? [] : [{ rid, source }];
  });
  const of = (wanted: string | undefined) => edits.find(({ rid }) => rid === wanted);
  const edit = picked === INSTALLED ? undefined : (of(picked) ?? of(inView) ?? edits[0]);
  const choices = edits.map(({ rid }): Choice => [rid, `My edits of ${rid}`]);
  const field = edits.length > 0 && (
    <SelectField
      label="Dry runs and traces use"
      value={edit?.rid ?? INSTALLED}
      choices={[...choices, [INSTALLED, 'Only what is installed']]}
      onInput={setPicked}
    />
  );
  return { edit, field };
}
