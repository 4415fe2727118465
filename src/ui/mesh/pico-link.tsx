import { type Params, picoHref } from '../lib/router.ts';
import { mesh } from './store.ts';

/** A ruleset chooses the colour, so only a plain one is used. */
export function colorOf(pico: { backgroundColor: string }): string {
  return /^#[0-9a-f]{6}$/i.test(pico.backgroundColor) ? pico.backgroundColor : '#87cefa';
}

export function Dot({ pico }: { pico: { backgroundColor: string } }) {
  return <span class="dot" style={{ backgroundColor: colorOf(pico) }} />;
}

export function PicoLink({ id, tab, params }: { id: string; tab: string; params?: Params }) {
  const pico = mesh.value?.picos.get(id);
  return pico ? <a href={picoHref(pico.eci, [tab], params)}>{pico.name}</a> : <span>a pico outside this mesh</span>;
}
