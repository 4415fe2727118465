// placeholder
import type { Owner } from '../auth/api.ts';
import type { TaskAttempt } from '../engine/options.ts';
import { failure, type ToolOutcome } from '../tools/toolbox.ts';
import type { Agents } from './index.ts';
import type { ToolStep } from './steps.ts';

const refused = failure(
  { error: "This call needs the owner's approval, which cannot be asked for.", code: 'agent_access_refused' },
  'policy',
);
export const askOwner = async (_agents: Agents, _attempt: TaskAttempt, _step: ToolStep): Promise<ToolOutcome> =>
  refused;
export const awaitApproval = async (_agents: Agents, _id: string, _signal: AbortSignal): Promise<ToolOutcome> =>
  refused;
export const withdrawApproval = async () => ({});
export const describeApproval = (_agents: Agents, _id: string) => '';
export const decideApproval = async (_agents: Agents, _owner: Owner, _id: string, _approve: boolean) => {};
