// Schemas in; Markdown, HTML, llms.txt, JSON Schema, OpenAPI and TypeScript out. No I/O.
export { type HtmlOptions, type HtmlPage, htmlPage, markdownToHtml, rulesetHtml } from './html.ts';
export { jsonSchemaDocument } from './json-schema.ts';
export {
  type ChannelAddress,
  channelLlmsTxt,
  type LlmsHeader,
  type LlmsSection,
  llmsFullTxt,
  llmsTxt,
} from './llms.ts';
export { CHANNEL_SCHEMAS, openApiDocument, type OpenApiOptions } from './openapi.ts';
export { type ExampleTarget, type PageOptions, rulesetMarkdown } from './page.ts';
export { type Files, htmlSite, llmsSite, markdownSite } from './site.ts';
export { typescriptClient } from './typescript.ts';
