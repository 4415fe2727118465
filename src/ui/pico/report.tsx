// What one event did, as the Testing and Logs tabs show it.
import { Check, CircleSlash, Minus } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import type { LogLine, StateChange } from '../../engine/records.ts';
import type { ErrorBody } from '../../errors.ts';
import type { Json } from '../../json.ts';
import type { StackFrame } from '../../krl/runtime/faults.ts';
import { Krl, Sentence } from '../editor/code.tsx';
import { Fold } from '../kit/fold.tsx';
import { Inspector } from '../kit/inspector.tsx';
import { Badge, Part } from '../kit/parts.tsx';
import { Callout, Problem } from '../kit/states.tsx';
import { plural } from '../lib/format.ts';
import type { RuleOutcome } from '../lib/ops.ts';
import { href, picoHref } from '../lib/router.ts';
import { keptKeys, mayDiffer, sidesOf } from './change.ts';
import { sourceHref } from './tabs.ts';

const MAX_REASONS = 5;
const STATUS = {
  fired: { tone: 'good', text: 'fired', Icon: Check },
  not_fired: { tone: 'warn', text: 'not fired', Icon: Minus },
  not_selected: { tone: 'plain', text: 'not selected', Icon: CircleSlash },
} as const;

function Bindings({ values }: { values: unknown }) {
  const entries = Object.entries(values ?? {});
  if (entries.length === 0) return null;
  return (
    <div class="evidence">
      {entries.map(([name, value]) => (
        <Inspector key={name} name={name} value={value} depth={0} />
      ))}
    </div>
  );
}

function Verdict({ eci, outcome }: { eci: string; outcome: RuleOutcome }) {
  const { rid, rule, status, reason, select, values } = outcome;
  const { tone, text, Icon } = STATUS[status];
  return (
    <li class="outcome">
      <div class="row">
        <a class="outcome-rule mono" href={picoHref(eci, ['rulesets', rid, 'source'], { rule })}>
          {rule}
        </a>
        <span class="faint clip grow">{rid}</span>
        <Badge tone={tone}>
          <Icon />
          {text}
        </Badge>
      </div>
      {reason && (
        <p class="soft">
          <Sentence text={reason} />
        </p>
      )}
      {select && (
        <p class="evidence">
          <Krl source={select} />
        </p>
      )}
      <Bindings values={values} />
    </li>
  );
}

export function Outcomes({ eci, outcomes }: { eci: string; outcomes: RuleOutcome[] }) {
  const isBundled = ({ rid }: RuleOutcome) => rid.startsWith('io.picolabs.');
  // Bundled rules are folded away when the pico's own rules have something to say.
  const [own, bundled] = outcomes.every(isBundled)
    ? [outcomes, []]
    : [outcomes.filter((each) => !isBundled(each)), outcomes.filter(isBundled)];
  const list = (some: RuleOutcome[]) => (
    <ul class="stack tight">
      {some.map((outcome) => (
        <Verdict key={`${outcome.rid}/${outcome.rule}`} eci={eci} outcome={outcome} />
      ))}
    </ul>
  );
  return (
    <Part title="Rules">
      {outcomes.length > 0 ? list(own) : <p class="soft">No rule selects this event.</p>}
      {bundled.length > 0 && (
        <Fold summary={<span class="faint">{plural(bundled.length, 'bundled rule')}</span>}>{list(bundled)}</Fold>
      )}
    </Part>
  );
}

/** A titled list that is left out when empty. */
export function Listed<Item>({
  title,
  items = [],
  children,
}: {
  title: string;
  items?: Item[];
  children: (item: Item) => ComponentChildren;
}) {
  if (items.length === 0) return null;
  return (
    <Part title={title}>
      <ul class="stack tight">
        {items.map((item, index) => (
          <li key={index}>{children(item)}</li>
        ))}
      </ul>
    </Part>
  );
}

export function Named({ name, value }: { name: Json; value: unknown }) {
  return (
    <div class="evidence">
      <Inspector name={typeof name === 'string' ? name : JSON.stringify(name)} value={value} />
    </div>
  );
}

export function Changes({ changes }: { changes?: StateChange[] }) {
  return (
    <Listed title="State" items={changes?.filter(({ before, after }) => mayDiffer(before, after))}>
      {({ rid, name, key, before, after }) => (
        <div class="change">
          <div class="row">
            <Krl source={`ent:${name}${key === undefined ? '' : `{${JSON.stringify(key)}}`}`} />
            {keptKeys(before, after) > 0 && (
              <span class="faint">{plural(keptKeys(before, after), 'key')} unchanged</span>
            )}
            <span class="faint push">{rid}</span>
          </div>
          {sidesOf(before, after).map(({ label, value, gained }) => (
            <div key={label} class={gained ? 'change-side after' : 'change-side'}>
              <span class="faint">{label}</span>
              <Inspector value={value} from={`${name} ${key}`} />
            </div>
          ))}
        </div>
      )}
    </Listed>
  );
}

export function Undelivered({ reasons }: { reasons: string[] }) {
  if (reasons.length === 0) return null;
  return (
    <Callout tone="bad">
      <strong>Not delivered</strong>
      {[...new Set(reasons)].slice(0, MAX_REASONS).map((reason) => (
        <p key={reason}>{reason}</p>
      ))}
    </Callout>
  );
}

/** Stands in place of the outcomes of an event that `@confirm` held. */
export function Held({ id }: { id: string }) {
  return (
    <Callout tone="warn">
      <p>
        No rule ran: it was held for approval. <a href={href(['inbox', id])}>See it in the inbox</a>.
      </p>
    </Callout>
  );
}

export function Lines({ lines }: { lines?: LogLine[] }) {
  return (
    <Listed title="Output" items={lines}>
      {({ level, text }) => (
        <div class="line">
          <span class={`toned ${level === 'error' ? 'bad' : level === 'warn' ? 'warn' : 'plain'}`}>{level}</span>
          <code>{text}</code>
        </div>
      )}
    </Listed>
  );
}

/** An error with its KRL stack, each frame linked to its line. `edited` is as for `Steps`. */
export function Fault({ eci, error, edited }: { eci: string; error: ErrorBody | undefined; edited?: string }) {
  const frames = Array.isArray(error?.stack) ? (error.stack as StackFrame[]) : [];
  return (
    <Problem error={error}>
      {frames.map(({ rid, rule, function: name, line, locals }, index) => (
        <div key={index} class="stack tight">
          <p>
            in <code>{name ?? (rule ? `rule ${rule}` : 'global')}</code> at{' '}
            <a href={sourceHref(eci, rid, line, rid === edited)}>
              {rid}, line {line}
            </a>
          </p>
          <Bindings values={locals} />
        </div>
      ))}
    </Problem>
  );
}
