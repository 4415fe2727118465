// Builds dist/. Prints nothing on stdout, which `npm pack --json` needs for itself.
// `--server` skips the UI and the type declarations, for a quick rebuild.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const commands = existsSync('src/cli/bin') ? readdirSync('src/cli/bin') : [];

for (const folder of ['dist/bin', 'dist/chunks']) rmSync(folder, { recursive: true, force: true });

// chevrotain is a development dependency so that it is bundled: it then loads in 13 ms instead of 300.
await build({
  entryPoints: [
    ...(existsSync('src/index.ts') ? [{ in: 'src/index.ts', out: 'index' }] : []),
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
});

if (!process.argv.includes('--server')) {
  const run = (...args) => execFileSync(process.execPath, args, { stdio: ['ignore', 2, 2] });
  rmSync('dist/types', { recursive: true, force: true });
  run('node_modules/typescript/bin/tsc', '--declaration', '--emitDeclarationOnly', '--noCheck');
  if (existsSync('src/ui')) run('node_modules/vite/bin/vite.js', 'build', 'src/ui', '--logLevel', 'warn');
}
