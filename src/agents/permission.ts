// Which meshes may use a model, an outside MCP server or an MQTT broker. The operator says so in the config.
import type { Engine } from '../engine/api.ts';
import { PicoError } from '../errors.ts';

type Directory = Pick<Engine, 'roots' | 'settings'>;

const KINDS = {
  models: { noun: 'model', unknown: 'unknown_model', refused: 'model_not_allowed', page: 'agents' },
  mcpServers: { noun: 'MCP server', unknown: 'unknown_mcp_server', refused: 'mcp_server_not_allowed', page: 'agents' },
  'mqtt.brokers': { noun: 'broker', unknown: 'unknown_broker', refused: 'broker_not_allowed', page: 'devices' },
} as const;

export const isOperatorMesh = (engine: Directory, meshId: string): boolean =>
  meshId === (engine.settings.operatorMeshId ?? engine.roots()[0]?.id);

/** The entries of one config key, as each mesh may see them. */
export class Permitted<Entry extends { meshes?: string[] }> {
  constructor(
    private readonly key: keyof typeof KINDS,
    private readonly entries: Record<string, Entry>,
    private readonly directory: Directory,
  ) {}

  /** Meshes are named by id, because an account can give its root any name. */
  private allows({ meshes }: Entry, meshId: string): boolean {
    if (meshes === undefined) return isOperatorMesh(this.directory, meshId);
    return meshes.some((each) =>
      each === 'operator' ? isOperatorMesh(this.directory, meshId) : each === '*' || each === meshId,
    );
  }

  names(meshId: string): string[] {
    return Object.keys(this.entries).filter((name) => this.allows(this.entries[name]!, meshId));
  }

  get(meshId: string, name: string): Entry {
    const { noun, unknown, refused, page } = KINDS[this.key];
    const entry = Object.hasOwn(this.entries, name) ? this.entries[name] : undefined;
    if (entry && this.allows(entry, meshId)) return entry;
    if (entry) {
      const message = `This mesh may not use the ${noun} "${name}". The operator can add "${meshId}" to ${this.key}.${name}.meshes in the config.`;
      throw new PicoError('forbidden', refused, message);
    }
    const names = this.names(meshId);
    const others = names.length > 0 ? ` This mesh may use: ${names.join(', ')}.` : '';
    const message =
      `No ${noun} named "${name}" is configured.${others} ` +
      `Add one under "${this.key}" in the config file, which \`engine config path\` finds; docs/${page}.md shows how.`;
    throw new PicoError('notFound', unknown, message);
  }
}
