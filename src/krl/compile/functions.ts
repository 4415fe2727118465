/** Function and defaction literals, and blocks of declarations. */
import type { Declaration, DefactionLiteral, Expression, FunctionLiteral } from '../syntax/ast.ts';
import { actionBlock } from './actions.ts';
import { expression, NULL } from './expressions.ts';
import { type Context, Frame } from './frame.ts';
import { type Binding, Names, type Signature } from './names.ts';
import { literal } from './unit.ts';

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
  const cx = { frame, names: outer.names.child() };

  let body = '';
  const params = node.params.map((param) => {
    const binding = frame.newBinding(param.name.text, unit.newVariable());
    if (param.default) body += `if(${binding.code}===void 0)${binding.code}=${expression(cx, param.default)};`;
    body += frame.traceBinding(binding, param.range);
    return cx.names.declare(binding).code;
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
  return { code: `callable(${code},${literal(kind)},${unit.constant(signature.params)},${waits})`, signature };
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
  position: number;
  binding: Binding;
  compiled?: Compiled | 'under way';
}

/** Declarations that run in order. A function literal sees every name among them; other values only the earlier ones. */
export class Block {
  private readonly byNode = new Map<Declaration, Member>();
  private readonly byName = new Map<string, Member>();

  /** `isFixed`: nothing stands between the declarations, and each always takes the value written. */
  constructor(
    private readonly cx: Context,
    nodes: Declaration[],
    isFixed: boolean,
  ) {
    nodes.forEach((node, position) => {
      const member: Member = { node, position, binding: cx.frame.newBinding(node.name.text) };
      if (isFixed && isLiteral(node.value)) member.binding.signature = () => this.signatureOf(member);
      this.byNode.set(node, member);
      this.byName.set(node.name.text, member);
    });
  }

  /** The statement for one declaration. `choose` may put other code around its value. */
  declare(node: Declaration, choose = (value: string) => value): string {
    const member = this.byNode.get(node) as Member;
    const value = choose(isLiteral(node.value) ? this.compile(member).code : expression(this.cx, node.value));
    const binding = this.cx.names.declare(member.binding);
    return `${binding.code}=${value};${this.cx.frame.traceBinding(binding, node.range)}`;
  }

  /** Goes before the block. Ask for it after every `declare`. */
  prologue(): string {
    const members = [...this.byNode.values()];
    return members.map(({ binding }) => (binding.readEarly ? `${binding.code}=U;` : '')).join('');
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
    const names = new Names((name) => {
      const other = this.byName.get(name);
      return other
        ? { binding: other.binding, mayBeUnset: other.position > member.position }
        : this.cx.names.resolve(name);
    });
    member.compiled = functionLiteral({ frame: this.cx.frame, names }, member.node.value as Literal, {
      name: member.node.name.text,
    });
    return member.compiled;
  }
}
