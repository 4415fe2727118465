// The routes that pico-engine's clients know.
import { OAUTH_RID } from '../../engine/platform.ts';
import { PicoError } from '../../errors.ts';
import type { Ruleset } from '../../krl/syntax/ast.ts';
import { createContext } from '../../ops/context.ts';
import { VERSION } from '../../package.ts';
import { hasBody } from '../body.ts';
import { attributesOf, bodyKind } from '../channel/attributes.ts';
import type { HttpContext } from '../context.ts';
import { type Exchange, listOf, type Route, shape } from '../route.ts';

function uiContext({ engine, auth, config, sites }: HttpContext, { request, owner }: Exchange) {
  const roots = engine.roots();
  const seesFirstRoot = owner !== undefined || sites.isLocal(request);
  const root = owner?.kind === 'account' ? engine.pico(owner.meshId) : seesFirstRoot ? roots[0] : undefined;
  return {
    version: VERSION,
    hasRoots: roots.length > 0,
    allowSelfSignup: config.allowSelfSignup,
    needsAuthMigration: false,
    session: owner ? auth.session(request.headers) : { authenticated: false },
    eci: root?.uiEci,
    // For commands that read the internal token. Other accounts are told nothing of this machine.
    home: owner && root?.id === roots[0]?.id ? config.home : undefined,
  };
}

async function flush(context: HttpContext, { request, owner }: Exchange) {
  const body = hasBody(request) && bodyKind(request.headers['content-type']) ? await context.bodies.text(request) : '';
  const given = await attributesOf(context, request.headers, /\?(.*)/s.exec(request.url)?.[1] ?? '', body);
  if (typeof given.url !== 'string' || given.url === '') {
    throw new PicoError('invalid', 'invalid_input', 'Name the ruleset to fetch again: /api/flush?url=<its URL>.');
  }
  const { pico } = await createContext(context, owner!, typeof given.eci === 'string' ? given.eci : undefined);
  const { url, ruleset } = await context.engine.flush(pico.id, given.url);
  const flushed = new Date(context.engine.clock.now()).toISOString();
  return {
    url,
    rid: ruleset.rid,
    hash: ruleset.hash,
    flushed,
    compiler: { version: VERSION, warnings: ruleset.warnings },
  };
}

function nameOf({ meta }: Ruleset): string | undefined {
  const item = meta.find((each) => each.kind === 'MetaText' && each.key === 'name');
  return item?.kind === 'MetaText' && item.value.kind === 'String' ? item.value.value : undefined;
}

function bundledSources({ engine, config }: HttpContext) {
  const sources = engine.bundled().map(({ rid, ast, schema }) => ({
    rid,
    filename: `${rid}.krl`,
    relativePath: `${rid}.krl`,
    url: `${config.baseUrl}/krl/${rid}.krl`,
    name: nameOf(ast),
    description: schema?.description ?? undefined,
    // It guards a whole mesh, and uninstalls itself anywhere else.
    ...(rid === OAUTH_RID && { rootOnly: true }),
  }));
  return { sources };
}

function bundledRuleset({ engine }: HttpContext, rid = '') {
  const found = engine.bundled().find((ruleset) => ruleset.rid === rid);
  if (found) return found;
  throw new PicoError(
    'notFound',
    'unknown_ruleset',
    `No bundled ruleset is named "${rid}". /api/krl-sources lists them.`,
  );
}

export const compatibilityRoutes: Route[] = [
  {
    methods: ['get'],
    path: '/api/ui-context',
    credential: 'none',
    summary:
      "The engine's version and who is signed in. The owner and the local bypass also get the root's UI channel.",
    gives: shape({
      version: 'string',
      hasRoots: 'boolean',
      allowSelfSignup: 'boolean',
      needsAuthMigration: 'boolean',
      session: shape({ authenticated: 'boolean' }),
      'eci?': 'string',
      'home?': 'string',
    }),
    handle: uiContext,
  },
  {
    methods: ['get'],
    path: '/api/dev/local',
    credential: 'local',
    summary: "The first root's UI channel, for tools on this machine.",
    gives: shape({
      version: 'string',
      hasRoots: 'boolean',
      rootUiEci: { type: ['string', 'null'] },
      baseUrl: 'string',
    }),
    handle({ engine, config }) {
      const [root] = engine.roots();
      return {
        version: VERSION,
        hasRoots: root !== undefined,
        rootUiEci: root?.uiEci ?? null,
        baseUrl: config.baseUrl,
      };
    },
  },
  {
    methods: ['post', 'get'],
    path: '/api/flush',
    credential: 'ownerOrLocal',
    summary: "Fetches a ruleset again for every pico of the caller's mesh that uses it.",
    parameters: {
      url: "The ruleset's URL.",
      eci: 'With the internal token: any channel of the mesh. The first by default.',
    },
    gives: shape({
      url: 'string',
      rid: 'string',
      hash: 'string',
      flushed: 'string',
      compiler: shape({ version: 'string', warnings: listOf({ type: 'object' }) }),
    }),
    handle: flush,
  },
  {
    methods: ['get'],
    path: '/api/krl-sources',
    credential: 'none',
    summary: 'The bundled rulesets.',
    gives: shape({
      sources: listOf(
        shape({
          rid: 'string',
          filename: 'string',
          relativePath: 'string',
          url: 'string',
          'name?': 'string',
          'description?': 'string',
          'rootOnly?': 'boolean',
        }),
      ),
    }),
    handle: bundledSources,
  },
  {
    methods: ['get'],
    path: '/krl/:rid.krl',
    credential: 'none',
    summary: 'The source of a bundled ruleset.',
    gives: 'text/plain',
    handle: (context, { request }) => bundledRuleset(context, request.params.rid).source,
  },
];
