// The engine words its refusals for callers of operations. A person in front of a form needs some of them said otherwise.
import type { ErrorBody } from '../../errors.ts';

const GONE = 'It may have been removed from elsewhere.';

const SENTENCES: Partial<Record<string, string>> = {
  owner_required: 'You are no longer signed in. Reload the page to sign in again.',
  unknown_subscription: 'That request no longer waits. It was withdrawn, or decided from elsewhere.',
  unknown_snapshot: `That snapshot is gone. ${GONE}`,
  unknown_invite: 'That invite is gone. It has been used or revoked.',
  unknown_grant: `That grant is gone. ${GONE}`,
  unknown_task: 'That task is gone. It has ended, or was dropped from elsewhere.',
  unknown_entity: 'This value no longer exists.',
};

/** The labels of the fields that fill these arguments. Others are labelled as they are named. */
const LABELS: Partial<Record<string, string>> = {
  bootstrapUrl: 'ruleset URL',
  backgroundColor: 'colour',
  from: 'present name',
  to: 'new name',
  url: 'URL',
};

/** A sentence that sends the reader to an operation, such as "list_picos gives the ECIs." */
const POINTER = /(?<=\. )(?:list|describe|get|find|set|delete)_[a-z_]+ [^.\n]*\./g;

export function forPeople(body: ErrorBody): ErrorBody {
  if (body.code === 'invalid_arguments' && Array.isArray(body.problems)) {
    const problems = body.problems as { argument: string; problem: string }[];
    const sentences = problems.map(({ argument, problem }) => `The ${LABELS[argument] ?? argument} ${problem}.`);
    return { ...body, error: sentences.join(' ') };
  }
  return { ...body, error: SENTENCES[body.code] ?? body.error.replace(POINTER, '').trimEnd() };
}
