// The owner's operations. To add some, export an array from a file in this folder and spread it into `LIST`.
import type { z } from 'zod';
import type { Owner } from '../auth/api.ts';
import { PicoError } from '../errors.ts';
import type { JsonMap } from '../json.ts';
import { nearest } from '../nearest.ts';
import { accessOperations } from './access.ts';
import { approvalOperations } from './approvals.ts';
import { archiveOperations } from './archives.ts';
import { browseOperations } from './browse.ts';
import { agentOperations } from './agents.ts';
import { callOperations } from './calls.ts';
import { channelOperations } from './channels.ts';
import { clusterOperations } from './cluster.ts';
import { createContext, loadPath, pathIn, type Services } from './context.ts';
import type { Operation } from './define.ts';
import { parseInput } from './input.ts';
import { installOperations } from './install.ts';
import { logOperations } from './log.ts';
import { mailboxOperations } from './mailbox.ts';
import { manifestOperations } from './manifest.ts';
import { manualOperations } from './manual.ts';
import { modelOperations } from './models.ts';
import { picoOperations } from './picos.ts';
import { policyOperations } from './policy.ts';
import { renameOperations } from './rename.ts';
import { rolloutOperations } from './rollouts.ts';
import { rulesetOperations } from './rulesets.ts';
import { secretOperations } from './secrets.ts';
import { snapshotOperations } from './snapshots.ts';
import { stateOperations } from './state.ts';
import { statusOperations } from './status.ts';
import { taskOperations } from './tasks.ts';
import { testOperations } from './tests.ts';
import { traceOperations } from './trace.ts';
import { uiOperations } from './ui/index.ts';
import { versionOperations } from './versions.ts';

export type { OperationContext, Services } from './context.ts';
export { describeOperation, type Operation, type OperationInfo } from './define.ts';

const LIST = [
  // In the order of the reference page and of `engine --help`.
  ...statusOperations,
  ...manualOperations,
  ...picoOperations,
  ...installOperations,
  ...rulesetOperations,
  ...manifestOperations,
  ...rolloutOperations,
  ...secretOperations,
  ...callOperations,
  ...logOperations,
  ...stateOperations,
  ...browseOperations,
  ...traceOperations,
  ...testOperations,
  ...versionOperations,
  ...renameOperations,
  ...snapshotOperations,
  ...archiveOperations,
  ...channelOperations,
  ...policyOperations,
  ...accessOperations,
  ...approvalOperations,
  ...mailboxOperations,
  ...taskOperations,
  ...clusterOperations,
  ...modelOperations,
  ...agentOperations,
  ...uiOperations,
];

/** Each operation's argument and result types, by name. */
export type Operations = {
  [Each in (typeof LIST)[number] as Each['name']]: {
    input: z.input<z.ZodObject<Each['input']>>;
    output: z.output<Each['output']>;
  };
};

export type OperationName = keyof Operations;

export const operations = LIST as readonly Operation[];

export function findOperation(name: string): Operation {
  const operation = operations.find((each) => each.name === name);
  if (operation) return operation;
  const meant = nearest(
    name,
    operations.map((each) => each.name),
  );
  const advice = meant ? `Did you mean ${meant}?` : '`engine --help` and the tool tool_search list them.';
  throw new PicoError('notFound', 'unknown_operation', `No operation is named "${name}". ${advice}`);
}

/** Checks the arguments and the owner's right to the `eci` among them, then runs the operation. */
export async function runOperation(services: Services, owner: Owner, name: string, given: unknown): Promise<JsonMap> {
  const operation = findOperation(name);
  const input = parseInput(operation, given);
  if ('runAlone' in operation) return (await operation.runAlone(input)) as JsonMap;
  const context = await createContext(services, owner, input.eci as string | undefined);
  if (!operation.loadsPaths) await loadPath(context);
  await services.engine.prepareCode(context.pico.id);
  try {
    return (await operation.run(input, context)) as JsonMap;
  } catch (error) {
    if (!(error instanceof PicoError) || input.eci === undefined) throw error;
    await loadPath(context);
    error.details.path ??= pathIn(context) || undefined;
    throw error;
  }
}
