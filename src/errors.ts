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
    readonly code: string,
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

export interface ErrorBody {
  error: string;
  code: string;
  [detail: string]: unknown;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
