// Picos and rules that an agent mentions become links.
import { computed, signal } from '@preact/signals';
import type { ComponentChildren } from 'preact';
import { useEffect } from 'preact/hooks';
import { useOnce } from '../lib/hooks.ts';
import { op } from '../lib/ops.ts';
import { picoHref } from '../lib/router.ts';
import { type MeshPico, mesh, pathOf, useWholeMesh } from '../mesh/store.ts';
import { sourceHref } from '../pico/tabs.ts';

interface Rule {
  rid?: string;
  name: string;
}

/** By path, by UI channel and by name. A name that several picos have stands for none. */
const picos = computed(() => {
  const named = new Map<string, MeshPico | undefined>();
  for (const pico of mesh.value?.picos.values() ?? []) {
    const names = [pico.name, pico.eci, ...(pico.parentId === null ? [] : [pathOf(pico.id)])];
    for (const name of names) named.set(name, named.has(name) ? undefined : pico);
  }
  return named;
});

/** By name, and as `rid/name`. */
const rules = signal(new Map<string, Rule>());

/** Keeps the names of the mesh's rules at hand while the calling component is shown. */
export function useRuleNames(): void {
  const { data } = useWholeMesh(() => op('event_flow', { graph: true }), []);
  useEffect(() => {
    const found = data?.graph?.nodes.filter(({ kind }) => kind === 'rule') ?? [];
    rules.value = new Map(
      found.flatMap(({ rid, name }): [string, Rule][] => [
        [name, { name }],
        [`${rid}/${name}`, { rid, name }],
      ]),
    );
  }, [data]);
}

function RuleLink({ rule: { rid, name }, children }: { rule: Rule; children: ComponentChildren }) {
  const { data } = useOnce(() => op('search_source', { text: `rule ${name}` }), [name]);
  const place = data?.matches.find((match) => match.rule === name && (rid ?? match.rid) === match.rid);
  const eci = place?.picos[0]?.eci;
  return place && eci ? <a href={sourceHref(eci, place.rid, place.line)}>{children}</a> : children;
}

/** Links its children if the whole text names a pico or a rule. */
export function Mention({ text, children }: { text: string; children: ComponentChildren }) {
  const [pico, rule] = [picos.value.get(text), rules.value.get(text)];
  if (pico) return <a href={picoHref(pico.eci)}>{children}</a>;
  return rule ? <RuleLink rule={rule}>{children}</RuleLink> : children;
}

const WORD = /([\p{L}\p{N}_/]+(?:[.-][\p{L}\p{N}_/]+)*)/u;

/** In running text a plain lower-case word is only a word, unless "rule" or "pico" stands beside it. */
export function Mentions({ text }: { text: string }) {
  const parts = text.split(WORD);
  return parts.map((part, index) => {
    if (!picos.value.get(part) && !rules.value.has(part)) return part;
    const isLabelled = [parts[index - 2], parts[index + 2]].some((word) => /^(rule|pico)$/i.test(word ?? ''));
    const isOrdinary = /^(\p{Ll}+|\p{N}+|.)$/u.test(part);
    return isOrdinary && !isLabelled ? part : <Mention text={part}>{part}</Mention>;
  });
}
