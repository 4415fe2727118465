// An editor: the built `engine lsp --stdio`, driven over the protocol's own client connection.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import {
  createProtocolConnection,
  StreamMessageReader,
  StreamMessageWriter,
} from 'vscode-languageserver-protocol/node';
import { TextDocument } from 'vscode-languageserver-textdocument';
import { packagePath } from '../../src/package.ts';

/** Marks the cursor in a text. */
export const CURSOR = '‸';

export class Editor {
  readonly server = spawn(process.execPath, [packagePath('dist/bin/engine.js'), 'lsp', '--stdio']);
  readonly connection = createProtocolConnection(
    new StreamMessageReader(this.server.stdout),
    new StreamMessageWriter(this.server.stdin),
  );
  private readonly documents = new Map<string, TextDocument>();
  private readonly listeners = new Set<(params: any) => void>();

  constructor(readonly folder: string) {
    this.connection.onNotification('textDocument/publishDiagnostics', (params) => {
      for (const listener of this.listeners) listener(params);
    });
    this.connection.listen();
  }

  async start(capabilities = {}): Promise<any> {
    const answer = await this.connection.sendRequest('initialize', {
      processId: null,
      rootUri: this.uri(''),
      capabilities,
    });
    await this.connection.sendNotification('initialized', {});
    return answer;
  }

  /** Gives the server's exit code. */
  async stop(): Promise<number> {
    const exited = once(this.server, 'exit');
    await this.connection.sendRequest('shutdown');
    await this.connection.sendNotification('exit');
    this.connection.dispose();
    return (await exited)[0];
  }

  uri = (name: string) => pathToFileURL(join(this.folder, name)).href;

  save(name: string, text: string): void {
    mkdirSync(dirname(join(this.folder, name)), { recursive: true });
    writeFileSync(join(this.folder, name), text);
  }

  /** The next diagnostics for the file that pass the test. */
  diagnostics(name: string, isWanted: (params: any) => boolean = () => true): Promise<any[]> {
    return new Promise((resolve) => {
      const listener = (params: any) => {
        if (params.uri !== this.uri(name) || !isWanted(params)) return;
        this.listeners.delete(listener);
        resolve(params.diagnostics);
      };
      this.listeners.add(listener);
    });
  }

  /** Opens or replaces the file's text. Gives the cursor's place and the diagnostics of that version. */
  write(name: string, marked: string) {
    const [uri, text] = [this.uri(name), marked.replace(CURSOR, '')];
    const version = (this.documents.get(uri)?.version ?? 0) + 1;
    const document = TextDocument.create(uri, 'krl', version, text);
    this.documents.set(uri, document);
    const diagnostics = this.diagnostics(name, (params) => params.version === version);
    const [method, params] =
      version === 1
        ? ['didOpen', { textDocument: { uri, languageId: 'krl', version, text } }]
        : ['didChange', { textDocument: { uri, version }, contentChanges: [{ text }] }];
    void this.connection.sendNotification(`textDocument/${method}`, params);
    return { at: { textDocument: { uri }, position: document.positionAt(marked.indexOf(CURSOR)) }, diagnostics };
  }

  /** Writes the text, and makes a request at its cursor. */
  ask(method: string, marked: string, more = {}, name = 'main.krl'): Promise<any> {
    return this.connection.sendRequest(`textDocument/${method}`, { ...this.write(name, marked).at, ...more });
  }

  document(uri: string): TextDocument {
    return this.documents.get(uri) ?? TextDocument.create(uri, 'krl', 0, readFileSync(fileURLToPath(uri), 'utf8'));
  }

  /** A location as `file: text`. */
  show = ({ uri, range }: any) => `${uri.split('/').at(-1)}: ${this.document(uri).getText(range)}`;

  /** The texts that a workspace edit would give, by file name. */
  applied({ changes }: any): Record<string, string> {
    return Object.fromEntries(
      Object.entries<any>(changes).map(([uri, edits]) => [
        uri.split('/').at(-1),
        TextDocument.applyEdits(this.document(uri), edits),
      ]),
    );
  }
}
