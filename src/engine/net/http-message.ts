/** Between KRL's `http` arguments and results, and plain requests and responses. */
import { stringify } from 'qs';
import { isJsonMap, type Json, type JsonMap } from '../../json.ts';
import { str } from '../../krl/values/index.ts';
import type { OutsideRequest, OutsideResponse } from '../options.ts';

export function requestFrom(method: string, url: string, args: JsonMap): OutsideRequest {
  const { qs, body, auth, json, form } = args;
  const given = Object.entries(isJsonMap(args.headers) ? args.headers : {}).filter(([, value]) => value !== null);
  const headers = Object.fromEntries(given.map(([name, value]) => [name.toLowerCase(), headerText(value)]));
  if (isJsonMap(auth) && (auth.username || auth.password)) {
    headers.authorization = `Basic ${Buffer.from(`${str(auth.username ?? '')}:${str(auth.password ?? '')}`).toString('base64')}`;
  }
  const query = qs ? encodeFields(qs) : '';
  const request: OutsideRequest = {
    method: method.toUpperCase(),
    url: query === '' ? url : url.replace(/^[^#]*/, (start) => `${start}${start.includes('?') ? '&' : '?'}${query}`),
    headers,
    followRedirects: !args.dontFollowRedirect,
  };
  if (body) {
    request.body = str(body);
    headers['content-type'] ??= 'text/plain;charset=UTF-8';
  } else if (json) {
    request.body = JSON.stringify(json);
    headers['content-type'] ??= 'application/json';
  } else if (form) {
    request.body = encodeFields(form);
    headers['content-type'] ??= 'application/x-www-form-urlencoded';
  }
  return request;
}

const headerText = (value: Json): string => (Array.isArray(value) ? value.map(str).join(',') : str(value));

const encodeFields = (fields: Json): string => (typeof fields === 'string' ? fields : stringify(fields));

/** A redirect that was not followed names its target in full, ready for the next call. */
export function withFullLocation(response: OutsideResponse, { url, followRedirects }: OutsideRequest): OutsideResponse {
  const { status, headers } = response;
  if (followRedirects || status < 300 || status > 399 || typeof headers.location !== 'string') return response;
  if (!URL.canParse(headers.location, url)) return response;
  return { ...response, headers: { ...headers, location: new URL(headers.location, url).href } };
}

export function responseValue({ status, statusText, headers, body }: OutsideResponse, parseJson: boolean): JsonMap {
  const content = new TextDecoder().decode(body);
  return {
    content: parseJson ? decoded(content) : content,
    content_type: headers['content-type'] ?? null,
    content_length: Number(headers['content-length']) || 0,
    headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, [value].flat().join(', ')])),
    status_code: status,
    status_line: statusText,
  };
}

/** Text that is not JSON, or nests too deeply to be stored again, stays text. */
function decoded(content: string): Json {
  try {
    const value = JSON.parse(content) as Json;
    JSON.stringify(value);
    return value;
  } catch {
    return content;
  }
}
