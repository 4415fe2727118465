// Builds dist/. Prints nothing on stdout, which `npm pack --json` needs for itself.
// `--server` skips the UI and the type declarations, for a quick rebuild.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const commands = readdirSync('src/cli/bin');

for (const folder of ['dist/bin', 'dist/chunks']) rmSync(folder, { recursive: true, force: true });

// chevrotain is a development dependency so that it is bundled: it then loads in 13 ms instead of 300.
const { metafile } = await build({
  entryPoints: [
    { in: 'src/index.ts', out: 'index' },
    { in: 'src/worker/thread.ts', out: 'worker' },
    { in: 'src/cluster/postgres/thread.ts', out: 'database-thread' },
    ...commands.map((file) => ({ in: `src/cli/bin/${file}`, out: `bin/${file.replace(/\.ts$/, '')}` })),
  ],
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: Object.keys(dependencies),
  logLevel: 'warning',
  metafile: true,
});

// What is bundled ships with its licence. Vite does the same for the UI's code, but not its fonts.
const bundled = Object.keys(metafile.inputs).flatMap(
  (file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [],
);
const fonts = Object.keys(devDependencies).flatMap((name) =>
  name.startsWith('@fontsource') ? `node_modules/${name}` : [],
);
const licences = [...new Set(bundled), ...fonts].map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  return `## ${name} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, 'utf8') : ''}\n`;
});
writeFileSync('dist/licenses.md', `# Licences of bundled packages\n\n${licences.join('')}`);

const run = (...args) => execFileSync(process.execPath, args, { stdio: ['ignore', 2, 2] });
run('--import', 'tsx', 'scripts/precompile.ts');

if (!process.argv.includes('--server')) {
  rmSync('dist/types', { recursive: true, force: true });
  run('node_modules/typescript/bin/tsc', '--declaration', '--emitDeclarationOnly', '--noCheck');
  run('node_modules/vite/bin/vite.js', 'build', 'src/ui', '--logLevel', 'warn');
}
