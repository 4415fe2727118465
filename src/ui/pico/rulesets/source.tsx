import { Download, FlaskConical, Rocket, Undo2 } from 'lucide-preact';
import { useRolloutOf } from '../../deploying/rollouts.tsx';
import { Button, RunKeys } from '../../kit/button.tsx';
import { confirmFirst } from '../../kit/dialog.tsx';
import { Callout, Problem } from '../../kit/states.tsx';
import { plural } from '../../lib/format.ts';
import { useAction } from '../../lib/hooks.ts';
import { type Output, op } from '../../lib/ops.ts';
import { navigate, picoHref } from '../../lib/router.ts';
import type { Pico } from '../tabs.ts';
import { editOf, NEW, setEdit } from './edits.ts';
import { announce, unlessItBreaks } from './install.tsx';
import { SourceEditor } from './source-editor.tsx';
import { STARTER } from './starter.ts';

export type Ruleset = Output<'get_ruleset'>;

export const hasUrl = ({ url }: { url: string }) => !/^(inline|bundled):/.test(url);

/** Edits an installed ruleset, or without one a new ruleset. */
export function Source(props: { pico: Pico; ruleset?: Ruleset; onInstalled?: (ruleset: Ruleset) => void }) {
  const { pico, ruleset, onInstalled } = props;
  const key = ruleset?.rid ?? NEW;
  const original = ruleset?.source ?? STARTER;
  const edit = editOf(pico, key);
  const source = edit?.source ?? original;

  async function rehearse(same: Ruleset | undefined) {
    const request = { eci: pico.eci, source, url: same && hasUrl(same) ? same.url : undefined, config: same?.config };
    const { breaks } = await op('install_ruleset', { ...request, dryRun: true });
    await unlessItBreaks(breaks, 'Install', async () => finish(await op('install_ruleset', request), same));
  }

  function finish(result: Output<'install_ruleset'>, same: Ruleset | undefined) {
    announce('Installed', result);
    if (same) {
      // Shown before the edit is dropped, or the editor would flash the old text. What was typed meanwhile stays.
      onInstalled?.({ ...same, source, hash: result.hash });
      const typed = editOf(pico, key)?.source ?? source;
      return setEdit(pico, key, typed === source ? undefined : { source: typed, base: result.hash });
    }
    setEdit(pico, key, undefined);
    navigate(picoHref(pico.eci, ['rulesets', result.rid, 'source']));
  }

  const install = useAction(async () => {
    if (ruleset?.bundled) return;
    const { rid, errors } = await op('validate_krl', { source });
    if (errors.length > 0) throw new Error(`Not installed: fix the ${plural(errors.length, 'error')} above first.`);
    if (rid === ruleset?.rid) return rehearse(ruleset);
    const replaces = pico.rulesets.some((each) => each.rid === rid);
    if (!replaces && !ruleset) return rehearse(undefined);
    const text = [
      ruleset &&
        `You changed the ruleset's id, so this is another ruleset. ${ruleset.rid} stays installed, and keeps its state.`,
      replaces && `This pico already has ${rid}. Its code is replaced and its state kept.`,
    ]
      .filter(Boolean)
      .join(' ');
    const verb = replaces ? 'Replace' : 'Install';
    confirmFirst({ title: `${verb} ${rid}${replaces ? '' : ` beside ${key}`}?`, text, verb }, () =>
      rehearse(undefined),
    );
  });
  const rollOut = useRolloutOf(source);
  const discard = () =>
    confirmFirst(
      { title: 'Discard your edits?', text: 'What you typed since the last install is lost.', verb: 'Discard' },
      () => setEdit(pico, key, undefined),
    );
  const onChange = (typed: string) => {
    install.forget();
    setEdit(pico, key, typed === original ? undefined : { source: typed, base: edit?.base ?? ruleset?.hash });
  };

  return (
    <>
      <SourceEditor
        eci={pico.eci}
        rid={ruleset?.rid}
        source={source}
        installed={original}
        readOnly={ruleset?.bundled}
        onChange={onChange}
        onRun={install.run}
      />
      {!ruleset?.bundled && (
        <div class="source-foot stack tight">
          {edit && ruleset && edit.base !== ruleset.hash && (
            <Callout tone="warn">
              Another version was installed since you began. Installing your edits replaces it.
            </Callout>
          )}
          <Problem error={install.error} />
          <div class="row">
            <Button kind="primary" icon={Download} busy={install.busy} onClick={install.run}>
              Install <RunKeys />
            </Button>
            {edit && ruleset && (
              <Button icon={FlaskConical} href={picoHref(pico.eci, ['testing'], { rid: ruleset.rid })}>
                Dry-run it first
              </Button>
            )}
            {ruleset && (
              <Button icon={Rocket} onClick={rollOut}>
                Roll out…
              </Button>
            )}
            {edit && (
              <Button kind="quiet" icon={Undo2} onClick={discard}>
                Discard edits
              </Button>
            )}
            {edit && ruleset && hasUrl(ruleset) && (
              <span class="faint">A flush replaces edits by what is at the URL.</span>
            )}
          </div>
        </div>
      )}
    </>
  );
}
