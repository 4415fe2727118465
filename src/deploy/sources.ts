// The KRL that a manifest names: each source is read and compiled once, however many picos run it.
import { dirname, isAbsolute, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { CompiledRuleset, Engine, InstallRequest } from '../engine/api.ts';
import { PicoError } from '../errors.ts';
import { formatDiagnostic } from '../krl/diagnostic-format.ts';
import type { WantedRuleset } from './expand.ts';
import type { YamlFile } from './yaml-file.ts';

const SHOWN_ERRORS = 3;

export interface Code {
  compiled: CompiledRuleset;
  /** Installs exactly this source, without reading it again. */
  request: InstallRequest;
}

export interface SourceOptions {
  engine: Engine;
  /** The manifest's own path, if it is a file. */
  file?: string;
  /** Reads a URL with the rights of whoever asks. */
  fetch: (url: string) => Promise<{ url: string; source: string }>;
}

const isKrl = (text: string): boolean => /[\n{]/.test(text) && /\bruleset\s/.test(text);

export class Sources {
  /** The local files that were read, or could not be. */
  readonly files = new Set<string>();
  private readonly loaded = new Map<string, Code | undefined>();

  constructor(
    private readonly options: SourceOptions,
    private readonly carried: Record<string, string>,
    private readonly yaml: YamlFile,
  ) {}

  /** Undefined after a mistake. */
  async load({ source, place }: WantedRuleset): Promise<Code | undefined> {
    if (this.loaded.has(source)) return this.loaded.get(source);
    this.loaded.set(source, undefined);
    try {
      this.loaded.set(source, await this.codeOf(source));
    } catch (error) {
      if (!(error instanceof PicoError)) throw error;
      this.yaml.mistake(place, error.message);
    }
    return this.loaded.get(source);
  }

  private async codeOf(given: string): Promise<Code> {
    const { engine } = this.options;
    const text = Object.hasOwn(this.carried, given) ? this.carried[given] : isKrl(given) ? given : undefined;
    const request = text === undefined ? await this.options.fetch(this.urlOf(given)) : { url: undefined, source: text };
    const bundled = engine.bundled().find(({ rid }) => request.url === `bundled:${rid}`);
    if (bundled) return { compiled: bundled, request: { url: request.url } };
    const { compiled, diagnostics } = await engine.compileAsync(request.source);
    if (compiled) return { compiled, request };
    const name = isKrl(given) ? 'the source' : given;
    const errors = diagnostics.filter(({ severity }) => severity === 'error').slice(0, SHOWN_ERRORS);
    const frames = errors.map((each) => formatDiagnostic(each, request.source, name));
    throw new PicoError('invalid', 'invalid_manifest', [`There are errors in ${name}.`, ...frames].join('\n'));
  }

  private urlOf(given: string): string {
    const { file } = this.options;
    // A scheme has two letters or more, unlike a Windows drive.
    const isUrl = /^[a-z][a-z0-9+.-]+:/i.test(given);
    if (isUrl && given.startsWith('file:///') && !/%2f/i.test(given)) this.files.add(fileURLToPath(given));
    if (isUrl) return given;
    if (file === undefined && !isAbsolute(given)) {
      const message = `${given} is a file, and a manifest that is given as text has no folder. Put its KRL under \`sources\`, or give \`file\`.`;
      throw new PicoError('invalid', 'invalid_manifest', message);
    }
    const path = resolve(dirname(file ?? given), given.replaceAll('\\', '/'));
    this.files.add(path);
    return pathToFileURL(path).href;
  }
}
