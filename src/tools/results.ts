// Tool results as a model gets them. Clients throw away an answer that is too large, so it is cut here, and says so.
import type { Json, JsonMap } from '../json.ts';
import { cutToFit } from './cut.ts';
import { type ImageContent, takeImages } from './images.ts';
import { estimateTokens } from './tokens.ts';
import type { ToolOutcome } from './toolbox.ts';

const SMALLEST_LIMIT = 2_000;
/** Kept free for the note that says what was cut. */
const NOTE_ROOM = 800;
/** The default limit of 40,000 characters stands for 25,000 tokens, which is where clients refuse an answer. */
const TOKENS_FOR_A_CHARACTER = 25_000 / 40_000;
const SHOWN_IGNORED = 10;

/** The shape of MCP's `CallToolResult`. */
export type ToolResult = {
  content: ({ type: 'text'; text: string } | ImageContent)[];
  structuredContent?: JsonMap;
  isError?: boolean;
};

export interface ResultOptions {
  /** The most characters of JSON, normally `limits.mcpResultSize`. The most tokens follow from it. */
  limit: number;
  /** A sentence on how to ask for less. */
  advice?: string;
}

/** How much of its allowance a text takes: it fits up to 1. */
function fullness(text: string, limit: number): number {
  const room = Math.max(limit, SMALLEST_LIMIT);
  const byLength = text.length / room;
  if (byLength > 1 || text.length * 3 <= room * TOKENS_FOR_A_CHARACTER) return byLength;
  return Math.max(byLength, estimateTokens(text) / (room * TOKENS_FOR_A_CHARACTER));
}

export const fitsInResult = (value: Json, limit: number): boolean => fullness(JSON.stringify(value), limit) <= 1;

/**
 * The largest page, of `count` items or fewer, that fits in a result. A page that was cut would make `next` skip
 * items.
 */
export function fittingPage<Page extends Json>(limit: number, count: number, pageOf: (count: number) => Page): Page {
  for (let kept = count; ; kept = Math.floor(kept * 0.7)) {
    const page = pageOf(kept);
    if (kept <= 1 || fitsInResult(page, limit)) return page;
  }
}

/** `shown` as text if it fits. Otherwise the body, cut, with `truncated` saying what is missing. */
function bounded(body: JsonMap, shown: Json, options: ResultOptions): { body: JsonMap; text: string } {
  const { limit, advice = 'Ask for less to see the rest.' } = options;
  const whole = JSON.stringify(shown);
  if (fullness(whole, limit) <= 1) return { body, text: whole };
  for (let room = Math.min(whole.length, Math.max(limit, SMALLEST_LIMIT) - NOTE_ROOM); ; ) {
    const { kept, missing } = cutToFit(body, room);
    const truncated = `The answer was too large and was cut (limits.mcpResultSize is ${limit}): ${missing}. ${advice}`;
    const cut = { truncated, ...kept };
    const text = JSON.stringify(cut);
    const share = fullness(text, limit);
    if (share <= 1 || room < NOTE_ROOM / 4) return { body: cut, text };
    room = Math.floor((room / share) * 0.97);
  }
}

/** A success whose text and structured content are both `body`. */
export function objectResult(body: JsonMap, options: ResultOptions): ToolResult {
  const answer = bounded(body, body, options);
  return { content: [{ type: 'text', text: answer.text }], structuredContent: answer.body };
}

/** A success whose text is the value as JSON and whose structured content is `{result}`, as it must be an object. */
export function valueResult(result: Json, options: ResultOptions): ToolResult {
  const plain = bounded({ result }, result, options);
  const mayHoldImages = plain.body.truncated !== undefined || plain.text.includes('image/');
  const { rest, images } = mayHoldImages ? takeImages(result) : { rest: result, images: [] };
  const answer = images.length > 0 ? bounded({ result: rest }, rest, options) : plain;
  return {
    content: [{ type: 'text', text: answer.text }, ...images],
    structuredContent: plain.body.truncated === undefined ? plain.body : answer.body,
  };
}

/** A failure. It has no structured content, which clients would hold to the tool's output schema. */
export function errorResult(body: JsonMap, options: ResultOptions): ToolResult {
  return { isError: true, content: [{ type: 'text', text: bounded(body, body, options).text }] };
}

export function withNote(result: ToolResult, note: string | undefined): ToolResult {
  return note === undefined ? result : { ...result, content: [...result.content, { type: 'text', text: note }] };
}

function withNext(result: ToolResult, next: number | undefined): ToolResult {
  if (next === undefined) return result;
  const paged = { ...result, structuredContent: { ...result.structuredContent, next } };
  return withNote(paged, `There is more: ${JSON.stringify({ next })}`);
}

function resultOf(outcome: ToolOutcome, options: ResultOptions): ToolResult {
  switch (outcome.status) {
    case 'value':
      return withNext(valueResult(outcome.value, options), outcome.next);
    case 'done':
    case 'held':
      return objectResult(outcome.body, options);
    case 'failed':
      return errorResult(outcome.body, options);
  }
}

/** What a model is shown of a call. `limit` is normally `limits.mcpResultSize`. */
export function toolResult(outcome: ToolOutcome, limit: number): ToolResult {
  const { advice, ignored = [] } = outcome;
  const names = ignored.slice(0, SHOWN_IGNORED).map((name) => JSON.stringify(name.slice(0, 60)));
  const note = names.length > 0 ? `Ignored, as the tool takes no such argument: ${names.join(', ')}.` : undefined;
  return withNote(resultOf(outcome, { limit, advice }), note);
}
