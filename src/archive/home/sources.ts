// The user's rulesets. The old home has the source of each, so nothing is fetched.
import type { Engine } from '../../engine/api.ts';
import { sha256 } from '../../engine/ids.ts';
import { decodeSource } from '../../krl/syntax/decode.ts';
import type { OldDatabase } from './old-home.ts';

export interface OldSource {
  rid: string;
  url: string;
  hash: string;
  bytes: number;
  /** Why it cannot run. */
  problem?: string;
  /** The rids of its modules. */
  uses: readonly string[];
  usesDids: boolean;
  /** It seems to build web pages that keep something in the browser. */
  needsOrigin: boolean;
}

export class Sources {
  private readonly known = new Map<string, OldSource>();
  private readonly byHash = new Map<string, OldSource>();

  constructor(
    private readonly rulesets: OldDatabase,
    private readonly engine: Pick<Engine, 'compileAsync'>,
  ) {}

  all(): OldSource[] {
    return [...this.known.values()];
  }

  text(hash: string): string | undefined {
    const source = this.byHash.get(hash);
    return source && (this.stored(source.url) ?? standIn(source.rid));
  }

  async of(rid: string, url: string): Promise<OldSource> {
    const key = `${rid} ${url}`;
    const source = this.known.get(key) ?? (await this.examine(rid, url));
    this.known.set(key, source);
    this.byHash.set(source.hash, source);
    return source;
  }

  private stored(url: string): string | undefined {
    const krl = this.rulesets.map('url', url)?.krl;
    return typeof krl === 'string' ? decodeSource(Buffer.from(krl)) : undefined;
  }

  private async examine(rid: string, url: string): Promise<OldSource> {
    const stored = this.stored(url);
    const text = stored ?? standIn(rid);
    const { compiled, diagnostics } = await this.engine.compileAsync(text);
    const error = diagnostics?.find(({ severity }) => severity === 'error');
    let problem: string | undefined;
    if (stored === undefined) problem = 'has no source in the old home';
    else if (error)
      problem = `no longer compiles (line ${error.line}: ${error.message} ${error.hint ?? ''}`.trim() + ')';
    else if (compiled?.rid !== rid) problem = `has been replaced at that URL by ${compiled?.rid}`;
    return {
      rid,
      url,
      hash: sha256(text),
      bytes: Buffer.byteLength(text),
      problem,
      uses: compiled?.program.uses ?? [],
      usesDids: /\b(dido|ursa):\w+\s*\(/.test(text),
      needsOrigin: /<(html|script)\b/i.test(text) && /\b(localStorage|sessionStorage|cookies?|_cookie)\b/i.test(text),
    };
  }
}

/** It does not compile, which keeps the ruleset's state until a working version is installed over it. */
const standIn = (rid: string): string => `// The home that this pico came from had no source for ${rid}.\n`;
