// `engine bundle`: the developer server as a desktop extension, which is a zip of this package and all that it needs.
import { existsSync, readdirSync, readFileSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { type Zippable, zipSync } from 'fflate';
import { packagePath, VERSION } from '../../package.ts';
import { print } from './output.ts';
import type { GlobalFlags } from './settings.ts';

interface PackageFile {
  description: string;
  license: string;
  files: string[];
  engines: { node: string };
  dependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
  peerDependenciesMeta?: Record<string, { optional?: boolean }>;
}

/** What nothing reads at run time. */
const UNUSED = /\.(map|[cm]?ts|cc|h|flow)$/;

const readPackage = (folder: string) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')) as PackageFile;

function manifestOf({ description, license, engines }: PackageFile): object {
  const setting = (name: string) => `\${user_config.${name}}`;
  return {
    manifest_version: '0.3',
    name: 'picomesh',
    version: VERSION,
    description,
    license,
    author: { name: 'picomesh' },
    server: {
      type: 'node',
      entry_point: 'dist/bin/engine.js',
      mcp_config: {
        command: 'node',
        args: ['${__dirname}/dist/bin/engine.js', 'mcp', '--stdio', '--home', setting('home')],
        env: {
          PICO_ENGINE_DELEGATE: setting('delegate'),
          PICO_ENGINE_CONFIG: setting('config'),
          PICO_ENGINE_MODEL_KEY: setting('model_key'),
        },
      },
    },
    tools_generated: true,
    prompts_generated: true,
    compatibility: { runtimes: { node: engines.node } },
    user_config: {
      home: {
        type: 'directory',
        title: 'Home',
        description: 'The folder in which the engine keeps its picos.',
        default: '~/.pico-engine',
      },
      delegate: {
        type: 'boolean',
        title: 'Delegate to my own model',
        description:
          'Offer only the tool pico_task. The model in your config does the work, and only its answer comes back.',
        default: false,
      },
      config: {
        type: 'file',
        title: 'Config file',
        description: 'It names your models. Leave it empty for ~/.config/pico-engine/config.json.',
        default: '',
      },
      model_key: {
        type: 'string',
        title: "The model's key",
        description: 'Only for a model that needs one. Give it "apiKeyEnv": "PICO_ENGINE_MODEL_KEY" in the config.',
        sensitive: true,
        default: '',
      },
    },
  };
}

function addFiles(zip: Zippable, from: string, to: string): void {
  if (!statSync(from).isDirectory()) {
    if (!UNUSED.test(from)) zip[to] = readFileSync(from);
    return;
  }
  for (const name of readdirSync(from)) if (name !== 'node_modules') addFiles(zip, join(from, name), `${to}/${name}`);
}

/** Where Node would find each package that the one in this folder needs. An optional one may be absent. */
function* dependenciesOf(folder: string): Generator<[name: string, folder: string]> {
  const { dependencies, optionalDependencies, peerDependencies = {}, peerDependenciesMeta } = readPackage(folder);
  const peers = Object.keys(peerDependencies).filter((name) => !peerDependenciesMeta?.[name]?.optional);
  const places = createRequire(join(folder, 'package.json')).resolve.paths('any') ?? [];
  for (const name of new Set([...Object.keys({ ...dependencies, ...optionalDependencies }), ...peers])) {
    const found = places.map((place) => join(place, name)).find((path) => existsSync(join(path, 'package.json')));
    if (found) yield [name, realpathSync(found)];
  }
}

/** Each package goes at the top, unless another version has its name there. Then it goes inside the one that needs it. */
function addDependencies(zip: Zippable): void {
  const placed = new Map<string, string>();
  const pending = [{ folder: packagePath(), prefixes: [''] }];
  for (const { folder, prefixes } of pending) {
    for (const [name, source] of dependenciesOf(folder)) {
      const seen = prefixes.map((prefix) => placed.get(`${prefix}node_modules/${name}`)).find(Boolean);
      if (seen === source) continue;
      const around = seen === undefined ? [''] : prefixes;
      const target = `${around[0]}node_modules/${name}`;
      placed.set(target, source);
      addFiles(zip, source, target);
      pending.push({ folder: source, prefixes: [`${target}/`, ...around] });
    }
  }
}

export function bundle(given: string | undefined, flags: GlobalFlags): void {
  const own = readPackage(packagePath());
  const zip: Zippable = { 'manifest.json': Buffer.from(JSON.stringify(manifestOf(own), null, 2)) };
  for (const name of ['package.json', 'LICENSE', ...own.files]) addFiles(zip, packagePath(name), name);
  addDependencies(zip);
  const file = resolve(given ?? `picomesh-${VERSION}.mcpb`);
  const bytes = zipSync(zip, { level: 2 });
  writeFileSync(file, bytes);
  const size = `${(bytes.length / 1e6).toFixed(1)} MB`;
  print(flags, { file, bytes: bytes.length }, `Wrote ${file} (${size}). Open it with your desktop app to install it.`);
}
