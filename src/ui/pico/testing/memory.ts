// History, saved requests and the chosen channel, which the pico itself keeps.
import type { JsonMap } from '../../../json.ts';
import { toastFailure } from '../../kit/toast.tsx';
import { newId } from '../../lib/format.ts';
import { useLoad } from '../../lib/hooks.ts';
import { isBookkeeping } from '../../lib/log.ts';
import { ask, op } from '../../lib/ops.ts';
import { dropSecrets, type HistoryEntry, maskExchange, type Request, type SavedRequest } from './requests.ts';
import type { Run } from './run.ts';

const UI_RID = 'io.picolabs.pico-engine-ui';
const MAX_RESULT_LENGTH = 8000;

function newestFirst<Entry extends Request>(
  byRid: Record<string, Entry[]> | null,
  time: (entry: Entry) => string | number,
) {
  return Object.entries(byRid ?? {})
    .flatMap(([rid, entries]) => entries.map((entry) => ({ ...entry, rid })))
    .sort((a, b) => new Date(time(b)).getTime() - new Date(time(a)).getTime());
}

/** The names that any of the pico's rulesets tags `@secret`. */
async function declaredSecrets(eci: string): Promise<string[]> {
  const { events, queries } = await op('pico_schema', { eci });
  return [...events, ...queries].flatMap(({ secrets = [] }) => secrets);
}

export function useMemory(pico: { id: string; eci: string }) {
  const loaded = useLoad(
    async () => {
      const history = await ask<Record<string, HistoryEntry[]>>(pico.eci, UI_RID, 'testingHistory');
      const saved = await ask<Record<string, SavedRequest[]>>(pico.eci, UI_RID, 'testingSaved');
      const channel = await ask<string | null>(pico.eci, UI_RID, 'testingECI');
      return {
        history: newestFirst(history, (entry) => entry.time),
        saved: newestFirst(saved, (entry) => entry.savedAt),
        channel,
      };
    },
    [pico.eci],
    (notice) => notice.type === 'log' && notice.picoId === pico.id && isBookkeeping(notice.entry),
  );

  async function tell(name: string, attrs: object): Promise<void> {
    await op('raise_event', { eci: pico.eci, domain: 'engine_ui', name: `testing_${name}`, attrs: attrs as JsonMap });
  }

  async function record(request: Request, { eci, value, response, error }: Run): Promise<void> {
    const result = response ? (response.directives?.map(({ name, options }) => ({ name, options })) ?? []) : value;
    const masked = maskExchange(request, { result, error: error?.error }, await declaredSecrets(pico.eci));
    const entry: HistoryEntry = {
      ...request,
      ...masked,
      eci,
      eid: response?.eid,
      id: newId(),
      time: new Date().toISOString(),
      ok: error === undefined,
      result: masked.result?.slice(0, MAX_RESULT_LENGTH),
      // The values behind an outcome may be secrets under any name.
      ruleOutcomes: response?.ruleOutcomes?.map((outcome) => ({ ...outcome, values: undefined })),
    };
    await tell('history_record', { rid: request.rid, entry });
  }

  return {
    loaded,
    record: (request: Request, run: Run) => void record(request, run).catch(toastFailure),
    /** Replaces a request saved under the same name for the same message. */
    async save(request: Request, name: string): Promise<void> {
      const namesake = loaded.data?.saved.find(
        (other) => other.name === name && other.rid === request.rid && other.label === request.label,
      );
      const entry: SavedRequest = {
        ...request,
        id: namesake?.id ?? newId(),
        name,
        savedAt: new Date().toISOString(),
        payload: request.payload && dropSecrets(request.payload, await declaredSecrets(pico.eci)),
      };
      return tell('saved_upsert', { rid: request.rid, entry });
    },
    forget: ({ rid, id }: SavedRequest) => tell('saved_delete', { rid, id }),
    clearHistory: () => tell('history_clear', {}),
    chooseChannel: (eci: string) => tell('eci', { eci }),
  };
}

export type Memory = ReturnType<typeof useMemory>;
