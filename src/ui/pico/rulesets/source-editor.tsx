import { indentWithTab } from '@codemirror/commands';
import { lintGutter, lintKeymap, setDiagnostics } from '@codemirror/lint';
import { searchKeymap } from '@codemirror/search';
import { EditorState } from '@codemirror/state';
import { EditorView, highlightActiveLine, keymap, lineNumbers } from '@codemirror/view';
import { CircleAlert, CircleCheck, TriangleAlert } from 'lucide-preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Diagnostic } from '../../../krl/diagnostics.ts';
import { Sentence } from '../../editor/code.tsx';
import { completion } from '../../editor/completion.ts';
import { Editor, offsetOf } from '../../editor/editor.tsx';
import { useOnce, useSettled } from '../../lib/hooks.ts';
import { op } from '../../lib/ops.ts';
import { param, route } from '../../lib/router.ts';
import { lineAfterEdits, lineOfRule } from './lines.ts';

interface Props {
  eci: string;
  /** Absent for a ruleset that is not installed yet. */
  rid?: string;
  source: string;
  /** The source before the user's edits. */
  installed: string;
  readOnly?: boolean;
  onChange: (source: string) => void;
  onRun: () => void;
}

function moveTo(view: EditorView | null, line: number, column?: number): void {
  if (!view) return;
  const anchor = offsetOf(view.state.doc, line, column);
  view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: 'center' }) });
  view.focus();
}

/** The line that the address points at, by number or by the name of a rule. */
function wantedLine(source: string, installed: string): number {
  const [rule, line] = [param('rule'), Number(param('line')) || 0];
  if (rule) return lineOfRule(source, rule);
  return line === 0 || param('edited') ? line : lineAfterEdits(installed, source, line);
}

/** The message and its hint, without the position that the editor shows anyway. */
function adviceOf({ message, hint = '' }: Diagnostic): string {
  return `${message.replace(/\.?( at \d+:\d+)?$/, '.')} ${hint}`.trim();
}

function mark(view: EditorView, diagnostics: Diagnostic[]): void {
  const { doc } = view.state;
  const marks = diagnostics.map((each) => ({
    from: offsetOf(doc, each.line, each.column),
    to: offsetOf(doc, each.endLine, each.endColumn),
    severity: each.severity,
    message: adviceOf(each),
  }));
  view.dispatch(setDiagnostics(view.state, marks));
}

export function SourceEditor({ eci, rid, source, installed, readOnly = false, onChange, onRun }: Props) {
  const view = useRef<EditorView>(null);
  const settled = useSettled(source, 300);
  const checked = useOnce(() => op('validate_krl', { source: settled }), [settled]);
  const place = useRef({ eci, rid });
  place.current = { eci, rid };

  // The last findings stay up while the next are fetched, so that the panel does not jump at each key.
  const found = useRef<Diagnostic[] | undefined>(undefined);
  if (checked.data) found.current = [...checked.data.errors, ...checked.data.warnings];
  useEffect(() => {
    if (view.current && checked.data && settled === source) mark(view.current, found.current ?? []);
  }, [checked.data, settled === source]);

  useEffect(() => {
    const line = wantedLine(source, installed);
    if (line > 0) moveTo(view.current, line);
  }, [route.value.visit]);

  const extensions = () => [
    lineNumbers(),
    lintGutter(),
    highlightActiveLine(),
    EditorState.readOnly.of(readOnly),
    completion(() => place.current),
    keymap.of([...searchKeymap, ...lintKeymap, ...(readOnly ? [] : [indentWithTab])]),
  ];
  return (
    <>
      <Editor
        class="source"
        label="KRL source"
        view={view}
        value={source}
        onChange={onChange}
        onRun={onRun}
        extensions={extensions}
      />
      <div class="problems" role="group" aria-label="Problems">
        {found.current?.map((each, index) => (
          <button key={index} type="button" class="item" onClick={() => moveTo(view.current, each.line, each.column)}>
            {each.severity === 'error' ? (
              <CircleAlert class="toned bad" role="img" aria-label="error" />
            ) : (
              <TriangleAlert class="toned warn" role="img" aria-label="warning" />
            )}
            <span class="grow">
              <Sentence text={adviceOf(each)} />
            </span>
            <span class="faint">line {each.line}</span>
          </button>
        ))}
        {!found.current?.length && (
          <p class="row faint problems-none">
            {checked.error?.error ??
              (found.current ? [<CircleCheck class="toned good" />, 'No problems'] : 'Checking…')}
            {!readOnly && <span class="push">Esc, then Tab, leaves the editor</span>}
          </p>
        )}
      </div>
    </>
  );
}
