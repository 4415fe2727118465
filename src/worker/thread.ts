// The worker thread. It is given one job at a time.
import { parentPort } from 'node:worker_threads';
import { PicoError } from '../errors.ts';
import type { JobReply, JobRequest } from './index.ts';
import { perform } from './jobs.ts';

function replyTo(request: JobRequest): JobReply {
  try {
    return { value: perform(request) };
  } catch (error) {
    return error instanceof PicoError ? { refusal: [error.kind, error.code, error.message, error.details] } : { error };
  }
}

parentPort?.on('message', (request: JobRequest) => parentPort?.postMessage(replyTo(request)));
