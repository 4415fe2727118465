// How long krl-check takes, as whole processes: on one file against an empty Node, and on a folder against krl-compiler.
//
//   npm run build
//   npx tsx bench/krl-check.ts FOLDER [PATH/TO/node_modules/krl-compiler]
//
// FOLDER holds the rulesets. The peer compiles them all in one process, which is kinder to it than its own command.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { filesUnder } from '../src/cli/krl/files.ts';
import { packagePath } from '../src/package.ts';

const ROUNDS = 11;
const PEER_SCRIPT = `
  const [peer, ...files] = process.argv.slice(1);
  const compile = require(peer);
  let accepted = 0;
  for (const file of files) {
    try {
      compile(require('node:fs').readFileSync(file, 'utf8'));
      accepted++;
    } catch {}
  }
  console.log(accepted);
`;

/** Median milliseconds for each command. They take turns, so that other load falls on all alike. */
function medians(commands: string[][]): number[] {
  const times = commands.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, args] of commands.entries()) {
      const start = performance.now();
      const { stderr } = spawnSync(process.execPath, args, { encoding: 'utf8', maxBuffer: 2 ** 28 });
      times[index]?.push(performance.now() - start);
      if (/^\s+at .*node:/m.test(stderr)) throw new Error(stderr);
    }
  }
  return times.map((each) => Math.round(each.sort((a, b) => a - b)[ROUNDS >> 1] ?? 0));
}

const [folder, peer] = process.argv.slice(2);
if (!folder) throw new Error('Usage: tsx bench/krl-check.ts FOLDER [PATH/TO/krl-compiler]');
const check = packagePath('dist/bin/krl-check.js');
const files = filesUnder(folder, '.krl').sort((a, b) => statSync(a).size - statSync(b).size);
const ordinary = files[files.length >> 1] ?? folder;
const large = packagePath('rulesets/io.picolabs.subscription.krl');

const [empty = 0, ...singles] = medians([
  ['-e', '0'],
  [check, ordinary],
  [check, large],
]);
console.log(`node -e 0: ${empty} ms`);
for (const [index, file] of [ordinary, large].entries()) {
  const time = singles[index] ?? 0;
  console.log(`one file of ${statSync(file).size} bytes: ${time} ms, ${time - empty} ms more`);
}

const [ours = 0, theirs] = medians([[check, folder], ...(peer ? [['-e', PEER_SCRIPT, resolve(peer), ...files]] : [])]);
console.log(
  `${files.length} files, ${files.reduce((total, file) => total + statSync(file).size, 0)} bytes: ${ours} ms`,
);
if (theirs) console.log(`krl-compiler: ${theirs} ms; ours takes ${(ours / theirs).toFixed(2)} of that`);
