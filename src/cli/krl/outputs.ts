// krl-schema's formats, and which files each makes.
import { extname, join } from 'node:path';
import * as docs from '../../../docs-gen/index.ts';
import { mergeSchemas } from '../../surface/merge.ts';
import type { RulesetSchema } from '../../surface/types.ts';
import { isFolder } from './files.ts';
import { jsonText } from './reports.ts';

export interface Job {
  schemas: RulesetSchema[];
  /** One file was named outright. */
  single: boolean;
  title: string;
  baseUrl?: string;
  /** The `--output` path. */
  output?: string;
}

interface Format {
  /** Everything as one text. */
  whole: (job: Job) => string | Promise<string>;
  /** In a folder: the name that the one text gets, or several files in its place. */
  inFolder: string | ((job: Job) => docs.Files);
}

const allPages = ({ schemas }: Job): string => schemas.map((schema) => docs.rulesetMarkdown(schema)).join('\n');

async function openApi({ schemas, title, baseUrl, output = '' }: Job): Promise<string> {
  const version = schemas.length === 1 ? schemas[0]?.rid_version : undefined;
  const document = docs.openApiDocument(mergeSchemas(schemas), { title, version, baseUrl });
  return /\.ya?ml$/i.test(output)
    ? (await import('yaml')).stringify(document, { aliasDuplicateObjects: false })
    : jsonText(document);
}

const llmsSite = ({ schemas, title }: Job) => docs.llmsSite(schemas, title);

export const FORMATS = {
  json: {
    whole: ({ schemas, single }) => jsonText(single ? schemas[0] : schemas),
    inFolder: ({ schemas }) => Object.fromEntries(schemas.map((schema) => [`${schema.rid}.json`, jsonText(schema)])),
  },
  'json-schema': {
    whole: ({ schemas, title }) => jsonText(docs.jsonSchemaDocument(mergeSchemas(schemas), title)),
    inFolder: 'calls.schema.json',
  },
  markdown: { whole: allPages, inFolder: ({ schemas, title }) => docs.markdownSite(schemas, title) },
  html: {
    whole: (job) => docs.htmlPage({ title: job.title, body: docs.markdownToHtml(allPages(job)) }),
    inFolder: ({ schemas, title }) => docs.htmlSite(schemas, title),
  },
  llms: { whole: (job) => llmsSite(job)['llms.txt'], inFolder: llmsSite },
  'llms-full': { whole: (job) => llmsSite(job)['llms-full.txt'], inFolder: 'llms-full.txt' },
  openapi: { whole: openApi, inFolder: 'openapi.json' },
  typescript: { whole: ({ schemas }) => docs.typescriptClient(mergeSchemas(schemas)), inFolder: 'client.ts' },
} satisfies Record<string, Format>;

export type FormatName = keyof typeof FORMATS;

/** The files to write for `--output`, by path. A path with no extension is a folder when the format has several files to put there. */
export async function outputFiles(name: FormatName, job: Job, output: string): Promise<docs.Files> {
  const { whole, inFolder }: Format = FORMATS[name];
  const hasSeveral = typeof inFolder !== 'string' && (!job.single || name === 'html' || name === 'llms');
  const wantsFolder = isFolder(output) || /[/\\]$/.test(output) || (hasSeveral && extname(output) === '');
  if (!wantsFolder) return { [output]: await whole(job) };
  const files = typeof inFolder === 'string' ? { [inFolder]: await whole(job) } : inFolder(job);
  return Object.fromEntries(Object.entries(files).map(([file, content]) => [join(output, file), content]));
}
