// Runs operations from outside the engine's process, for the `engine` command and the developer MCP server.
import { PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import { type Operation, onlyReads } from '../define.ts';
import { findOperation, type OperationName, type Operations } from '../index.ts';
import { parseInput } from '../input.ts';
import { type Connection, post } from './connection.ts';
import { withLocalArguments } from './local-arguments.ts';

/** What the engine's absence or a restart looks like. After these the call is known not to have run. */
const isStale = (error: PicoError) =>
  error.code === 'engine_unreachable' || error.kind === 'unauthenticated' || error.code === 'not_an_engine';

export class OperationClient {
  #connection: Promise<Connection> | undefined;

  /** `connect` finds the engine, or starts one. It is asked again after the engine has gone or restarted. */
  constructor(private readonly connect: () => Promise<Connection>) {}

  async call<Name extends OperationName>(
    name: Name,
    input: Operations[Name]['input'],
  ): Promise<Operations[Name]['output']> {
    const operation = findOperation(name);
    return (await this.run(operation, input as JsonMap)) as Operations[Name]['output'];
  }

  async run(operation: Operation, given: JsonMap): Promise<JsonMap> {
    const input = await withLocalArguments(operation, given);
    const checked = parseInput(operation, input);
    if ('runAlone' in operation) return (await operation.runAlone(checked)) as JsonMap;
    const connecting = this.#connected();
    const connection = await connecting;
    try {
      return await post(connection, operation.name, input);
    } catch (error) {
      if (!(error instanceof PicoError)) throw error;
      if (!isStale(error) && !(error.code === 'engine_lost' && onlyReads(operation))) throw error;
      if (this.#connection === connecting) this.#connection = undefined;
      return post(await this.#connected(), operation.name, input);
    }
  }

  // Calls made together share one attempt, so they cannot each start an engine.
  #connected(): Promise<Connection> {
    this.#connection ??= this.connect().catch((error: unknown) => {
      this.#connection = undefined;
      throw error;
    });
    return this.#connection;
  }
}
