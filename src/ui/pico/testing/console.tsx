import { EditorView, keymap, placeholder } from '@codemirror/view';
import { Bookmark, CornerDownLeft, Eraser, SquareTerminal } from 'lucide-preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { Krl, Sentence } from '../../editor/code.tsx';
import { completion } from '../../editor/completion.ts';
import { Editor } from '../../editor/editor.tsx';
import { Button } from '../../kit/button.tsx';
import { openDialog } from '../../kit/dialog.tsx';
import { Inspector } from '../../kit/inspector.tsx';
import { useAction, useDraft } from '../../lib/hooks.ts';
import { ownFirst, type Pico } from '../tabs.ts';
import type { Memory } from './memory.ts';
import type { Request } from './requests.ts';
import { type Run, run } from './run.ts';
import { SaveRequest } from './save-request.tsx';

const MAX_LINES = 50;

interface Props {
  pico: Pico;
  memory: Memory;
  /** The ruleset in view, which the console follows until another is chosen. */
  rid: string;
  /** An expression picked from the history or the saved requests. */
  recalled: (Request & { id: string }) | undefined;
}

export function Console({ pico, memory, rid: shownRid, recalled }: Props) {
  const [chosen, setChosen] = useDraft(`console rid ${pico.id}`, () => '');
  const [text, setText] = useDraft(`console text ${pico.id}`, () => '');
  const [transcript, setTranscript] = useDraft<{ request: Request; run: Run }[]>(`console lines ${pico.id}`, () => []);
  const rid = pico.rulesets.some((ruleset) => ruleset.rid === chosen) ? chosen : shownRid;
  const view = useRef<EditorView>(null);
  const output = useRef<HTMLDivElement>(null);
  /** How far back in the history the input is, and what was being typed before. */
  const cursor = useRef({ back: 0, typed: '' });

  const evaluate = useAction(async () => {
    const label = view.current?.state.doc.toString().trim();
    if (!label) return;
    const request: Request = { kind: 'console', rid, label };
    cursor.current.back = 0;
    setText('');
    const finished = await run(request, { eci: pico.eci, mode: 'send' });
    setTranscript([...transcript, { request, run: finished }].slice(-MAX_LINES));
    memory.record(request, finished);
  });

  function browse({ state }: EditorView, step: 1 | -1): boolean {
    if (state.doc.lineAt(state.selection.main.head).number !== (step === 1 ? 1 : state.doc.lines)) return false;
    const requests = [...transcript.map(({ request }) => request).reverse(), ...(memory.loaded.data?.history ?? [])];
    const past = new Set(requests.filter(({ kind }) => kind === 'console').map(({ label }) => label));
    if (cursor.current.back === 0) cursor.current.typed = state.doc.toString();
    const wanted = [cursor.current.typed, ...past][cursor.current.back + step];
    if (wanted === undefined) return false;
    cursor.current.back += step;
    setText(wanted);
    return true;
  }

  const place = { eci: pico.eci, rid, console: true };
  const latest = useRef({ browse, evaluate, place });
  latest.current = { browse, evaluate, place };
  const extensions = () => [
    completion(() => latest.current.place),
    keymap.of([
      { key: 'ArrowUp', run: (editor) => latest.current.browse(editor, 1) },
      { key: 'ArrowDown', run: (editor) => latest.current.browse(editor, -1) },
      {
        key: 'Enter',
        run() {
          latest.current.evaluate.run();
          return true;
        },
      },
    ]),
    placeholder('An expression, such as ent:name'),
    EditorView.lineWrapping,
  ];

  useEffect(() => {
    if (!recalled) return;
    setChosen(recalled.rid);
    setText(recalled.label);
    view.current?.focus();
  }, [recalled?.id]);
  useLayoutEffect(() => {
    output.current?.scrollTo({ top: output.current.scrollHeight });
  }, [transcript.at(-1)]);

  return (
    <section class="console" aria-label="Console">
      <div class="row console-head">
        <SquareTerminal />
        <h2>Console</h2>
        <select
          aria-label="Ruleset to evaluate in"
          value={rid}
          onChange={(event) => setChosen(event.currentTarget.value)}
        >
          {ownFirst(pico).map((ruleset) => (
            <option key={ruleset.rid}>{ruleset.rid}</option>
          ))}
        </select>
        <span class="faint grow">read-only</span>
        {transcript.length > 0 && <Button icon={Eraser} label="Clear the console" onClick={() => setTranscript([])} />}
      </div>
      <div
        ref={output}
        class="console-output"
        role="log"
        aria-label="Console output"
        tabIndex={transcript.length > 0 ? 0 : -1}
      >
        {transcript.map((line) => (
          <div key={line} class="console-line">
            <Krl source={line.request.label} />
            <Button
              icon={Bookmark}
              label="Save this expression"
              onClick={() => openDialog(<SaveRequest memory={memory} request={line.request} name="" />)}
            />
            {line.run.error ? (
              <p class="toned bad">
                <Sentence text={line.run.error.error} />
              </p>
            ) : (
              <Inspector value={line.run.value} from={line.request.label} />
            )}
          </div>
        ))}
      </div>
      <div class="console-input">
        <Editor
          class="grow"
          label="KRL expression"
          view={view}
          value={text}
          onChange={setText}
          onRun={evaluate.run}
          extensions={extensions}
        />
        <Button icon={CornerDownLeft} label="Evaluate" busy={evaluate.busy} onClick={evaluate.run} />
      </div>
    </section>
  );
}
