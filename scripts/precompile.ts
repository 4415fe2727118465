// A step of the build: compiles the bundled rulesets into dist/chunks.
import { writeFileSync } from 'node:fs';
import { bundledCode, bundledSources } from '../src/bundled-modules.ts';
import { precompile, precompiledName } from '../src/engine/code/precompiled.ts';
import { sha256 } from '../src/engine/ids.ts';
import { packagePath } from '../src/package.ts';

for (const [rid, source] of bundledSources()) {
  const file = packagePath('dist', 'chunks', precompiledName(sha256(source)));
  writeFileSync(file, JSON.stringify(precompile(bundledCode(rid)!)));
}
