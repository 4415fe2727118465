/** The index of which picos in a mesh have a ruleset from which URL, so that a flush need not visit the others. */
import { scanAll } from '../../store/scan.ts';
import type { Store, Writer } from '../../store/store.ts';
import { sha256 } from '../ids.ts';
import type { InstallRecord, PicoRecord } from './documents.ts';
import { keys } from './keys.ts';

export const isFetchable = (url: string): boolean => /^(file|https?):/.test(url);

export const urlKey = (url: string): string => sha256(url).slice(0, 32);

export function setUrlUser(writer: Writer, pico: PicoRecord, { url }: InstallRecord, isUser: boolean): void {
  if (url === undefined || !isFetchable(url)) return;
  writer.write(keys.urlUsers(pico.meshId, urlKey(url), pico.id), isUser ? pico.id : undefined);
}

export async function usersOfUrl(store: Pick<Store, 'scan'>, meshId: string, url: string): Promise<string[]> {
  const picoIds: string[] = [];
  for await (const [, picoId] of scanAll(store, keys.urlUsers(meshId, urlKey(url)))) picoIds.push(picoId);
  return picoIds;
}
