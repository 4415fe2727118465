export { createFetcher, type FetcherOptions } from './fetcher.ts';
export type { Resolver } from './guard.ts';
