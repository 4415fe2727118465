import { ListTree } from 'lucide-preact';
import { Button } from '../kit/button.tsx';
import { closeDialog, Dialog, openDialog } from '../kit/dialog.tsx';
import { Field } from '../kit/field.tsx';
import { PicoPicker } from './pico-picker.tsx';

/** The path of the subtree that something is done to. Empty is the whole mesh. */
export function UnderField({ value, onInput }: { value: string; onInput: (path: string) => void }) {
  const pick = () =>
    openDialog(
      <Dialog title="Choose a pico">
        <PicoPicker
          value={undefined}
          onChange={(pico) => {
            onInput(pico?.path ?? '');
            closeDialog();
          }}
        />
      </Dialog>,
    );
  return (
    <Field label="Under" aside="a path">
      {(control) => (
        <div class="row">
          <input
            {...control}
            class="mono grow"
            placeholder="/"
            spellcheck={false}
            value={value}
            onInput={(event) => onInput(event.currentTarget.value)}
          />
          <Button icon={ListTree} label="Choose a pico" onClick={pick} />
        </div>
      )}
    </Field>
  );
}
