// What an import found, as data and as text.
import type { Json } from '../../json.ts';

const PICOS_NAMED = 20;
const PICOS_PRINTED = 3;

/** Something that does not carry over as it was. Picos that share it share one finding. */
export interface Finding {
  code:
    | 'didcomm'
    | 'ruleset_unavailable'
    | 'ruleset_replaced'
    | 'config_wrapped'
    | 'timer_dropped'
    | 'channel_trimmed'
    | 'subscription_changed'
    | 'pico_adopted'
    | 'credentials'
    | 'left_behind'
    | 'engine_running';
  message: string;
  /** How many picos it concerns. */
  count: number;
  /** The first of them. */
  picos: { id: string; name: string }[];
}

/** Adds a finding about the pico in hand. */
export type Note = (code: Finding['code'], message: string) => void;

export interface ConfigNeed {
  key: string;
  value: Json;
  reason: string;
}

const NOUNS = {
  meshes: ['mesh', 'meshes'],
  picos: ['pico', 'picos'],
  channels: ['channel', 'channels'],
  rulesets: ['ruleset of your own', 'rulesets of your own'],
  entityVariables: ['entity variable', 'entity variables'],
  timers: ['timer', 'timers'],
  subscriptions: ['subscription record', 'subscription records'],
  accounts: ['account', 'accounts'],
  passkeys: ['passkey', 'passkeys'],
  oauthClients: ['OAuth client', 'OAuth clients'],
} as const;

export type Counts = Record<keyof typeof NOUNS, number>;

export interface HomeReport {
  dryRun: boolean;
  from: string;
  /** The home, or the database, that was filled. */
  into: string;
  /** Where the data that was there has gone. */
  movedTo?: string;
  /** In a dry run: why the import itself would be refused. */
  refusal?: string;
  imported: Counts;
  notCarriedOver: Finding[];
  config: ConfigNeed[];
}

export class Findings {
  readonly counts = Object.fromEntries(Object.keys(NOUNS).map((name) => [name, 0])) as Counts;
  private readonly byMessage = new Map<string, { finding: Finding; lastId?: string }>();

  /** A pico's findings must be added together. */
  add(code: Finding['code'], message: string, pico?: { id: string; name: string }): void {
    const entry = this.byMessage.get(message) ?? { finding: { code, message, count: 0, picos: [] } };
    this.byMessage.set(message, entry);
    if (!pico || entry.lastId === pico.id) return;
    entry.lastId = pico.id;
    if (entry.finding.count++ < PICOS_NAMED) entry.finding.picos.push({ id: pico.id, name: pico.name });
  }

  all(): Finding[] {
    return [...this.byMessage.values()].map(({ finding }) => finding);
  }
}

export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${count.toLocaleString('en-US')} ${count === 1 ? one : many}`;

function findingLines({ message, count, picos }: Finding): string[] {
  const names = picos.slice(0, PICOS_PRINTED).map(({ name }) => JSON.stringify(name));
  const more = count > names.length ? ` and ${(count - names.length).toLocaleString('en-US')} more` : '';
  return [`- ${message.replace(/\s*\n\s*/g, ' ')}`, ...(count > 0 ? [`  On ${names.join(', ')}${more}.`] : [])];
}

export function reportText({ dryRun, from, into, movedTo, imported, notCarriedOver, config }: HomeReport): string {
  const amounts = (Object.keys(NOUNS) as (keyof Counts)[])
    .filter((name) => imported[name] > (name === 'meshes' ? 1 : 0))
    .map((name) => counted(imported[name], NOUNS[name][0], NOUNS[name][1]));
  const section = (title: string, lines: string[]) => (lines.length > 0 ? ['', title, ...lines] : []);
  return [
    `${dryRun ? 'Would import' : 'Imported'} ${from} into ${into}:`,
    `${amounts.join(', ')}.`,
    ...(movedTo ? [`The data that was there is now in ${movedTo}.`] : []),
    ...section('What does not carry over as it was:', notCarriedOver.flatMap(findingLines)),
    ...section(
      'Config keys to set:',
      config.flatMap(({ key, value, reason }) => [`- ${key}: ${JSON.stringify(value)}`, `  ${reason}`]),
    ),
  ].join('\n');
}
