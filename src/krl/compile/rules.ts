/** A rule's filters and body. In both, `s` holds the selector's settings and `r` the `Verdict`. */
import { quoted } from '../runtime/explain.ts';
import type { RulePlan } from '../runtime/rules.ts';
import { Selector } from '../select/selector.ts';
import type { Expression, Foreach, Rule, Statement, TimeUnit, Within } from '../syntax/ast.ts';
import { actionBlock } from './actions.ts';
import { explainedCondition, expression, NULL, operands } from './expressions.ts';
import { type Context, Frame } from './frame.ts';
import { declarations } from './functions.ts';
import { type Binding, Names } from './names.ts';
import { statements } from './postlude.ts';
import { literal } from './unit.ts';

type Slots = Selector['slots'];

const DAY_MS = 86_400_000;
const UNIT_MS: Record<TimeUnit, number> = {
  second: 1_000,
  minute: 60_000,
  hour: 3_600_000,
  day: DAY_MS,
  week: 7 * DAY_MS,
  month: 30 * DAY_MS,
  year: 365 * DAY_MS,
};

/** `code` gives a `RuleCode`, and runs once the globals have their values. */
export function rule(globals: Context, node: Rule): { plan: RulePlan; code: string } {
  const { select } = node;
  const name = node.name.text;
  const selector = select?.kind === 'SelectWhen' ? new Selector(name, select) : undefined;
  const slots = selector?.slots ?? new Map<string, number>();
  const conditions =
    select?.kind === 'SelectWhere' ? [select.condition] : (selector?.events.map(({ where }) => where) ?? []);

  const filters = conditions.map((condition) => (condition ? filter(globals, name, slots, condition) : NULL));
  const withinMs = select?.kind === 'SelectWhen' && select.within ? within(globals, select.within) : NULL;
  const { line, column } = node.range;
  return {
    plan: { name, selector, site: { rid: globals.frame.unit.rid, rule: name, line, column } },
    code: `{filters:[${filters.join()}],withinMs:${withinMs},body:${body(globals, node, slots)}}`,
  };
}

function filter(globals: Context, ruleName: string, slots: Slots, condition: Expression): string {
  const frame = new Frame(globals.frame.unit, { rule: ruleName }, condition.range);
  // A selector may have many filters and many names, so each filter binds only those it reads.
  const read = new Map<string, Binding>();
  const names = new Names((name) => {
    if (!slots.has(name)) return globals.names.resolve(name);
    const binding = read.get(name) ?? frame.newBinding(name, `s[${slots.get(name)}]`);
    read.set(name, binding);
    return { binding, mayBeUnset: false };
  });
  const test = explainedCondition(
    { frame, names },
    condition,
    (source) => `the \`where\` condition ${source} was false`,
  );
  return frame.generator(['s', 'r'], `${frame.charge()}return ${test}`);
}

function within(cx: Context, node: Within): string {
  return operands(cx, [node.amount], ([amount]) => `${cx.frame.at(node)},duration(${amount},${UNIT_MS[node.unit]})`);
}

function body(globals: Context, node: Rule, slots: Slots): string {
  const frame = new Frame(globals.frame.unit, { rule: node.name.text }, node.range);
  const cx: Context = { frame, names: globals.names.child() };
  const settings = [...slots].map(([name, slot]) => {
    const binding = cx.names.declare(frame.newBinding(name));
    return `${binding.code}=s[${slot}];${frame.traceBinding(binding, (node.select ?? node).range)}`;
  });
  const loops = node.foreach.map((loop) => foreach(cx, loop));
  const isFinal = frame.newVariable();
  const once = `${isFinal}=${loops.map((loop) => loop.isLast).join('&&') || 'true'};${pass(cx, node, isFinal)}`;
  const charge = frame.charge();
  const heads = loops.map(({ head }) => head + charge).join('');
  return frame.generator(['s', 'r'], `${settings.join('')}${charge}${heads}${once}${'}'.repeat(loops.length)}`);
}

/** `head` leaves the loop's brace open. */
function foreach(cx: Context, node: Foreach): { head: string; isLast: string } {
  const { frame } = cx;
  const [items, index] = [frame.newVariable(), frame.newVariable()];
  const collection = expression(cx, node.collection);
  const values = [`${items}.values[${index}]`, `loopKey(${items},${index})`];
  const assignments = node.setting.map((name, position) => {
    const binding = cx.names.declare(frame.newBinding(name.text));
    return `${binding.code}=${values[position] ?? NULL};${frame.traceBinding(binding, name.range)}`;
  });
  const size = `${items}.values.length`;
  const reason = literal(`\`foreach\` found nothing in ${quoted(node.collection)}`);
  const start = `${items}=loopItems(h,${collection});if(${size}===0)r.emptyLoop??=${reason};`;
  return {
    head: `${start}for(${index}=0;${index}<${size};${index}++){${assignments.join('')}`,
    isLast: `${index}===${size}-1`,
  };
}

function pass(cx: Context, node: Rule, isFinal: string): string {
  const { frame } = cx;
  const { actions, postlude } = node;
  let code = declarations(cx, node.pre);

  const fires = frame.newVariable();
  const condition = actions?.condition;
  code += `${fires}=${condition ? explainedCondition(cx, condition, (source) => `the condition ${source} was false`) : 'true'};`;
  const range = (condition ?? node).range;
  code += `if(${fires})${frame.traceBranch(range, () => 'fired')}r.fired=true;`;
  if (condition && frame.unit.traced) code += `else ${frame.traceBranch(range, () => 'not fired')}0;`;
  if (actions) code += actionBlock(cx, actions, fires);

  if (postlude) {
    const jobs = new Map<string, Binding>();
    const local = (nodes: Statement[]) => {
      const block = statements({ frame, names: cx.names.child() }, nodes, isFinal, jobs);
      for (const job of jobs.values()) if (!cx.names.ownBinding(job.name)) cx.names.declare(job);
      return block;
    };
    const branches = `if(${fires}){${local(postlude.fired)}}else{${local(postlude.notFired)}}`;
    code += [...jobs.values()].map((job) => `${job.code}=${NULL};`).join('') + branches;
    code += statements(cx, postlude.always, isFinal, jobs);
  }
  return `${code}${frame.at(node)};h.checkpoint();`;
}
