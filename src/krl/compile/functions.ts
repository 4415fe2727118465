/** Function and defaction literals, and blocks of declarations. */
import type { Declaration, DefactionLiteral, Expression, FunctionLiteral } from '../syntax/ast.ts';
import { actionBlock } from './actions.ts';
import { expression, NULL } from './expressions.ts';
import { type Context, Frame } from './frame.ts';
import { literal } from './unit.ts';
import type { Signature, Variable } from './variables.ts';

/** A longer chain of calls to later functions is resolved at run time, which keeps the compiler's own stack small. */
const MAX_LOOKAHEAD = 8;

type Literal = FunctionLiteral | DefactionLiteral;

interface Compiled {
  code: string;
  signature: Signature;
}

interface Options {
  name?: string;
  /** It is handed straight to an operator such as `map`, so it can only be reached through the code around it. */
  isCallback?: boolean;
}

export function functionLiteral(outer: Context, node: Literal, { name, isCallback }: Options = {}): Compiled {
  const { unit, owner } = outer.frame;
  const frame = new Frame(unit, name === undefined ? owner : { ...owner, function: name }, node.range);
  const cx = { frame };

  let body = '';
  const params = node.params.map((param) => {
    const variable = frame.place(unit.bindings.definedBy(param.name), unit.newVariable());
    if (param.default) body += `if(${variable.code}===void 0)${variable.code}=${expression(cx, param.default)};`;
    body += frame.traceBinding(variable, param.range);
    return variable.code;
  });
  body += declarations(cx, node.declarations);
  if (node.kind === 'Defaction' && node.actions) body += actionBlock(cx, node.actions);
  body += `return ${node.result ? expression(cx, node.result) : NULL}`;

  const waits = !frame.isPlain;
  let code: string;
  if (!waits) code = frame.plain(params, body);
  else code = isCallback ? frame.generator(params, frame.charge() + body) : frame.recursive(params, body);

  const kind = node.kind === 'Function' ? 'function' : 'action';
  const signature = {
    kind,
    params: node.params.map((param) => param.name.text),
    waits,
    weight: waits ? 0 : frame.weight,
  } as const;
  const names = unit.ownConstant(literal(signature.params));
  return { code: `callable(${code},${literal(kind)},${names},${waits})`, signature };
}

export function declarations(cx: Context, nodes: Declaration[]): string {
  const block = new Block(cx, nodes, true);
  const code = nodes.map((node) => block.declare(node)).join('');
  return block.prologue() + code;
}

function isLiteral(node: Expression): node is Literal {
  return node.kind === 'Function' || node.kind === 'Defaction';
}

interface Member {
  node: Declaration;
  variable: Variable;
  compiled?: Compiled | 'under way';
}

/** Declarations that run in order. A function among them is compiled early if a call of it comes first. */
export class Block {
  private readonly byNode = new Map<Declaration, Member>();

  /** `isFixed`: nothing stands between the declarations, and each always takes the value written. */
  constructor(
    private readonly cx: Context,
    nodes: Declaration[],
    isFixed: boolean,
  ) {
    for (const node of nodes) {
      const member: Member = { node, variable: cx.frame.variableFor(node.name) };
      if (isFixed && isLiteral(node.value)) member.variable.signature = () => this.signatureOf(member);
      this.byNode.set(node, member);
    }
  }

  /** The statement for one declaration. `choose` may put other code around its value. */
  declare(node: Declaration, choose = (value: string) => value): string {
    const member = this.byNode.get(node) as Member;
    const value = choose(isLiteral(node.value) ? this.compile(member).code : expression(this.cx, node.value));
    return `${member.variable.code}=${value};${this.cx.frame.traceBinding(member.variable, node.range)}`;
  }

  /** Goes before the block. Ask for it after every `declare`. */
  prologue(): string {
    const members = [...this.byNode.values()];
    return members.map(({ variable }) => (variable.readEarly ? `${variable.code}=U;` : '')).join('');
  }

  private signatureOf(member: Member): Signature | undefined {
    const { unit } = this.cx.frame;
    if (member.compiled === 'under way' || (!member.compiled && unit.lookahead >= MAX_LOOKAHEAD)) return undefined;
    unit.lookahead++;
    const { signature } = this.compile(member);
    unit.lookahead--;
    return signature;
  }

  private compile(member: Member): Compiled {
    if (typeof member.compiled === 'object') return member.compiled;
    member.compiled = 'under way';
    const { name, value } = member.node;
    member.compiled = functionLiteral(this.cx, value as Literal, { name: name.text });
    return member.compiled;
  }
}
