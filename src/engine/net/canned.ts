/** Canned answers for outside calls, as dry runs and tests take them. */
import { isJsonMap, type Json, type JsonMap } from '../../json.ts';
import type { CannedAnswer } from '../api.ts';
import type { OutsideResponse } from '../options.ts';
import { responseValue } from './http-message.ts';

/** The first whose `call` and `url` prefix fit. Either may be left out. */
export function findAnswer(answers: CannedAnswer[] | undefined, call: string, url?: string): CannedAnswer | undefined {
  return answers?.find((each) => (each.call ?? call) === call && (each.url === undefined || url?.startsWith(each.url)));
}

/** An answer need give only the fields that matter, or just the content. */
const fieldsOf = (result: Json): JsonMap => (isJsonMap(result) ? result : { content: result });

export function cannedResponse(result: Json): OutsideResponse {
  const { status_code = 200, status_line = 'OK', content = '', content_type, headers } = fieldsOf(result);
  const given = Object.entries({
    ...(isJsonMap(headers) && headers),
    ...(content_type && { 'content-type': content_type }),
  });
  return {
    status: Number(status_code),
    statusText: typeof status_line === 'string' ? status_line : '',
    headers: Object.fromEntries(given.filter((entry): entry is [string, string] => typeof entry[1] === 'string')),
    body: Buffer.from(typeof content === 'string' ? content : JSON.stringify(content)),
  };
}

/** The response as KRL gets it in a dry run, where content that was given as data stays data. */
export function cannedValue(result: Json, parseJson: boolean): JsonMap {
  const { content, ...fields } = fieldsOf(result);
  const value = { ...responseValue(cannedResponse(result), parseJson), ...fields };
  return content === undefined || typeof content === 'string' ? value : { ...value, content };
}
