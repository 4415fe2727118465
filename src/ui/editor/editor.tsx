import { closeBrackets, closeBracketsKeymap } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { bracketMatching, indentOnInput, syntaxHighlighting } from '@codemirror/language';
import { type Extension, type Text } from '@codemirror/state';
import { EditorView, keymap, tooltips } from '@codemirror/view';
import type { RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { highlighter, krl } from './language.ts';

interface EditorProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  /** On Ctrl/Cmd+Enter. */
  onRun: () => void;
  /** Read once, when the editor is made. They take precedence over the defaults. */
  extensions: () => Extension;
  view: RefObject<EditorView | null>;
  class: string;
}

/** A line from 1 and a column from 0 as an offset, kept inside the document. */
export function offsetOf(doc: Text, line: number, column = 0): number {
  const { from, to } = doc.line(Math.min(Math.max(line, 1), doc.lines));
  return Math.min(from + column, to);
}

export function Editor(props: EditorProps) {
  const { view, value } = props;
  const parent = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  latest.current = props;
  /** The last text to cross in either direction. CodeMirror's own may differ from it in line endings. */
  const synced = useRef(value);
  const replacing = useRef(false);

  useLayoutEffect(() => {
    const run = () => {
      latest.current.onRun();
      return true;
    };
    const editor = new EditorView({
      parent: parent.current ?? undefined,
      doc: value,
      extensions: [
        props.extensions(),
        krl,
        syntaxHighlighting(highlighter),
        history(),
        bracketMatching(),
        closeBrackets(),
        indentOnInput(),
        tooltips({ position: 'fixed' }),
        keymap.of([{ key: 'Mod-Enter', run }, ...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
        EditorView.contentAttributes.of({ 'aria-label': props.label, tabindex: '0' }),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (!docChanged || replacing.current) return;
          synced.current = state.doc.toString();
          latest.current.onChange(synced.current);
        }),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, []);

  useLayoutEffect(() => {
    if (!view.current || value === synced.current) return;
    const { state } = view.current;
    const insert = state.toText(value);
    synced.current = value;
    replacing.current = true;
    view.current.dispatch({ changes: { from: 0, to: state.doc.length, insert }, selection: { anchor: insert.length } });
    replacing.current = false;
  });

  return <div ref={parent} class={`editor ${props.class}`} />;
}
