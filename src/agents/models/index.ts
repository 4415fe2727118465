// The configured models, as each mesh may use them: by permission, and within a daily budget.
import type { ModelConfig } from '../../config/config.generated.ts';
import type { Engine } from '../../engine/api.ts';
import { PicoError } from '../../errors.ts';
import { keys } from '../../store/keys.ts';
import type { Store } from '../../store/store.ts';
import { Permitted } from '../permission.ts';
import { roughTokens, type ModelMessage, sizeOfMessages } from '../transcript.ts';
import type { ModelRequest } from './call.ts';

const DEFAULT_DAILY_TOKENS = 2_000_000;

interface Spent {
  /** In UTC, such as 2026-12-25. */
  day: string;
  tokens: number;
}

const spentKey = (meshId: string, name: string) => keys.ops<Spent>(`model-use/${meshId}/${encodeURIComponent(name)}`);

export class Models {
  readonly permitted: Permitted<ModelConfig>;
  /** What the calls in progress are expected to use, so that many at once cannot pass the budget together. */
  private readonly reserved = new Map<string, number>();

  constructor(
    configs: Record<string, ModelConfig>,
    private readonly engine: Engine,
    private readonly store: Store,
  ) {
    this.permitted = new Permitted('models', configs, engine);
  }

  /** The name that is meant when none is given: `default`, or the mesh's only model. */
  nameFor(meshId: string, given?: string): string {
    if (given !== undefined) return given;
    const names = this.permitted.names(meshId);
    return names.length === 1 ? names[0]! : 'default';
  }

  budget(meshId: string, name: string): Spent & { dailyTokens: number } {
    const { dailyTokens = DEFAULT_DAILY_TOKENS } = this.permitted.get(meshId, name);
    const day = new Date(this.engine.clock.now()).toISOString().slice(0, 10);
    const spent = this.store.read(spentKey(meshId, name));
    return { day, tokens: spent?.day === day ? spent.tokens : 0, dailyTokens };
  }

  /** Rejects with kind `busy` or `unavailable` where a later try may succeed. */
  async call(meshId: string, name: string, request: ModelRequest): Promise<ModelMessage> {
    const config = this.permitted.get(meshId, name);
    const key = spentKey(meshId, name);
    const { tokens, dailyTokens } = this.budget(meshId, name);
    const reserved = this.reserved.get(key) ?? 0;
    if (tokens + reserved >= dailyTokens) {
      const message =
        `This mesh has used today's budget for the model "${name}": ` +
        `models.${name}.dailyTokens is ${dailyTokens}. It starts afresh at midnight UTC.`;
      throw new PicoError(tokens < dailyTokens ? 'busy' : 'failed', 'model_budget_spent', message);
    }
    const { system = '', messages, tools = [] } = request;
    const expected = roughTokens(system.length + sizeOfMessages(messages) + JSON.stringify(tools).length);
    this.reserved.set(key, reserved + expected);
    try {
      const reply = await (await import('./call.ts')).callModel(name, config, request);
      const now = this.budget(meshId, name);
      const spent = { day: now.day, tokens: now.tokens + reply.usage.inputTokens + reply.usage.outputTokens };
      this.store.commit([[key, spent]]);
      return reply;
    } finally {
      this.reserved.set(key, this.reserved.get(key)! - expected);
    }
  }
}
