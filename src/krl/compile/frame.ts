/** One JavaScript function under construction: its variables, its cost, and whether it must be a generator. */
import type { Binding } from '../analysis/scope.ts';
import { HOP_MASK } from '../runtime/depth.ts';
import type { Name, Node, Range } from '../syntax/ast.ts';
import type { Owner } from './link.ts';
import { literal, type Unit } from './unit.ts';
import type { Variable } from './variables.ts';

/** The most syntax nodes that one call of a plain function may evaluate, those of its callees included. */
const MAX_PLAIN_WEIGHT = 400;
const WEIGHT_PER_STEP = 16;
/** What a step counts as when its time grows with the size of its operands. A plain function holds at most four. */
export const BULK_WEIGHT = 80;

/** Where an expression stands. */
export interface Context {
  frame: Frame;
  /** Inside a condition, the variables that keep its operands' values for the rule's outcome. */
  watched?: { label: string; code: string }[];
}

export class Frame {
  /** It has a `yield`. */
  waits = false;
  weight = 0;
  private readonly locals: Variable[] = [];
  private readonly variables: string[] = [];
  private readonly firstSite: number;
  private mayFail = false;
  private tempsInUse = 0;
  private temps = 0;

  constructor(
    readonly unit: Unit,
    readonly owner: Owner,
    range: Range,
  ) {
    this.firstSite = unit.addSite(owner, range);
  }

  get isPlain(): boolean {
    return !this.waits && this.weight <= MAX_PLAIN_WEIGHT;
  }

  /** An expression to run just before a step that may fail at `node`. */
  at(node: Node | Name): string {
    this.mayFail = true;
    return `p=${this.unit.addSite(this.owner, node.range)}`;
  }

  wait(work: string): string {
    this.waits = true;
    return `(yield*${work})`;
  }

  /** Goes, with its comma, before a step that may be slow, so that a long run of them pauses although it has no loop. */
  beforeBulkWork(weight = BULK_WEIGHT): string {
    this.weight += weight;
    if (this.isPlain) return '';
    this.waits = true;
    return 'm.fuel<0&&m.refuel()&&(yield null),';
  }

  newVariable(): string {
    const code = this.unit.newVariable();
    this.variables.push(code);
    return code;
  }

  /** Gives the KRL variable its place in this function. */
  place(binding: Binding, code = this.newVariable()): Variable {
    const variable = { name: binding.name, code };
    this.locals.push(variable);
    this.unit.variables.set(binding, variable);
    return variable;
  }

  /** The variable that `name` binds, placed here unless an earlier `setting` of that name has placed it. */
  variableFor(name: Name): Variable {
    const binding = this.unit.bindings.definedBy(name);
    return this.unit.variables.get(binding) ?? this.place(binding);
  }

  /** The temporaries that `use` takes are free again afterwards. */
  withTemps<T>(use: (take: () => string) => T): T {
    const inUse = this.tempsInUse;
    const result = use(() => {
      this.temps = Math.max(this.temps, this.tempsInUse + 1);
      return `t${this.tempsInUse++}`;
    });
    this.tempsInUse = inUse;
    return result;
  }

  /** A statement that reports a variable's new value, in a traced program. */
  traceBinding({ name, code }: Variable, { line }: Range): string {
    return this.unit.traced ? `h.tracer?.binding(${literal(this.unit.rid)},${literal(name)},${code},${line});` : '';
  }

  /** An expression, with its comma, that reports a branch as taken, in a traced program. */
  traceBranch({ line }: Range, label: () => string): string {
    const { unit, owner } = this;
    if (!unit.traced) return '';
    const index =
      unit.branches.push({ line, label: label(), ...(owner.rule !== undefined && { rule: owner.rule }) }) - 1;
    return `h.tracer?.branch(${literal(unit.rid)},${index}),`;
  }

  /** A statement that pays for one run of the code compiled so far, and pauses when the turn is used up. */
  charge(): string {
    return `if((m.fuel-=${this.cost})<0&&m.refuel())yield null;`;
  }

  plain(params: string[], body: string): string {
    return this.finish('function', params, this.mayFail ? this.guarded(body) : body);
  }

  /** The body is expected to `charge`. */
  generator(params: string[], body: string): string {
    return this.finish('function*', params, `var m=h.meter;${this.guarded(body)}`);
  }

  /** A generator that may be reached from itself, and so counts towards `limits.callDepth`. */
  recursive(params: string[], body: string): string {
    const list = ['h', ...params].join();
    const start = `var m=h.meter,d=m.depth;if((d&${HOP_MASK})===${HOP_MASK})return yield*hop(m,self(${list}));`;
    const guarded = this.guarded(`if(enter(h,${this.cost}))yield null;${body}`);
    return this.finish('function*self', params, `${start}${guarded}finally{m.depth=d}`);
  }

  private get cost(): number {
    return 1 + Math.floor(this.weight / WEIGHT_PER_STEP);
  }

  private finish(head: string, params: string[], body: string): string {
    const code = `${head}(${['h', ...params].join()}){${this.declarations()}${body}}`;
    // V8 compiles a function in parentheses at once.
    return this.unit.eager ? `(${code})` : code;
  }

  private declarations(): string {
    const temps = Array.from({ length: this.temps }, (_, index) => `t${index}`);
    const variables = this.variables.map((code) => (this.unit.traced ? `${code}=U` : code));
    return `var ${[`p=${this.firstSite}`, ...temps, ...variables].join()};`;
  }

  private guarded(body: string): string {
    const { unit, locals } = this;
    const state = unit.traced
      ? `,${unit.constant(literal(locals.map(({ name }) => name)))},[${locals.map(({ code }) => code).join()}]`
      : '';
    return `try{${body}}catch(e){throw fault(e,h,site(p)${state})}`;
  }
}
