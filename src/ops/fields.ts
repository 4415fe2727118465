// Arguments and result parts that several operations share.
import { z } from 'zod';
import { isJsonMap, type Json, type JsonMap } from '../json.ts';

/** An object whose type and checks live elsewhere, such as a log entry or a policy. It passes through untouched. */
export function record<T = JsonMap>(description: string, keywords: object = {}): z.ZodType<T, T> {
  return z.custom<T>(isJsonMap, 'must be a JSON object').meta({ type: 'object', description, ...keywords });
}

export function anyJson(description: string): z.ZodType<Json, Json> {
  return z.custom<Json>((value) => value !== undefined).describe(description);
}

export const text = (description: string) => z.string().min(1).describe(description);

export const picoEci = text(
  'The pico: its path, such as /Acme/f1, or any channel of it. Default: the root.',
).optional();
export const requiredPicoEci = text('The pico: its path, such as /Acme/f1, or any channel of it.');
export const channelEci = text("The channel's ECI.");
export const rid = text("The ruleset's id, such as example.freezer.");

export function limit(usual: number, most: number) {
  return z.int().min(1).max(most).default(usual).describe('The most items to return.');
}

/** The arguments of a paged operation. */
export function paging(usual: number, most: number) {
  return {
    offset: z.int().min(0).default(0).describe('How many items to skip. Give `next` from the page before.'),
    limit: limit(usual, most),
  };
}

/** The result fields of a paged operation. */
export const paged = {
  total: z.int().describe('How many items there are in all.'),
  next: z.int().optional().describe('The `offset` of the next page. Absent on the last.'),
};

/** The command's line about the next page, if there is one. */
export const showNext = (next: number | undefined) => (next === undefined ? [] : [`More with --offset ${next}`]);

export function page<T>(all: readonly T[], { offset, limit }: { offset: number; limit: number }) {
  const end = offset + limit;
  return { items: all.slice(offset, end), total: all.length, ...(end < all.length && { next: end }) };
}
