// Writes every generated file, or with `--check` fails when one is stale.
// Each module in generators/ default-exports a function that gives file contents by path.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { packagePath } from '../src/package.ts';

type Files = Record<string, string>;

const checkOnly = process.argv.includes('--check');
const only = process.argv.slice(2).filter((argument) => !argument.startsWith('--'));

for (const name of readdirSync(packagePath('scripts/generators')).sort()) {
  if (only.length > 0 && !only.includes(name.replace(/\.ts$/, ''))) continue;
  const generator = (await import(`./generators/${name}`)) as { default: () => Files | Promise<Files> };
  for (const [file, content] of Object.entries(await generator.default())) {
    const path = packagePath(file);
    if (existsSync(path) && readFileSync(path, 'utf8') === content) continue;
    if (checkOnly) {
      console.error(`${file} is stale: run \`npm run generate\`.`);
      process.exitCode = 1;
    } else {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content);
      console.log(`wrote ${file}`);
    }
  }
}
