// The chat routes, as the panel uses them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../support/engine.ts';

interface Host {
  baseUrl: string;
  ownerHeaders: Record<string, string>;
}

export class Chat {
  id = '';

  constructor(private readonly host: Host) {}

  static hostOf(baseUrl: string, home: string): Host {
    return { baseUrl, ownerHeaders: { 'x-pico-internal': readFileSync(join(home, 'internal-token'), 'utf8').trim() } };
  }

  static async start(host: Host, request: object): Promise<Chat> {
    const chat = new Chat(host);
    chat.id = (await chat.post(request)).id;
    return chat;
  }

  async send(method: string, body?: object, query = ''): Promise<any> {
    const url = `${this.host.baseUrl}/api/chat${this.id && `/${this.id}`}${query}`;
    const response = await fetch(url, { method, headers: this.host.ownerHeaders, body: body && JSON.stringify(body) });
    if (!response.ok) throw new Refusal(response.status, await response.json());
    return response.json();
  }

  post(body: object): Promise<any> {
    return this.send('POST', body);
  }

  private async until(pick: (chat: any) => any): Promise<any> {
    for (;;) {
      const chat = await this.send('GET');
      const picked = pick(chat);
      if (picked) return picked;
      await this.send('GET', undefined, `?after=${chat.revision}`);
    }
  }

  /** Waits for an item that fits. */
  item(fits: (item: any) => boolean): Promise<any> {
    return this.until(({ items }) => items.find(fits));
  }

  /** Waits until the turn is over, and gives the last item. */
  settled(): Promise<any> {
    return this.until(({ state, items }) => ['ready', 'ended'].includes(state) && items.at(-1));
  }

  async say(text: string): Promise<any> {
    await this.post({ text });
    return this.settled();
  }
}
