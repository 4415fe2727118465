/** The action block of a rule or a defaction. */
import { quoted } from '../runtime/explain.ts';
import type { Action, ActionBlock, Expression } from '../syntax/ast.ts';
import { call } from './calls.ts';
import { expression, NULL } from './expressions.ts';
import type { Context } from './frame.ts';
import { literal } from './unit.ts';

/** A rule passes the variable that holds whether it fires; a defaction leaves the condition to be compiled here. */
export function actionBlock(cx: Context, node: ActionBlock, fires = ownCondition(cx, node)): string {
  const { frame } = cx;
  const { bindings, variables } = frame.unit;
  let resets = '';

  const statement = (action: Action): string => {
    const code = call(cx, action);
    if (!action.setting) return `${code};`;
    const { names, replaces } = bindings.definedBy(action.setting);
    const variable = frame.variableFor(action.setting);
    // If the action does not run, a name that the selector also set keeps that value.
    if (action.setting === names[0])
      resets += `${variable.code}=${(replaces && variables.get(replaces)?.code) ?? NULL};`;
    return `${variable.code}=${code};${frame.traceBinding(variable, action.range)}`;
  };

  let body: string;
  if (node.discriminant) {
    const choice = expression(cx, node.discriminant);
    const arms = node.actions.map((action) => {
      const label = action.label?.text ?? '';
      return `case ${literal(label)}:${frame.traceBranch(action.range, () => `choose \`${label}\``)}${statement(action)}break;`;
    });
    body = `switch(${choice}){${arms.join('')}}`;
  } else if (node.mode === 'sample') {
    const arms = node.actions.map((action, index) => `case ${index}:${statement(action)}break;`);
    body = `switch(Math.floor(h.random()*${arms.length})){${arms.join('')}}`;
  } else body = node.actions.map(statement).join('');
  return `${resets}if(${fires}){${body}}`;
}

function ownCondition(cx: Context, { condition }: ActionBlock): string {
  return condition ? tracedTest(cx, condition) : 'true';
}

/** A condition whose two outcomes are branches. */
export function tracedTest(cx: Context, node: Expression): string {
  const code = expression(cx, node);
  if (!cx.frame.unit.traced) return code;
  const arm = (truth: boolean) => `(${cx.frame.traceBranch(node.range, () => `${quoted(node)} is ${truth}`)}${truth})`;
  return `(${code}?${arm(true)}:${arm(false)})`;
}
