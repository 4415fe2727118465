import type { Response } from 'express';
import type { Client } from '../../../auth/clients.ts';
import type { Question } from '../../../auth/consent.ts';
import { isLoopbackUri } from '../../../auth/redirects.ts';
import type { Engine } from '../../../engine/api.ts';
import { type Channel, isWildcard } from '../../../policy/index.ts';
import { type ChannelTool, channelTools } from '../../../surface/tools.ts';
import { html, type Markup, sendPage } from './layout.ts';

/** The owner's question: who asks, for which pico, and exactly what they could do. */
export function sendConsentPage(response: Response, engine: Engine, question: Question): void {
  const { id, client, pico, channel, redirectUri, scopes } = question;
  const [read, act] = [scopes.includes('mesh:read'), scopes.includes('mesh:act')];
  const body = html`<h1>Let <strong>${client.name}</strong> use <strong>${pico.name}</strong>${!channel && ' and every pico under it'}?</h1>
    <dl>
      <dt>Client</dt><dd>${vouching(client)}</dd>
      <dt>Returns to</dt><dd>${destination(redirectUri)}</dd>
      ${channel && html`<dt>Channel</dt><dd>${channel.tags.join(', ')} <code>${channel.id}</code></dd>`}
    </dl>
    ${channel ? channelOffer(engine, channel, read, act) : meshOffer(act)}
    <form method="post" action="approve">
      <input type="hidden" name="question" value="${id}">
      <button name="decision" value="deny">Deny</button>
      ${read && html`<button name="decision" value="read">Allow read only</button>`}
      ${act && html`<button name="decision" value="allow">Allow</button>`}
    </form>
    <p class="fine">${channel && "Access follows the channel's policy, so it includes tools that the channel gains later. "}You can see
      each call, and revoke access at any time.</p>`;
  sendPage(response, { title: `Connect ${client.name}`, body });
}

/** A client picks its own name, so the page says what, if anything, stands behind it. */
function vouching(client: Client): Markup {
  switch (client.kind) {
    case 'app':
      return html`An app registered for this mesh`;
    case 'document':
      return html`Published by <strong>${new URL(client.id).host}</strong>`;
    case 'dynamic':
      return html`Not verified: it chose its own name`;
  }
}

function destination(redirectUri: string): Markup {
  const { protocol, host } = new URL(redirectUri);
  if (isLoopbackUri(redirectUri)) return html`A program on this computer (<code>${host}</code>)`;
  if (protocol === 'https:' || protocol === 'http:') return html`<strong>${host}</strong>`;
  return html`The app that opens <code>${protocol}</code> links`;
}

function channelOffer(engine: Engine, channel: Channel, read: boolean, act: boolean): Markup {
  const tools = channelTools(engine.channelSchema(channel));
  const queries = tools.filter(({ call }) => read && call.kind === 'query');
  const events = tools.filter(({ call }) => act && call.kind === 'event');
  return html`${toolList('query', 'It can read', queries)}
    ${toolList('event', read ? 'It can act, unless you allow read only' : 'It can act', events)}
    ${queries.length + events.length === 0 && html`<p class="notice">The channel has no tools for it at the moment.</p>`}
    ${isWildcard(channel) && html`<p class="notice">This channel has a wildcard policy: whatever is installed on the pico becomes a tool.</p>`}`;
}

function toolList(kind: 'query' | 'event', heading: string, tools: ChannelTool[]): Markup | undefined {
  if (tools.length === 0) return undefined;
  const items = tools.map(({ definition: { name, description, annotations } }) => {
    const badge = annotations.destructiveHint && html`<span class="badge">destructive</span>`;
    return html`<li><code>${name}</code>${badge}<p>${description.split('\n')[0]}</p></li>`;
  });
  return html`<section><h2 class="${kind}">${heading}</h2><ul>${items}</ul></section>`;
}

function meshOffer(act: boolean): Markup {
  const what = act ? 'query and send events to' : 'query';
  return html`<p class="notice">It asks for the whole mesh: it could ${what} any channel whose ECI it knows, as far as that channel's policy allows.</p>`;
}
