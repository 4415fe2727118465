// How long the language server takes to answer after a key is typed in a 20 kB file, in a folder of 50 rulesets.
import { Editor } from '../test/lsp/editor.ts';
import { newHome } from './engines.ts';
import { LARGE_SOURCES } from './large-sources.ts';

const ROUNDS = 60;
const WARM_UP = 10;

export async function lsp(): Promise<void> {
  const make = LARGE_SOURCES['annotated rules']!;
  const editor = new Editor(newHome());
  for (let index = 0; index < 49; index++) editor.save(`other${index}.krl`, make(`other${index}`, 3_000));
  await editor.start();
  const source = make('main', 20_400);
  const middle = source.indexOf('if total', source.length / 2);
  const requests = ['completion', 'hover', 'definition', 'references', 'rename', 'documentSymbol', 'codeAction'];
  console.log(`The language server on ${source.length} bytes: median and slowest of ${ROUNDS}`);
  for (const [state, tail] of [
    ['whole', ''],
    ['broken', ' + ('],
  ]) {
    for (const method of ['diagnostics', ...requests]) {
      const times: number[] = [];
      for (let round = 0; round < WARM_UP + ROUNDS; round++) {
        const marked = `${source.slice(0, middle)}if ‸total${tail}${source.slice(middle + 8)}// ${round}`;
        const start = performance.now();
        const { at, diagnostics } = editor.write('main.krl', marked);
        const range = { start: at.position, end: at.position };
        const params = { ...at, range, newName: 'sum', context: { includeDeclaration: true, diagnostics: [] } };
        const answer = await (method === 'diagnostics'
          ? diagnostics
          : editor.connection.sendRequest(`textDocument/${method}`, params));
        if (answer === null) throw new Error(`${method} gave no answer.`);
        if (round >= WARM_UP) times.push(performance.now() - start);
        await diagnostics;
      }
      times.sort((a, b) => a - b);
      console.log(
        `  ${`${method}, ${state}`.padEnd(24)} ${times[ROUNDS >> 1]!.toFixed(1)} ms  ${times.at(-1)!.toFixed(1)} ms`,
      );
    }
  }
  await editor.stop();
}
