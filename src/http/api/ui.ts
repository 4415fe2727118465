// The built UI. It routes by the URL's fragment, so one page and its assets are all there is.
import type { Response } from 'express';
import { PicoError } from '../../errors.ts';
import { packagePath } from '../../package.ts';
import { unknownRoute } from '../context.ts';
import type { Route } from '../route.ts';

/** CodeMirror adds a style element. The referrer stays because it proves a request's origin on plain HTTP. */
export const PAGE_HEADERS = {
  'content-security-policy':
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; " +
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
  'referrer-policy': 'same-origin',
  'cache-control': 'no-cache',
};

/** Sends a file from a folder of the package, and never one outside it. */
export function sendPackageFile(response: Response, folder: string, file: string, missing: PicoError, headers = {}) {
  const options = { root: packagePath(folder), cacheControl: false, headers: { ...PAGE_HEADERS, ...headers } };
  return new Promise<void>((resolve, reject) => {
    response.sendFile(file, options, (error) => (error && !response.headersSent ? reject(missing) : resolve()));
  });
}

export const uiRoutes: Route[] = [
  {
    methods: ['get'],
    path: '/',
    credential: 'none',
    summary: 'The developer UI.',
    gives: 'text/html',
    handle(_context, { response }) {
      const missing = new PicoError('notFound', 'ui_not_built', 'The UI has not been built. Run `npm run build`.');
      return sendPackageFile(response, 'dist/ui', 'index.html', missing);
    },
  },
  {
    methods: ['get'],
    path: '/assets/:file',
    credential: 'none',
    summary: "The UI's scripts, styles and fonts.",
    gives: 'application/octet-stream',
    handle(_context, { request, response }) {
      const forEver = { 'cache-control': 'public, max-age=31536000, immutable' };
      return sendPackageFile(response, 'dist/ui/assets', request.params.file!, unknownRoute('GET'), forEver);
    },
  },
];
