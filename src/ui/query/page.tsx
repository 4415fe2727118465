// One question put to many picos. The form is kept in the address, so a query can be bookmarked.
import { Play, TableProperties } from 'lucide-preact';
import { useMemo, useState } from 'preact/hooks';
import type { RowPage } from '../../tools/fan-out.ts';
import { Button, RunKeys } from '../kit/button.tsx';
import { Checkbox, type Choice, Form, SelectField, TextField } from '../kit/field.tsx';
import { Inspector } from '../kit/inspector.tsx';
import { PAGE_ROWS, Pager } from '../kit/pager.tsx';
import { Badge, Table } from '../kit/parts.tsx';
import { Empty, Problem } from '../kit/states.tsx';
import { plural } from '../lib/format.ts';
import { useAction, useDraft, useOnce, useTitle } from '../lib/hooks.ts';
import { opOnMany } from '../lib/ops.ts';
import { param, picoHref, setParams } from '../lib/router.ts';
import { mesh } from '../mesh/store.ts';
import { UnderField } from '../mesh/under-field.tsx';
import { loadMessages } from '../pico/testing/messages.ts';

type Question = Parameters<typeof opOnMany<'eval_krl'>>[1];

/** The UI channels of the picos that run each ruleset. The bundled ones come last. */
function hostsByRid(): [rid: string, ecis: string[]][] {
  const hosts = new Map<string, string[]>();
  for (const { eci, rids } of mesh.value?.picos.values() ?? []) {
    for (const rid of rids) (hosts.get(rid) ?? hosts.set(rid, []).get(rid))?.push(eci);
  }
  const rank = (rid: string) => Number(rid.startsWith('io.picolabs.'));
  return [...hosts].sort(([a], [b]) => rank(a) - rank(b) || a.localeCompare(b));
}

function Results({ question, page, onTurn }: { question: Question; page: RowPage; onTurn: (offset: number) => void }) {
  return (
    <section class="stack" aria-label="Results">
      <div class="row" role="status">
        <h2>{plural(page.total, 'pico')}</h2>
        {page.failed > 0 && <Badge tone="bad">{page.failed.toLocaleString()} failed</Badge>}
      </div>
      <Table label="Answers" columns={['Pico', 'Result']}>
        {page.results.map(({ path, eci, result, error }) => (
          <tr key={eci}>
            <td>
              <a href={picoHref(eci, ['about'])}>{path}</a>
            </td>
            <td>
              {error === undefined ? (
                <Inspector value={result} from={question.expression} depth={0} />
              ) : (
                <span class="toned bad">{error}</span>
              )}
            </td>
          </tr>
        ))}
      </Table>
      <Pager offset={question.offset ?? 0} total={page.total} onTurn={onTurn} />
    </section>
  );
}

export function QueryPage() {
  useTitle('Query');
  const hosts = useMemo(hostsByRid, [mesh.value]);
  const [rid = '', [host] = []] = hosts.find(([each]) => each === param('rid')) ?? hosts[0] ?? [];
  const shared = useOnce(async () => (host ? loadMessages(host, rid) : []), [host, rid]).data?.filter(
    ({ kind }) => kind === 'query',
  );
  const [last, setLast] = useDraft<{ question: Question; page: RowPage } | undefined>('query', () => undefined);
  const [tried, setTried] = useState(false);
  const ask = useAction(async (question: Question) =>
    setLast({ question, page: await opOnMany('eval_krl', question) }),
  );

  const given = (name: string) => param(name)?.trim() || undefined;
  const field = (name: string) => ({
    value: param(name) ?? '',
    onInput: (text: string) => setParams({ [name]: text }),
  });
  const submit = () => {
    const [expression, orderBy] = [given('expression'), given('orderBy')];
    const descending = (orderBy && given('descending') !== undefined) || undefined;
    setTried(true);
    if (expression)
      ask.run({
        rid,
        expression,
        select: { rid, under: given('under') },
        where: given('where'),
        orderBy,
        descending,
        limit: PAGE_ROWS,
      });
  };
  return (
    <>
      <div class="page-head row">
        <h1>Query</h1>
        <span class="faint">many picos at once</span>
      </div>
      <div class="page under-head">
        <div class="form-and-result">
          <Form label="Query" onSubmit={submit} onInput={ask.forget}>
            <SelectField
              label="Picos that run"
              {...field('rid')}
              value={rid}
              choices={hosts.map(([each, ecis]): Choice => [each, `${each} (${ecis.length.toLocaleString()})`])}
            />
            <UnderField {...field('under')} />
            <TextField
              label="Expression"
              mono
              required
              placeholder="ent:celsius"
              help="Evaluated inside the ruleset. It can only read."
              problem={tried && !given('expression') ? 'This is required.' : undefined}
              {...field('expression')}
            />
            <div class="row presets" role="group" aria-label="Shared functions" hidden={!shared?.length}>
              {shared?.map(({ name }) => (
                <button key={name} type="button" onClick={() => setParams({ expression: `${name}()` })}>
                  {name}()
                </button>
              ))}
            </div>
            <TextField label="Where" aside="optional" mono placeholder="result > -12" {...field('where')} />
            <TextField label="Order by" aside="optional" mono placeholder="result" {...field('orderBy')} />
            <Checkbox
              checked={given('descending') !== undefined}
              onChange={(on) => setParams({ descending: on ? 'yes' : undefined })}
            >
              Largest first
            </Checkbox>
            <Problem error={ask.error} />
            <div>
              <Button submit kind="primary" icon={Play} busy={ask.busy}>
                Run <RunKeys />
              </Button>
            </div>
          </Form>
          {last ? (
            <Results {...last} onTurn={(offset) => ask.run({ ...last.question, offset })} />
          ) : (
            <Empty icon={TableProperties} title="One row for each pico">
              A pico that is stuck or fails costs only its own row.
            </Empty>
          )}
        </div>
      </div>
    </>
  );
}
