import type { Response } from 'express';
import type { Client } from '../../../auth/clients.ts';
import type { Place, Question } from '../../../auth/consent.ts';
import type { AuthService } from '../../../auth/index.ts';
import { isOpenByEci } from '../../../auth/meshes.ts';
import { isLoopbackUri } from '../../../auth/redirects.ts';
import type { Engine } from '../../../engine/api.ts';
import { type Channel, isWildcard } from '../../../policy/index.ts';
import { pathOf } from '../../../tools/paths.ts';
import { type ChannelTool, channelTools } from '../../../surface/tools.ts';
import { html, type Markup, sendPage } from './layout.ts';

const MAX_TOOLS_NAMED = 8;

/** A second click would cancel the browser's trip to the client. Disabling the buttons would drop the first's value. */
const SCRIPT = `
const form = document.querySelector('form');
addEventListener('pageshow', () => form.removeAttribute('aria-busy'));
form.addEventListener('submit', (event) => {
  if (form.hasAttribute('aria-busy')) return event.preventDefault();
  form.setAttribute('aria-busy', 'true');
  setTimeout(() => form.removeAttribute('aria-busy'), 5000);
});
form.other?.addEventListener('keydown', (event) => event.key === 'Enter' && event.preventDefault());
form.other?.addEventListener('input', () => {
  for (const radio of form.querySelectorAll('[type=radio]')) radio.checked = false;
});
form.addEventListener('change', ({ target }) => target.type === 'radio' && (form.other.value = ''));
`;

/** The owner's question: who asks, for which pico, and exactly what they could do. */
export function sendConsentPage(response: Response, auth: AuthService, question: Question, problem?: Error): void {
  const { id, client, place, redirectUri, scopes, held, openInside = 0 } = question;
  const { engine } = auth;
  const [read, act] = [scopes.includes('mesh:read'), scopes.includes('mesh:act')];
  const named = Array.isArray(place) ? undefined : place;
  const channel = named?.target.surface === 'mcp' ? named.channel : undefined;
  const what = named ? html`<strong>${named.pico.name}</strong>${!channel && ' and every pico under it'}` : 'a pico';
  const mayOnly = held?.includes('mesh:read') ? 'read' : 'act';
  const offersBox = !named || (named.channel !== undefined && isOpenByEci(engine, named.channel));
  const body = html`<h1>Let <strong>${client.name}</strong> use ${what}?</h1>
    <dl>
      <dt>Client</dt><dd>${vouching(client)}</dd>
      <dt>Returns to</dt><dd>${destination(redirectUri)}</dd>
      ${named && named.pico.parentId !== null && html`<dt>Pico</dt><dd>${pathOf(engine, named.pico.id)}</dd>`}
      ${channel && html`<dt>Channel</dt><dd>${channel.tags.join(', ')} <code>${channel.id}</code></dd>`}
      ${held && html`<dt>So far</dt><dd>It may only ${mayOnly}, and asks for more</dd>`}
    </dl>
    ${problem && html`<p class="notice" role="alert">${problem.message}</p>`}
    ${named && (channel ? channelOffer(engine, channel, read, act) : html`<p class="notice">${reach(named, act)}</p>`)}
    <form method="post" action="approve">
      <input type="hidden" name="question" value="${id}">
      ${Array.isArray(place) && picker(auth, place, act)}
      ${offersBox && REQUIRE_TOKEN}
      ${openInside > 0 && requireTokenInside(openInside)}
      <div class="buttons">
        <button name="decision" value="deny">Deny</button>
        ${read && html`<button name="decision" value="read">Allow read only</button>`}
        ${act && html`<button name="decision" value="allow">Allow</button>`}
      </div>
    </form>
    <p class="fine">Access follows each channel's policy, so it includes tools that a channel gains later. You can see
      each call, and revoke access at any time.</p>`;
  sendPage(response, { title: `Connect ${client.name}`, body, script: SCRIPT });
}

