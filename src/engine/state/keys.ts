/** The engine's key layout. Ids and rids hold no `/`; free text comes last in a key. */
import type { JsonMap } from '../../json.ts';
import type { Key, TableKey } from '../../store/store.ts';
import type { ValueDocument } from '../../store/values.ts';
import type { ImageRef } from '../images.ts';
import type { Approval, LogEntry, RulesetVersion } from '../records.ts';
import type {
  ChannelEdit,
  ChannelRecord,
  DueTimer,
  FirstAnswer,
  GlobalReads,
  HeldEntry,
  HeldEvent,
  Mail,
  Pause,
  PicoRecord,
  Rebuild,
  StoredSecret,
  Task,
  TimerJob,
  Tombstone,
} from './documents.ts';

const DIGITS = 16;

/** Fixed width, so that keys sort as the numbers do. */
const ordered = (n: number): string => String(n).padStart(DIGITS, '0');

/** The number that follows the prefix in a key of mail or tasks. */
export const numberIn = (key: string, prefix: string): number =>
  Number(key.slice(prefix.length, prefix.length + DIGITS));

/** For a key that one call asks for several times. A string that was used before need not be hashed again. */
function keepingLast<KeyOf extends (id: string, rid: string, name: string) => string>(keyOf: KeyOf): KeyOf {
  let last: { id: string; rid: string; name: string; key: string } | undefined;
  return ((id, rid, name) => {
    if (last?.id !== id || last.rid !== rid || last.name !== name) last = { id, rid, name, key: keyOf(id, rid, name) };
    return last.key;
  }) as KeyOf;
}

export const keys = {
  roots: 'roots' as TableKey<1>,
  /** The folders the owner has installed from. */
  trustedFolders: 'folders' as TableKey<1>,
  sourcePrefix: 'source/' as Key<string>,
  source: (hash: string): Key<string> => `source/${hash}`,
  sourceUses: (meshId: string, hash: string): Key<number> => `uses/${meshId}/${hash}`,
  channel: keepingLast((eci: string): Key<ChannelRecord> => `c/${eci}`),
  /** It outlives the pico, so that no restore undoes it. */
  channelEdit: (eci: string): Key<ChannelEdit> => `fate/${eci}`,

  /** Everything under this prefix goes when the pico is erased. */
  ofPico: (picoId: string): Key<unknown> => `p/${picoId}/`,
  pico: keepingLast((picoId: string): Key<PicoRecord> => `p/${picoId}/`),
  channels: (picoId: string): TableKey<1> => `p/${picoId}/channels`,
  children: (picoId: string): TableKey<1> => `p/${picoId}/children`,
  entityNames: (picoId: string, rid: string): TableKey<true> => `p/${picoId}/n/${rid}`,
  entity: keepingLast(
    (picoId: string, rid: string, name: string): Key<ValueDocument> => `p/${picoId}/e/${rid}/${name}`,
  ),
  /** The nodes that the pico's large entity variables share. */
  nodes: keepingLast((picoId: string) => `p/${picoId}/d`),
  selectors: (picoId: string, rid: string): TableKey<JsonMap> => `p/${picoId}/s/${rid}`,
  timers: (picoId: string, rid: string): TableKey<TimerJob> => `p/${picoId}/t/${rid}`,
  versions: (picoId: string, rid = ''): Key<RulesetVersion[]> => `p/${picoId}/v/${rid}`,
  globalReads: (picoId: string, rid: string): Key<GlobalReads> => `p/${picoId}/g/${rid}`,
  heldOn: (picoId: string): Key<HeldEntry[]> => `p/${picoId}/h`,
  logHead: keepingLast((picoId: string): Key<number> => `p/${picoId}/l`),
  logSlot: (picoId: string, slot: number): Key<LogEntry> => `p/${picoId}/l/${slot}`,

  /** The hash of the source that a mesh last fetched from a URL. */
  urlSource: (meshId: string, urlHash: string): Key<string> => `url/${meshId}/${urlHash}`,
  /** The ids of the picos of a mesh that have a ruleset from a URL. */
  urlUsers: (meshId: string, urlHash: string, picoId = ''): Key<string> => `u/${meshId}/${urlHash}/${picoId}`,

  secrets: (meshId: string): Key<[name: string, secret: StoredSecret][]> => `secrets/${meshId}`,

  mailPrefix: 'mail/' as Key<Mail>,
  mail: (seq: number, picoId: string): Key<Mail> => `mail/${ordered(seq)}/${picoId}`,
  /** It stands while a transaction's mail is in the store and the transaction is not. */
  unsentMail: (txnId = ''): Key<{ picoId: string }> => `unsent-mail/${txnId}`,
  /** The key of the newest mail that was waiting at the last start. */
  mailAtStart: 'mail-at-start' as Key<string>,
  setAside: (txnId = ''): Key<Mail> => `aside/${txnId}`,
  taskPrefix: 'outbox/' as Key<Task>,
  task: (seq: number, picoId: string): Key<Task> => `outbox/${ordered(seq)}/${picoId}`,
  duePrefix: 'due/' as Key<DueTimer>,
  due: (atMs: number, jobId: string): Key<DueTimer> => `due/${ordered(atMs)}/${jobId}`,
  tombstone: (picoId = ''): Key<Tombstone> => `tombstone/${picoId}`,
  pause: (picoId = ''): Key<Pause> => `paused/${picoId}`,
  imagePart: ({ meshId, id }: ImageRef, name: string | number): Key<string> => `image/${meshId}/${id}/${name}`,
  looseImagePrefix: 'loose-image/' as Key<ImageRef>,
  looseImage: ({ meshId, id }: ImageRef): Key<ImageRef & { isDropped?: true }> => `loose-image/${meshId}/${id}`,
  rebuildPrefix: 'rebuild/' as Key<Rebuild>,
  rebuild: (meshId: string, topId: string): Key<Rebuild> => `rebuild/${meshId}/${topId}`,
  held: (id = ''): Key<HeldEvent> => `held/${id}`,
  decided: (id = ''): Key<Approval> => `decided/${id}`,
  firstAnswerPrefix: 'once/' as Key<FirstAnswer>,
  /** By day, so that old ones go without an index. */
  firstAnswer: (day: number, hash: string): Key<FirstAnswer> => `once/${ordered(day)}/${hash}`,
};
