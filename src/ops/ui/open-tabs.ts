// The browser tabs that have the UI open. A question goes down a tab's live stream, and its answer comes as an operation.
import { randomUUID } from 'node:crypto';
import type { Engine } from '../../engine/api.ts';
import { PicoError } from '../../errors.ts';

const ANSWER_MS = 20_000;

export interface ScreenRequest {
  id: string;
  /** The address to open first, from its `#`. */
  open?: string;
}

export interface Screen {
  address: string;
  title: string;
  text: string;
}

interface Tab {
  id: string;
  meshId: string;
  send(request: ScreenRequest): void;
}

export class OpenTabs {
  private static readonly byEngine = new WeakMap<Engine, OpenTabs>();
  /** The one used last comes last. */
  private readonly tabs = new Set<Tab>();
  private readonly waiting = new Map<string, { tab: Tab; settle(screen?: Screen): void }>();

  private constructor(private readonly engine: Engine) {}

  static of(engine: Engine): OpenTabs {
    const tabs = OpenTabs.byEngine.get(engine) ?? new OpenTabs(engine);
    OpenTabs.byEngine.set(engine, tabs);
    return tabs;
  }

  /** Gives the function to call when the tab's stream ends. */
  add(tab: Tab): () => void {
    this.tabs.add(tab);
    return () => {
      this.tabs.delete(tab);
      for (const question of this.waiting.values()) if (question.tab === tab) question.settle();
    };
  }

  /** Notes that the person turned to this tab. */
  focus(meshId: string, tabId: string): void {
    const tab = [...this.tabs].find((each) => each.meshId === meshId && each.id === tabId);
    if (tab && this.tabs.delete(tab)) this.tabs.add(tab);
  }

  answer(meshId: string, requestId: string, screen: Screen): void {
    const question = this.waiting.get(requestId);
    if (question?.tab.meshId === meshId) question.settle(screen);
  }

  async ask(meshId: string, open?: string): Promise<Screen> {
    const tab = [...this.tabs].findLast((each) => each.meshId === meshId);
    if (!tab) {
      const message =
        `No browser tab shows this mesh. Ask its owner to open ` +
        `${this.engine.settings.baseUrl}/${open ?? ''} and keep it in view; \`engine open\` signs in.`;
      throw new PicoError('conflict', 'no_screen', message);
    }
    const id = randomUUID();
    const screen = await new Promise<Screen | undefined>((resolve) => {
      const settle = (answer?: Screen) => {
        cancel();
        this.waiting.delete(id);
        resolve(answer);
      };
      const cancel = this.engine.clock.after(ANSWER_MS, settle);
      this.waiting.set(id, { tab, settle });
      tab.send({ id, open });
    });
    if (screen) return screen;
    throw new PicoError(
      'conflict',
      'screen_silent',
      'The browser tab did not answer. It may have been closed or hidden. Try again.',
    );
  }
}