const REQUIRE_TOKEN = html`<label><input type="checkbox" name="requireToken" value="true" checked>
  <span>Require a token on this channel <small>Otherwise the ECI in the client's URL still opens it, whatever you allow
  or revoke. Untick this only if a device calls the same channel without a token.</small></span></label>`;

/** It starts unticked, since one click could otherwise cut off the devices of a whole fleet. */
const requireTokenInside = (count: number) => html`<label><input type="checkbox" name="requireTokenInside" value="true">
  <span>Require a token on ${count === 1 ? '1 channel' : `${count} channels`} that it reaches <small>The client learns
  their ECIs, which open them whatever you allow or revoke. Tick this unless devices call those channels without a
  token.</small></span></label>`;

function picker({ engine, site }: AuthService, places: Place[], act: boolean): Markup {
  const options = places.map((place) => {
    const { target, pico, channel } = place;
    const title = channel
      ? `${pico.parentId ? pathOf(engine, pico.id) : pico.name} (${channel.tags.join(', ')})`
      : `${pico.name} and every pico under it`;
    const isChecked = !channel || places.length === 1;
    return html`<label><input type="radio" name="resource" value="${site.resource(target)}"${isChecked && ' checked'}>
      <span>${title} <small>${channel ? toolNames(engine, channel) : reach(place, act)}</small></span></label>`;
  });
  return html`<fieldset><legend>The client did not say which channel it wants. Choose the one in its URL.</legend>
    ${options}
    <label class="field">${places.length > 0 ? 'Or paste' : 'Paste'} its MCP URL
      <input name="other" autocomplete="off"></label>
  </fieldset>`;
}

function toolNames(engine: Engine, channel: Channel): Markup {
  const names = channelTools(engine.channelSchema(channel)).map(({ definition }) => definition.name);
  const more = names.length > MAX_TOOLS_NAMED && ` and ${names.length - MAX_TOOLS_NAMED} more`;
  return html`<code>${channel.id}</code> ${names.slice(0, MAX_TOOLS_NAMED).join(', ') || 'No tools'}${more}.
    ${isWildcard(channel) && 'It has a wildcard policy.'}`;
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

const WILDCARD = 'This channel has a wildcard policy: whatever is installed on the pico becomes a tool.';

const notice = (text: string) => html`<p class="notice">${text}</p>`;

function channelOffer(engine: Engine, channel: Channel, read: boolean, act: boolean): Markup {
  const tools = channelTools(engine.channelSchema(channel));
  const queries = tools.filter(({ call }) => read && call.kind === 'query');
  const events = tools.filter(({ call }) => act && call.kind === 'event');
  return html`${toolList('query', 'It can read', queries)}
    ${toolList('event', read ? 'It can act, unless you allow read only' : 'It can act', events)}
    ${queries.length + events.length === 0 && notice('The channel has no tools for it at the moment.')}
    ${isWildcard(channel) && notice(WILDCARD)}`;
}

function toolList(kind: 'query' | 'event', heading: string, tools: ChannelTool[]): Markup | undefined {
  if (tools.length === 0) return undefined;
  const items = tools.map(({ definition: { name, description, annotations } }) => {
    const badge = annotations.destructiveHint && html`<span class="badge">destructive</span>`;
    return html`<li><code>${name}</code>${badge}<p>${description.split('\n')[0]}</p></li>`;
  });
  return html`<section><h2 class="${kind}">${heading}</h2><ul>${items}</ul></section>`;
}

function reach({ target, pico }: Place, act: boolean): string {
  const what = act ? 'query and send events to' : 'query';
  const asPolicyAllows = "as far as that channel's policy allows";
  if (target.surface !== 'mesh')
    return `The whole mesh: it could ${what} any channel whose ECI it knows, ${asPolicyAllows}.`;
  return (
    `This covers the whole subtree: ${pico.name} and all picos under it, also those made later. ` +
    `It could ${what} each of their channels that is open to the mesh surface, ${asPolicyAllows}.`
  );
}
