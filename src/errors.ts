import type { ErrorCode } from './error-codes/index.ts';

export type { ErrorCode };

/** What went wrong, in terms each edge maps to its protocol once. */
export type ErrorKind =
  | 'invalid'
  | 'unauthenticated'
  | 'forbidden'
  | 'notFound'
  | 'conflict'
  | 'tooLarge'
  | 'busy'
  /** KRL ran and failed. */
  | 'failed'
  | 'unavailable';

/** An error meant for a user: a sentence naming the cause and the fix, and a stable snake_case code. */
export class PicoError extends Error {
  constructor(
    readonly kind: ErrorKind,
    readonly code: ErrorCode,
    message: string,
    /** More JSON fields for the error's body, beside `error` and `code`. */
    readonly details: Record<string, unknown> = {},
  ) {
    super(message);
    this.name = 'PicoError';
  }

  toJSON(): ErrorBody {
    return { error: this.message, code: this.code, ...this.details };
  }
}

/** An error as JSON. It may come from the store or from another engine, so its code is any text. */
export interface ErrorBody {
  error: string;
  code: string;
  [detail: string]: unknown;
}

/** A code that is not chosen here: one from `ctx:fail`, a diagnostic or another engine's answer. */
export const foreignCode = (code: string): ErrorCode => code as ErrorCode;

/** `PicoError` as the library exports it, since a custom module has codes of its own. */
export interface PublicPicoError extends Omit<PicoError, 'code'> {
  readonly code: string;
}

export const PublicPicoError = PicoError as new (
  kind: ErrorKind,
  code: string,
  message: string,
  details?: Record<string, unknown>,
) => PublicPicoError;

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The condition will pass, so the same call may yet succeed. */
export const isTransient = (error: unknown): boolean =>
  error instanceof PicoError && (error.kind === 'busy' || error.kind === 'unavailable');
