import { useId, useState } from 'preact/hooks';
import type { JsonMap } from '../../../json.ts';
import { Sentence } from '../../editor/code.tsx';
import { Dialog, FormDialog, openDialog } from '../../kit/dialog.tsx';
import { Field, TextField } from '../../kit/field.tsx';
import { Rows } from '../../kit/parts.tsx';
import { toast } from '../../kit/toast.tsx';
import { plural } from '../../lib/format.ts';
import { useOnce } from '../../lib/hooks.ts';
import { type Output, op } from '../../lib/ops.ts';
import { navigate, picoHref } from '../../lib/router.ts';
import type { Pico } from '../tabs.ts';
import { readField } from '../testing/fields.ts';

type Installed = Output<'install_ruleset'>;

export function announce(verb: string, { rid, tools, warnings }: Installed): void {
  const notes = [
    tools.added.length > 0 && `${plural(tools.added.length, 'tool')} added`,
    tools.removed.length > 0 && `${tools.removed.join(', ')} removed`,
    warnings.length > 0 && plural(warnings.length, 'warning'),
  ].filter(Boolean);
  toast(`${verb} ${rid}${notes.length > 0 ? `: ${notes.join('; ')}` : ''}.`);
}

function Breaks({ breaks }: Pick<Installed, 'breaks'>) {
  return <Rows items={breaks}>{({ message }) => <Sentence text={message} />}</Rows>;
}

export async function flush({ eci }: Pico, url: string): Promise<void> {
  const result = await op('flush_ruleset', { eci, url });
  announce('Flushed', result);
  if (result.breaks.length === 0) return;
  openDialog(
    <Dialog title="The flush broke something" wide>
      <Breaks breaks={result.breaks} />
      <p class="faint">Versions has the source from before.</p>
    </Dialog>,
  );
}

/** Makes a change of code at once, or after asking if its dry run found that it breaks something. */
export async function unlessItBreaks(
  breaks: Installed['breaks'],
  verb: string,
  change: () => Promise<void>,
): Promise<void> {
  if (breaks.length === 0) return change();
  openDialog(
    <FormDialog title="This would break something" verb={`${verb} anyway`} danger wide onSubmit={change}>
      <Breaks breaks={breaks} />
    </FormDialog>,
  );
}

export function InstallByUrl({ pico }: { pico: Pico }) {
  const [url, setUrl] = useState('');
  const [configText, setConfigText] = useState('');
  const [tried, setTried] = useState(false);
  const suggestions = useId();
  const bundled = useOnce(() => op('list_bundled_rulesets', {}), []).data?.rulesets ?? [];
  const config = readField({ name: 'config', type: 'Map', required: false }, { text: configText.trim() });
  const urlProblem = URL.canParse(url.trim())
    ? undefined
    : 'Enter a URL that starts with https://, http:// or file://.';

  const install = async () => {
    setTried(true);
    if (urlProblem || config.problem) return false;
    const request = { eci: pico.eci, url: url.trim(), config: config.value as JsonMap | undefined };
    const { breaks } = await op('install_ruleset', { ...request, dryRun: true });
    return unlessItBreaks(breaks, 'Install', async () => {
      const result = await op('install_ruleset', request);
      announce('Installed', result);
      navigate(picoHref(pico.eci, ['rulesets', result.rid]));
    });
  };
  return (
    <FormDialog title="Install from a URL" verb="Install" onSubmit={install}>
      <Field
        label="URL"
        help="The engine fetches it, so a file: URL is on the engine's machine."
        problem={tried ? urlProblem : undefined}
      >
        {(control) => (
          <input
            {...control}
            class="mono"
            list={suggestions}
            spellcheck={false}
            value={url}
            onInput={(event) => setUrl(event.currentTarget.value)}
          />
        )}
      </Field>
      <datalist id={suggestions}>
        {bundled
          .filter(({ rid }) => !pico.rulesets.some((each) => each.rid === rid))
          .map((ruleset) => (
            <option key={ruleset.rid} value={ruleset.url} />
          ))}
      </datalist>
      <TextField
        label="Config"
        aside="optional"
        help="A JSON object, which the ruleset reads as meta:rulesetConfig."
        mono
        multiline
        value={configText}
        onInput={setConfigText}
        problem={tried ? config.problem : undefined}
      />
    </FormDialog>
  );
}
