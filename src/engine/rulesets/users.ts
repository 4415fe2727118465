/** The index of which picos in a mesh have a ruleset from which URL, so that a flush need not visit the others. */
import { keys } from '../state/keys.ts';
import type { Store, Writer } from '../../store/store.ts';
import { sha256 } from '../ids.ts';
import type { InstallRecord, PicoRecord } from '../state/picos.ts';
import { isFetchable } from './sources.ts';

export const urlKey = (url: string): string => sha256(url).slice(0, 32);

export function setUrlUser(writer: Writer, pico: PicoRecord, { url }: InstallRecord, isUser: boolean): void {
  if (url === undefined || !isFetchable(url)) return;
  writer.write(keys.urlUsers(pico.meshId, urlKey(url)) + pico.id, isUser ? pico.id : undefined);
}

export async function usersOfUrl(store: Store, meshId: string, url: string): Promise<string[]> {
  const found = await store.scan<string>({ prefix: keys.urlUsers(meshId, urlKey(url)) });
  return found.map(([, picoId]) => picoId);
}
