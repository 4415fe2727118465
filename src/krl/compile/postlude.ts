/** The statements after a rule's actions. */
import type { Declaration, Effect, Expression, Raise, Schedule, Statement } from '../syntax/ast.ts';
import { tracedTest } from './actions.ts';
import { NULL, operands } from './expressions.ts';
import type { Context } from './frame.ts';
import { Block } from './functions.ts';
import { literal } from './unit.ts';
import type { Variable } from './variables.ts';

/**
 * `isFinal` is the variable that is true when every `foreach` is on its last item.
 * `jobs` collects the variables that `schedule` sets, which belong to the whole rule.
 */
export function statements(cx: Context, nodes: Statement[], isFinal: string, jobs: Set<Variable>): string {
  const declared = nodes.flatMap(({ effect }) => (effect.kind === 'Declaration' ? [effect] : []));
  const block = new Block(cx, declared, false);
  const code = nodes.map(({ effect, condition, onFinal }) => {
    const guard = condition ? tracedTest(cx, condition) : onFinal ? isFinal : undefined;
    if (effect.kind === 'Declaration')
      return block.declare(effect, (value) => (guard ? `${guard}?${value}:${NULL}` : value));
    const action = effectCode(cx, effect);
    if (effect.kind !== 'Schedule' || !effect.setting) return guard ? `if(${guard}){${action}}` : `${action};`;
    const job = cx.frame.variableFor(effect.setting);
    jobs.add(job);
    return `${job.code}=${guard ? `${guard}?${action}:${NULL}` : action};${cx.frame.traceBinding(job, effect.range)}`;
  });
  return block.prologue() + code.join('');
}

function effectCode(cx: Context, node: Exclude<Effect, Declaration>): string {
  const run = (args: (Expression | null)[], use: (codes: string[]) => string) =>
    operands(
      cx,
      args.map((arg) => arg ?? (() => NULL)),
      (codes) => `${cx.frame.beforeBulkWork()}${cx.frame.at(node)},${use(codes)}`,
    );
  cx.frame.weight++;
  switch (node.kind) {
    case 'Assign': {
      const name = literal(node.target.member.text);
      if (!node.path) return run([node.value], ([value]) => `h.setEntity(S,${name},${value})`);
      return run([node.path, node.value], ([path, value]) => `h.setEntityAt(S,${name},${path},${value})`);
    }
    case 'Clear': {
      const name = literal(node.target.member.text);
      if (!node.path) return run([], () => `h.setEntity(S,${name},null)`);
      return run([node.path], ([path]) => `h.clearEntityAt(S,${name},${path})`);
    }
    case 'Raise':
      return run(
        [node.name, node.forRid, node.attributes],
        ([name, rid, attrs]) => `h.raise(${event(node, name, attrs)},targetRid(${rid}))`,
      );
    case 'Schedule':
      return run([node.name, node.when, node.attributes], ([name, when, attrs]) => {
        return `h.schedule(${event(node, name, attrs)},${literal(node.mode)},${when})`;
      });
    case 'Log':
      return run([node.value], ([value]) => `h.log(${literal(node.level)},${value})`);
    case 'Error': {
      const code = run([node.value], ([value]) => `h.signalError(${literal(node.level)},${value})`);
      return node.level === 'error' ? `${code};h.checkpoint();return "error"` : code;
    }
    case 'Last':
      return 'h.checkpoint();return "last"';
  }
}

function event({ domain }: Raise | Schedule, name: string | undefined, attrs: string | undefined): string {
  return `eventOf(h,${domain ? literal(domain.text) : 'null'},${name},${attrs})`;
}
