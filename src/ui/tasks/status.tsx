import { Badge, type Tone } from '../kit/parts.tsx';
import type { Output } from '../lib/ops.ts';

export type ListedTask = Output<'list_agent_tasks'>['tasks'][number];

const TONES: Record<ListedTask['status'], Tone> = {
  running: 'query',
  waiting: 'warn',
  done: 'good',
  failed: 'bad',
  cancelled: 'plain',
};

export function TaskStatus({ status }: Pick<ListedTask, 'status'>) {
  return <Badge tone={TONES[status]}>{status}</Badge>;
}
