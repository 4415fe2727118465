// The longest that another pico waits while the largest source that the limits allow is checked, installed and used.
import { type Client, newHome, startOurs } from './engines.ts';
import { LARGE_SOURCES } from './large-sources.ts';

const CHARACTERS = 1_000_000;
const NEIGHBOUR = 'ruleset near { meta { shares ping } global { ping = function() { 1 } } }';

/** Queries the neighbour without a break until the step is done. */
async function longestWait(client: Client, neighbour: string, step: () => Promise<unknown>): Promise<string> {
  const ping = () => client.call(`/c/${neighbour}/query/near/ping`);
  await ping();
  const state = { longest: 0, isDone: false };
  const start = performance.now();
  const done = step().finally(() => (state.isDone = true));
  while (!state.isDone) {
    const asked = performance.now();
    await Promise.race([ping(), done.then(() => new Promise(() => {}))]);
    state.longest = Math.max(state.longest, performance.now() - asked);
  }
  return `${Math.round(state.longest)} of ${Math.round(performance.now() - start)} ms`;
}

export async function compile(): Promise<void> {
  console.log(`A neighbour's longest wait, of the step's time, with ${CHARACTERS} bytes of source`);
  // Each engine that is started adds a listener that ends it.
  process.setMaxListeners(0);
  const rows: Record<string, Record<string, string>> = {};
  for (const [shape, make] of Object.entries(LARGE_SOURCES)) {
    const [home, source] = [newHome(), make('big', CHARACTERS)];
    let engine = await startOurs(home);
    const [neighbour, eci] = [await engine.client.newPico(NEIGHBOUR), await engine.client.newPico()];
    const during = (path: string, body?: object) =>
      longestWait(engine.client, neighbour, () => engine.client.call(path, body));
    const validate = await during('/api/ops/validate_krl', { source });
    const install = await during('/api/ops/install_ruleset', { eci, source });
    const search = await during('/api/ops/find_references', { eci, rid: 'big', name: 'answer' });
    await engine.stop();
    engine = await startOurs(home);
    rows[shape] = { validate, install, search, 'first use': await during(`/c/${eci}/query/big/answer`) };
    await engine.stop();
  }
  console.table(rows);
}
