// The owner's inbox of events that wait for approval.
import { z } from 'zod';
import { ownsMesh } from '../auth/api.ts';
import type { Engine } from '../engine/api.ts';
import type { Approval, Approver } from '../engine/records.ts';
import { PicoError } from '../errors.ts';
import { previewLines, shown } from '../tools/approvals.ts';
import { pathOf } from '../tools/paths.ts';
import type { OperationContext } from './context.ts';
import { defineOperation } from './define.ts';
import { page, paged, paging, record, showNext, text } from './fields.ts';

type Row = Omit<Approval, 'ticket' | 'meshId'> & { path: string };

const rowOf = (engine: Engine, { ticket: _, meshId: __, ...approval }: Approval): Row => ({
  ...approval,
  path: pathOf(engine, approval.picoId),
});

function isUnder(engine: Engine, picoId: string, topId: string): boolean {
  let id: string | null | undefined = picoId;
  while (id && id !== topId) id = engine.pico(id)?.parentId;
  return id === topId;
}

const listApprovals = defineOperation({
  name: 'list_approvals',
  description:
    'List the events that are held until someone approves them (@confirm), oldest first. ' +
    'Each has its caller, its attributes and what a dry run of it changed.',
  effect: 'read',
  listsAllMeshes: true,
  input: {
    eci: text('Only this pico and its descendants: its path, or any channel of it. Default: every pico.').optional(),
    status: z
      .enum(['pending', 'all'])
      .default('pending')
      .describe('`all` adds those that have ended, and lists the newest first.'),
    id: text('Only the one with this id, whatever its status.').optional(),
    ...paging(50, 1_000),
  },
  output: z.object({
    approvals: z.array(
      record<Row>('{id, status, path, domain, name, attrs, grant?, expiresAt, preview, decidedBy?, outcome?}'),
    ),
    ...paged,
  }),
  show: ({ approvals, next }) =>
    [
      ...approvals.flatMap(({ id, status, path, domain, name, attrs, grant, preview }) => [
        `${id}  ${status}  ${path}  ${domain}:${name} ${shown(attrs)}${grant ? `  from ${shown(grant.label)}` : ''}`,
        ...previewLines(preview).map((line) => `  ${line}`),
      ]),
      ...showNext(next),
    ].join('\n') || 'No event waits for approval.',
  async run({ eci, status, id, ...range }, { engine, owner, pico }) {
    const found =
      id === undefined ? await engine.approvals({ withEnded: status === 'all' }) : [engine.approval(id) ?? []];
    const all = found
      .flat()
      .filter(
        ({ meshId, picoId }) => ownsMesh(owner, meshId) && (eci === undefined || isUnder(engine, picoId, pico.id)),
      );
    const { items, ...position } = page(status === 'all' ? all.reverse() : all, range);
    return { approvals: items.map((approval) => rowOf(engine, approval)), ...position };
  },
});

function approverOf({ owner }: OperationContext): Approver {
  return { kind: 'owner', id: owner.kind === 'account' ? owner.accountId : null, label: 'owner' };
}

const decideApproval = defineOperation({
  name: 'decide_approval',
  description:
    'Approve or reject a held event. An approved one runs at once, and only once. ' +
    'It is refused instead if its caller has since lost the right to send it.',
  effect: 'destroy',
  input: {
    id: text("The held event's id, from list_approvals."),
    approve: z.boolean().describe('True runs the event, and false drops it.'),
  },
  positional: ['id'],
  output: z.object({
    id: z.string(),
    status: z.string().describe('approved, rejected or refused.'),
    outcome: record("The event's response, or its error.").optional(),
    reason: z.string().optional().describe('Why it was refused.'),
  }),
  failed: ({ status, outcome }) => status === 'refused' || outcome?.error !== undefined,
  async run({ id, approve }, context) {
    const { engine, auth, owner } = context;
    const meshId = engine.approval(id)?.meshId;
    if (meshId !== undefined && !ownsMesh(owner, meshId))
      throw new PicoError('notFound', 'unknown_approval', 'No held event of your mesh has this id.');
    const decision = { approve, by: approverOf(context), isGrantLive: (grantId: string) => auth.isLive(grantId) };
    const { status, outcome, reason } = await engine.decide(id, decision);
    return { id, status, outcome, reason };
  },
});

export const approvalOperations = [listApprovals, decideApproval];
