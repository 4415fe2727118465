/** Console input, compiled against the values that a running ruleset has. */
import { foreignCode, PicoError } from '../../errors.ts';
import { bindConsole } from '../analysis/bindings.ts';
import { checkConsole } from '../checks/index.ts';
import type { Diagnostic } from '../diagnostics.ts';
import type { LoadedModule } from '../runtime/support.ts';
import type { Host, Scope, Value, Work } from '../runtime/types.ts';
import { parseConsole } from '../syntax/parse.ts';
import { expression } from './expressions.ts';
import { Frame } from './frame.ts';
import { declarations } from './functions.ts';
import { loadScript, withinJavaScriptBounds } from './link.ts';
import { Unit } from './unit.ts';

type ConsoleCode = (host: Host, scope: Scope) => Work<Value>;

export function compileConsole(
  rid: string,
  source: string,
  values: ReadonlyMap<string, Value>,
  modules: ReadonlyMap<string, LoadedModule>,
): ConsoleCode {
  const { ast, diagnostics } = parseConsole(source);
  const mistake = (ast ? [...diagnostics, ...checkConsole(ast, values.keys())] : diagnostics).find(
    ({ severity }) => severity === 'error',
  );
  if (mistake || !ast) throw refusal(mistake as Diagnostic);

  return withinJavaScriptBounds('The console input', () => {
    const unit = new Unit(rid, bindConsole(ast, values.keys()));
    const given: unknown[] = [];
    const give = (value: unknown) => unit.linked(given.push(value) - 1);
    for (const [alias, module] of modules) unit.aliases.set(alias, give(module));
    for (const { name, origin } of new Set(unit.bindings.uses.values()))
      if (origin === 'given') unit.given.set(name, give(values.get(name)));
    const frame = new Frame(unit, { rid, console: true }, ast.range);
    const body = `${declarations({ frame }, ast.declarations)}return ${expression({ frame }, ast.result)}`;
    return loadScript(unit.script(frame.generator(['S'], frame.charge() + body)), given) as ConsoleCode;
  });
}

/** The checker's advice for these is to move the code within its rule, and console input has none. */
const CHANGES = new Set(['statement_outside_postlude', 'not_a_function']);

function refusal(mistake: Diagnostic): PicoError {
  const { code, message, line, column, endLine, endColumn } = mistake;
  const hint = CHANGES.has(code)
    ? 'The console only reads. Send an event to change state or run actions.'
    : mistake.hint;
  const text = `${message} (line ${line}, column ${column})${hint ? ` ${hint}` : ''}`;
  return new PicoError('invalid', foreignCode(code), text, { line, column, endLine, endColumn, ...(hint && { hint }) });
}
