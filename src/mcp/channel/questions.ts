// Putting a held event to the person at an MCP client. If they cannot be asked, it stays in the owner's inbox.
import { createHash } from 'node:crypto';
import {
  CLIENT_CAPABILITIES_META_KEY,
  type InputRequiredResult,
  inputRequired,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { Auth } from '../../auth/api.ts';
import type { Engine } from '../../engine/api.ts';
import type { Approval } from '../../engine/records.ts';
import { PicoError } from '../../errors.ts';
import { isJsonMap, type Json, type JsonMap } from '../../json.ts';
import { approvalOutcome, heldOutcome, questionOf } from '../../tools/approvals.ts';
import { pathOf } from '../../tools/paths.ts';
import type { ToolOutcome } from '../../tools/toolbox.ts';
import { type ClientRequest, requestOf } from './client.ts';

const KEY = 'approval';
const ANSWER_TIMEOUT_MS = 600_000;
/** Accepting is the answer, so the form has no fields. */
const FORM = { type: 'object', properties: {} } as const;

/** An empty `elicitation` means forms, as it did before there were other modes. */
export function elicitsForms(capabilities: Json | undefined): boolean {
  const elicitation = isJsonMap(capabilities) ? capabilities.elicitation : undefined;
  return isJsonMap(elicitation) && ('form' in elicitation || !('url' in elicitation));
}

/** The call that a question belongs to. */
export interface AskedCall {
  context: ServerContext;
  name: string;
  args: JsonMap;
}

/**
 * Only a client that was asked about this very call can have it, so an answer that is sent unasked counts for
 * nothing.
 */
function stateFor({ id, ticket }: Approval, { name, args }: AskedCall): string {
  return `${id}.${createHash('sha256')
    .update(JSON.stringify([ticket, name, args]))
    .digest('base64url')}`;
}

function isYes(answer: unknown): boolean {
  if (!isJsonMap(answer) || answer.action !== 'accept') return false;
  return !isJsonMap(answer.content) || !Object.values(answer.content).includes(false);
}

export class Questions {
  constructor(
    private readonly engine: Engine,
    private readonly auth: Auth,
  ) {}

  /** A 2026 client is told to call again with the answer. A 2025 client is asked within its call. */
  async ask(call: AskedCall, id: string): Promise<ToolOutcome | InputRequiredResult> {
    const { mcpReq } = call.context;
    const request = requestOf(call.context);
    const approval = this.engine.approval(id);
    const declared = (mcpReq.envelope as JsonMap | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
    if (approval?.confirm !== 'caller' || !(request.sessionElicits ?? elicitsForms(declared))) return heldOutcome(id);
    const question = { message: questionOf(approval, this.placeOf(request, approval)), requestedSchema: FORM };
    if (request.sessionElicits === undefined)
      return inputRequired({
        inputRequests: { [KEY]: inputRequired.elicit(question) },
        requestState: stateFor(approval, call),
      });

    const decided = new AbortController();
    const unsubscribe = this.engine.subscribe(
      (notice) => notice.type === 'approval' && notice.id === id && decided.abort(),
    );
    const onStop = () => decided.abort();
    request.stopping.addEventListener('abort', onStop);
    const options = { timeout: ANSWER_TIMEOUT_MS, signal: AbortSignal.any([mcpReq.signal, decided.signal]) };
    const answer = await mcpReq
      .send({ method: 'elicitation/create', params: question }, options)
      .catch(() => undefined);
    unsubscribe();
    request.stopping.removeEventListener('abort', onStop);
    // A call that was cancelled must not run later.
    if (answer === undefined && !mcpReq.signal.aborted) return approvalOutcome(this.engine, id) ?? heldOutcome(id);
    return this.decide(request, id, isYes(answer));
  }

  /** The outcome of a 2026 call that brings the answer to its question. Undefined for any other call. */
  async resume(call: AskedCall): Promise<ToolOutcome | InputRequiredResult | undefined> {
    const { mcpReq } = call.context;
    const request = requestOf(call.context);
    const state: unknown = mcpReq.requestState();
    const approval = typeof state === 'string' ? this.engine.approval(state.split('.')[0] ?? '') : undefined;
    if (!approval || approval.grant?.id !== request.access.grantId || state !== stateFor(approval, call))
      return undefined;
    const answer: unknown = mcpReq.inputResponses?.[KEY];
    if (answer !== undefined) return this.decide(request, approval.id, isYes(answer));
    return approvalOutcome(this.engine, approval.id) ?? this.ask(call, approval.id);
  }

  /** The owner may have decided first, and a repeated answer gets the first outcome. */
  private async decide({ access: { grant } }: ClientRequest, id: string, approve: boolean): Promise<ToolOutcome> {
    const isGrantLive = (grantId: string) => this.auth.isLive(grantId);
    await this.engine.decide(id, { approve, by: { kind: 'caller', ...grant }, isGrantLive }).catch((error: unknown) => {
      if (!(error instanceof PicoError)) throw error;
    });
    return approvalOutcome(this.engine, id) ?? heldOutcome(id);
  }

  /** A path that names nothing above the pico of the client's URL. */
  private placeOf({ channel }: ClientRequest, { picoId }: Approval): string {
    const path = pathOf(this.engine, picoId, [this.engine.pico(channel.picoId)?.parentId ?? channel.picoId]);
    return path === '/' ? 'the root pico' : path;
  }
}
