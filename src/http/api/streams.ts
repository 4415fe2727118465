// The two long answers: live notices and backups.
import { pipeline } from 'node:stream/promises';
import { ownsMesh } from '../../auth/api.ts';
import { PicoError } from '../../errors.ts';
import { OpenTabs } from '../../ops/ui/open-tabs.ts';
import { writeBackup } from '../../store/backup.ts';
import { type HttpContext, ownerOf } from '../context.ts';
import type { Exchange, Route } from '../route.ts';

/** Keeps proxies from closing a quiet stream. */
const HEARTBEAT_MS = 15_000;

/** The mesh of each open stream, by engine. */
const readers = new WeakMap<HttpContext, Map<object, string>>();

function live(context: HttpContext, { request, response, owner }: Exchange): void {
  const { engine, auth, stopping } = context;
  const { liveStreams, liveBufferBytes } = context.config.limits;
  const open = readers.get(context) ?? new Map<object, string>();
  readers.set(context, open);
  const meshId = owner?.kind === 'account' ? owner.meshId : '*';
  if ([...open.values()].filter((each) => each === meshId).length >= liveStreams) {
    const message = `Too many live streams are open; close some tabs (limits.liveStreams is ${liveStreams}).`;
    throw new PicoError('busy', 'too_many_streams', message, { limit: 'limits.liveStreams' });
  }

  response.writeHead(200, { 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' });
  if (request.method === 'HEAD' || stopping.aborted || response.destroyed) return void response.end();
  response.write('retry: 1000\n\n');

  // A reader that is cut off reconnects and reads the state afresh, which costs less than buffering for it.
  const send = (text: string) => {
    if (response.writableLength > liveBufferBytes) response.destroy();
    else if (ownerOf(auth, request)) response.write(text);
    else end();
  };
  const heartbeat = setInterval(() => send(':\n\n'), HEARTBEAT_MS);
  const unsubscribe = engine.subscribe((notice) => {
    if (ownsMesh(owner!, notice.meshId)) send(`data: ${JSON.stringify(notice)}\n\n`);
  });
  // A tab of the UI names itself, and can then be asked what it shows.
  const id = new URL(request.originalUrl, 'http://engine').searchParams.get('tab');
  const ask = (question: object) => send(`event: screen\ndata: ${JSON.stringify(question)}\n\n`);
  const leave = id === null ? undefined : OpenTabs.of(engine).add({ id, meshId, send: ask });
  function end() {
    leave?.();
    clearInterval(heartbeat);
    unsubscribe();
    open.delete(response);
    stopping.removeEventListener('abort', end);
    response.end();
  }
  open.set(response, meshId);
  stopping.addEventListener('abort', end);
  response.once('close', end);
}

async function backup({ store }: HttpContext, { response }: Exchange): Promise<void> {
  const chunks = writeBackup(store.dump());
  // The store's files are checked before the first chunk, so that damage can still be answered as an error.
  const first = await chunks.next();
  response.attachment('picomesh.backup').type('application/x-ndjson').write(first.value);
  try {
    await pipeline(chunks, response);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_STREAM_PREMATURE_CLOSE') throw error;
  }
}

export const streamRoutes: Route[] = [
  {
    methods: ['get'],
    path: '/api/live',
    credential: 'owner',
    summary: "Server-sent events: one JSON notice for each transaction and each change in the owner's mesh.",
    gives: 'text/event-stream',
    handle: live,
  },
  {
    methods: ['get'],
    path: '/api/backup',
    credential: 'internal',
    summary: 'The whole store as of one moment, with a checksum. `engine restore` reads it.',
    gives: 'application/x-ndjson',
    handle: backup,
  },
];
