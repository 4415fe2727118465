import type { Ceiling } from '../../../policy/index.ts';
import { TextField } from '../../kit/field.tsx';
import { useSettled } from '../../lib/hooks.ts';
import { type PolicyText, policyText, readPolicies } from './policy-text.ts';

export function PolicyFields({ text, onChange }: { text: PolicyText; onChange: (text: PolicyText) => void }) {
  // A line is always unreadable while it is half typed, so a problem shows only after a pause.
  const [now, settled] = [
    readPolicies(text).problems,
    readPolicies({ events: useSettled(text.events, 600), queries: useSettled(text.queries, 600) }).problems,
  ];
  return (
    <>
      <TextField
        label="Events"
        placeholder={'allow freezer:*\ndeny freezer:reset'}
        mono
        multiline
        value={text.events}
        onInput={(events) => onChange({ ...text, events })}
        problem={settled.events && now.events}
      />
      <TextField
        label="Queries"
        placeholder="allow example.freezer/*"
        help="One rule a line. Deny wins, and what is not allowed is refused."
        mono
        multiline
        value={text.queries}
        onInput={(queries) => onChange({ ...text, queries })}
        problem={settled.queries && now.queries}
      />
    </>
  );
}

export function PolicySummary({ policies }: { policies: Ceiling }) {
  const { events, queries } = policyText(policies);
  return (
    <dl class="facts card padded">
      <dt>Events</dt>
      <dd>{events ? <pre class="krl">{events}</pre> : 'none'}</dd>
      <dt>Queries</dt>
      <dd>{queries ? <pre class="krl">{queries}</pre> : 'none'}</dd>
    </dl>
  );
}
