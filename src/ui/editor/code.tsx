import { highlightCode } from '@lezer/highlight';
import type { ComponentChildren } from 'preact';
import { useMemo } from 'preact/hooks';
import { highlighter, krl } from './language.ts';

/** A fragment of KRL, highlighted. */
export function Krl({ source }: { source: string }) {
  const parts = useMemo(() => {
    const tokens: ComponentChildren[] = [];
    highlightCode(
      source,
      krl.parser.parse(source),
      highlighter,
      (text, classes) => tokens.push(classes ? <span class={classes}>{text}</span> : text),
      () => tokens.push('\n'),
    );
    return tokens;
  }, [source]);
  return <code class="krl">{parts}</code>;
}

/** A sentence from the engine, in which backticks mark code. */
export function Sentence({ text }: { text: string }) {
  return <>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 === 1 ? <Krl source={part} /> : part))}</>;
}
