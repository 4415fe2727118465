import { FileCode, SearchX } from 'lucide-preact';
import { Button } from '../../kit/button.tsx';
import { Await, Empty } from '../../kit/states.tsx';
import type { Loaded } from '../../lib/hooks.ts';
import { type Params, picoHref, route } from '../../lib/router.ts';
import { NEW } from '../rulesets/edits.ts';
import { ownFirst, type Pico, type TabProps } from '../tabs.ts';
import { Catalog, useMessages } from './catalog.tsx';
import { Console } from './console.tsx';
import { type Memory, useMemory } from './memory.ts';
import { bareMessage, findMessage, type Message, messageFor } from './messages.ts';
import type { HistoryEntry, SavedRequest } from './requests.ts';
import { Workbench } from './workbench.tsx';

function Nothing({ pico, asked }: { pico: Pico; asked: boolean }) {
  if (asked) {
    return (
      <Empty icon={SearchX} title="There is nothing by that name to send">
        The ruleset may have changed since the link was made. Pick from the list.
      </Empty>
    );
  }
  const write = (
    <Button kind="primary" href={picoHref(pico.eci, ['rulesets', NEW])}>
      Write a ruleset
    </Button>
  );
  return (
    <Empty icon={FileCode} title="Give this pico something to do" actions={write}>
      Each event and query of its rulesets gets a form here, and each @example a preset.
    </Empty>
  );
}

function pick(
  messages: Message[],
  params: Params,
  stored: SavedRequest | HistoryEntry | undefined,
): Message | undefined {
  if (stored && stored.kind !== 'console') return messageFor(stored, messages);
  return params.rule || params.event || params.query ? findMessage(messages, params) : messages[0];
}

function storedRequest({ loaded }: Memory, params: Params) {
  return (
    loaded.data?.saved.find(({ id }) => id === params.saved) ??
    loaded.data?.history.find(({ id }) => id === params.past)
  );
}

export function TestingTab({ pico }: TabProps) {
  const params: Params = Object.fromEntries(route.value.params);
  const memory = useMemory(pico);
  const stored = storedRequest(memory, params);
  const [first] = ownFirst(pico);
  const rid = params.rid ?? (first?.bundled ? undefined : first?.rid);
  const messages = useMessages(pico, rid);
  const message = params.any ? bareMessage(rid ?? first?.rid ?? '', '', '') : pick(messages.data ?? [], params, stored);
  // A stored request cannot be shown until the pico has said what it holds.
  const waiting = (params.saved || params.past) && !memory.loaded.data;
  const loaded: Loaded<unknown> = waiting ? memory.loaded : messages;

  return (
    <div class="browser">
      <Catalog pico={pico} memory={memory} current={stored ? undefined : message} stored={stored} />
      <div class="testing">
        <Await loaded={loaded}>
          {() =>
            message ? (
              <Workbench
                pico={pico}
                memory={memory}
                message={message}
                stored={stored?.kind === 'console' ? undefined : stored}
                params={params}
              />
            ) : (
              <Nothing pico={pico} asked={Boolean(params.rule || params.event || params.query)} />
            )
          }
        </Await>
        <Console
          pico={pico}
          memory={memory}
          rid={rid ?? first?.rid ?? ''}
          recalled={stored?.kind === 'console' ? stored : undefined}
        />
      </div>
    </div>
  );
}
