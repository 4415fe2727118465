/** The engine's key layout. Ids and rids hold no `/`; free text comes last in a key. */

/** Fixed width, so that keys sort as the numbers do. */
const ordered = (n: number): string => String(n).padStart(16, '0');

export const keys = {
  /** A table of root pico ids. */
  roots: 'roots',
  /** The folders the owner has installed from. */
  trustedFolders: 'folders',
  source: (hash: string) => `source/${hash}`,
  channel: (eci: string) => `c/${eci}`,
  /** The last edit or deletion of a channel. It outlives the pico, so that no restore undoes it. */
  channelFate: (eci: string) => `fate/${eci}`,

  /** Everything under this prefix goes when the pico is erased. */
  ofPico: (picoId: string) => `p/${picoId}/`,
  pico: (picoId: string) => `p/${picoId}/`,
  channels: (picoId: string) => `p/${picoId}/channels`,
  children: (picoId: string) => `p/${picoId}/children`,
  entityNames: (picoId: string, rid: string) => `p/${picoId}/n/${rid}`,
  entity: (picoId: string, rid: string, name: string) => `p/${picoId}/e/${rid}/${name}`,
  /** The nodes that the pico's large entity variables share. */
  nodes: (picoId: string) => `p/${picoId}/d`,
  selectors: (picoId: string, rid: string) => `p/${picoId}/s/${rid}`,
  timers: (picoId: string, rid: string) => `p/${picoId}/t/${rid}`,
  versions: (picoId: string, rid: string) => `p/${picoId}/v/${rid}`,
  logHead: (picoId: string) => `p/${picoId}/l`,
  logSlot: (picoId: string, slot: number) => `p/${picoId}/l/${slot}`,

  /** The hash of the source that a mesh last fetched from a URL. */
  urlSource: (meshId: string, urlHash: string) => `url/${meshId}/${urlHash}`,
  /** Which picos of a mesh have a ruleset from a URL. */
  urlUsers: (meshId: string, urlHash: string) => `u/${meshId}/${urlHash}/`,
  mailPrefix: 'mail/',
  mail: (seq: number) => `mail/${ordered(seq)}`,
  /** The newest mail that was waiting at the last start. */
  mailAtStart: 'mail-at-start',
  setAsidePrefix: 'aside/',
  outboxPrefix: 'outbox/',
  outbox: (seq: number) => `outbox/${ordered(seq)}`,
  duePrefix: 'due/',
  due: (atMs: number, jobId: string) => `due/${ordered(atMs)}/${jobId}`,
  tombstonePrefix: 'tombstone/',
  pausedPrefix: 'paused/',
};
