import { Checkbox, SearchBox } from '../kit/field.tsx';
import { useSettled, useTitle } from '../lib/hooks.ts';
import { param, setParams } from '../lib/router.ts';
import { Flow } from './flow.tsx';
import { Search } from './search.tsx';

export function CodePage() {
  useTitle('Code');
  const typed = param('q') ?? '';
  const text = useSettled(typed.trim());
  const bundled = param('bundled') !== undefined;
  return (
    <>
      <div class="page-head row">
        <h1>Code</h1>
        <span class="faint">of every pico in the mesh</span>
      </div>
      <div class="page under-head" tabIndex={0}>
        <div class="stack loose">
          <div class="stack tight">
            <div class="row">
              <div class="peer">
                <SearchBox label="Search the code" value={typed} onInput={(q) => setParams({ q })} />
              </div>
              <Checkbox checked={bundled} onChange={(on) => setParams({ bundled: on ? 'too' : undefined })}>
                Bundled rulesets too
              </Checkbox>
            </div>
            <p class="faint">
              Any text; <code>domain:name</code> for who selects and who raises an event; <code>rid/function</code> or{' '}
              <code>rid/ent:name</code> for its uses.
            </p>
          </div>
          {text ? <Search text={text} bundled={bundled} /> : <Flow bundled={bundled} />}
        </div>
      </div>
    </>
  );
}
