import { Bot, Cable, Lock, Plus, SearchX, Trash2 } from 'lucide-preact';
import { useState } from 'preact/hooks';
import { Button, CopyButton } from '../../kit/button.tsx';
import { confirmFirst } from '../../kit/dialog.tsx';
import { SearchBox } from '../../kit/field.tsx';
import { Badge, ListLink } from '../../kit/parts.tsx';
import { Await, Empty } from '../../kit/states.tsx';
import { matches } from '../../lib/format.ts';
import { op } from '../../lib/ops.ts';
import { navigate, picoHref, route } from '../../lib/router.ts';
import type { Pico, TabProps } from '../tabs.ts';
import { connectToChannel, connectToSubtree } from './connect.tsx';
import { ChannelEditor } from './editor.tsx';
import { Grants } from './grants.tsx';
import { channelName, type ListedChannel, loadChannels, useChannels } from './list.ts';
import { PolicySummary } from './policy-fields.tsx';

const NEW = '+new';
const MAX_LISTED = 50;

/** The engine makes and keeps these, so they are shown but not edited. */
const PURPOSES: Partial<Record<ListedChannel['kind'], string>> = {
  self: 'The pico talks to itself on this channel.',
  child: 'Only the parent may use this channel.',
  parent: 'One child reaches this pico here, and nobody else may.',
  confinedParent: 'One child under a narrower ceiling reaches this pico here, and cannot act with its rights.',
  ui: 'This workspace uses this channel. It answers only the owner.',
  discovery: 'Apps ask here what the pico can do.',
  wellKnown: 'Other picos ask here for a relationship. It is safe to publish.',
  pds: "The way to the pico's personal data store.",
};

function remove(pico: Pico, channel: ListedChannel): void {
  const text = 'Its ECI and its tokens stop working at once. This cannot be undone.';
  confirmFirst({ title: `Delete the channel ${channelName(channel)}?`, text, verb: 'Delete' }, async () => {
    await op('delete_channel', { eci: channel.id });
    navigate(picoHref(pico.eci, ['channels']));
  });
}

function Details({ pico, channel, onSaved }: { pico: Pico; channel: ListedChannel; onSaved: () => Promise<void> }) {
  const { id, kind, mcpUrl, needsToken } = channel;
  const purpose = PURPOSES[kind];
  return (
    <div class="stack loose">
      <div class="row">
        <div class="peer">
          <h2>{channelName(channel)}</h2>
          <div class="row">
            <code class="soft clip">{id}</code>
            <CopyButton label="Copy the ECI" text={() => id} />
            {needsToken && <Badge>needs a token</Badge>}
          </div>
        </div>
        {mcpUrl && (
          <Button icon={Bot} onClick={() => connectToChannel(pico, channel)}>
            Connect an agent
          </Button>
        )}
        {kind === 'ordinary' && (
          <Button icon={Trash2} label="Delete this channel" onClick={() => remove(pico, channel)} />
        )}
      </div>
      {purpose ? (
        <div class="stack">
          <p class="soft">{purpose}</p>
          <PolicySummary policies={channel} />
        </div>
      ) : (
        <ChannelEditor pico={pico} channel={channel} onSaved={onSaved} />
      )}
      {(mcpUrl || kind === 'ui') && purpose && <Grants channel={id} />}
    </div>
  );
}

function ChannelList({ pico, channels, current }: { pico: Pico; channels: ListedChannel[]; current: string }) {
  const [search, setSearch] = useState('');
  const group = (title: string, belongs: (channel: ListedChannel) => boolean) => {
    const found = channels.filter((each) => belongs(each) && matches(`${channelName(each)} ${each.id}`, search));
    return (
      <div hidden={found.length === 0}>
        <span class="group-title">{title}</span>
        <ul>
          {found.slice(0, MAX_LISTED).map((each) => (
            <ListLink key={each.id} href={picoHref(pico.eci, ['channels', each.id])} current={each.id === current}>
              {PURPOSES[each.kind] ? <Lock /> : <Cable />}
              <span class="clip grow">{channelName(each)}</span>
              <code class="faint">{each.id.slice(-4)}</code>
            </ListLink>
          ))}
          {found.length > MAX_LISTED && <li class="item faint">{found.length - MAX_LISTED} more: search for them.</li>}
        </ul>
      </div>
    );
  };
  return (
    <nav class="browser-list" aria-label="Channels">
      <ul>
        <ListLink href={picoHref(pico.eci, ['channels', NEW])} current={current === NEW}>
          <Plus /> New channel
        </ListLink>
        <li>
          <button type="button" class="item" onClick={() => connectToSubtree(pico)}>
            <Bot /> Agent for the subtree…
          </button>
        </li>
      </ul>
      {channels.length > 20 && <SearchBox label="Find a channel" value={search} onInput={setSearch} />}
      {group('Channels', ({ kind }) => kind === 'ordinary')}
      {group('Relationships', ({ kind }) => kind === 'subscription')}
      {group('Made by the engine', ({ kind }) => kind in PURPOSES)}
    </nav>
  );
}

export function ChannelsTab({ pico }: TabProps) {
  const loaded = useChannels(pico);
  const onSaved = async () => loaded.replace(await loadChannels(pico));
  return (
    <Await loaded={loaded}>
      {(channels) => {
        const [, , , current = channels.find(({ kind }) => kind === 'ordinary')?.id ?? NEW] = route.value.path;
        const channel = channels.find(({ id }) => id === current);
        return (
          <div class="browser">
            <ChannelList pico={pico} channels={channels} current={current} />
            <div key={current} class="page">
              {channel && <Details pico={pico} channel={channel} onSaved={onSaved} />}
              {current === NEW && (
                <div class="stack loose">
                  <div>
                    <h2>New channel</h2>
                    <p class="faint">
                      A way in for one device, agent or app. Tick the tools it may use, or write the rules.
                    </p>
                  </div>
                  <ChannelEditor pico={pico} onSaved={onSaved} />
                </div>
              )}
              {!channel && current !== NEW && (
                <Empty icon={SearchX} title="This pico has no such channel">
                  It may have been deleted.
                </Empty>
              )}
            </div>
          </div>
        );
      }}
    </Await>
  );
}
