// A followed event as operations give it.
import type { z } from 'zod';
import type { Consequence } from '../engine/records.ts';
import type { JsonMap } from '../json.ts';
import { pathOf } from '../tools/paths.ts';
import type { OperationContext } from './context.ts';
import { record } from './fields.ts';
import { type OwnerResponse, respond, showResponse } from './response.ts';

export interface FollowedEvent
  extends Pick<Consequence, 'status' | 'task' | 'txnId' | 'eci' | 'host' | 'more'>,
    Partial<Omit<OwnerResponse, 'eid' | 'sent'>> {
  /** Of the pico that it reached. */
  path?: string;
  domain?: string;
  name?: string;
  attrs?: JsonMap;
  error?: string;
  code?: string;
  children: FollowedEvent[];
}

export const tree: z.ZodType<FollowedEvent, FollowedEvent> = record<FollowedEvent>(
  '{status, path, domain, name, attrs, txnId, ruleOutcomes, changes, error?, children}. ' +
    'status is done, faulted, undelivered, held (paused), pending, or outside (this mesh).',
);

export async function treeOf(node: Consequence, context: OperationContext): Promise<FollowedEvent> {
  const { event, picoId, report, error, children, ...rest } = node;
  const { eid: _, sent: __, ...did } = report ? await respond(report, context) : ({} as Partial<OwnerResponse>);
  const { _headers, ...attrs } = event?.attrs ?? {};
  return {
    ...(picoId !== undefined && { path: pathOf(context.engine, picoId) || undefined }),
    ...(event && { domain: event.domain, name: event.name, attrs }),
    ...rest,
    ...(error && { error: error.error, code: error.code }),
    ...did,
    children: await Promise.all(children.map((child) => treeOf(child, context))),
  };
}

export function showTree(node: FollowedEvent): string[] {
  const { status, path, domain, name, task, host, eci, error, more, children } = node;
  const what = domain === undefined ? task?.title : `${domain}:${name} to ${path ?? host ?? eci ?? 'a new pico'}`;
  const below = [
    ...(error === undefined ? [] : [error]),
    ...showResponse({ eid: '', directives: [], ...node }),
    ...children.flatMap(showTree),
    ...(more ? [`and ${more} more`] : []),
  ];
  return [`${what}${status === 'done' ? '' : `  ${status.toUpperCase()}`}`, ...below.map((line) => `  ${line}`)];
}
