// `engine lsp`: a language server for KRL. It reads files and needs no engine.
import { TextDocument } from 'vscode-languageserver-textdocument';
import {
  type ClientCapabilities,
  CodeActionKind,
  createConnection,
  DidChangeWatchedFilesNotification,
  type ServerCapabilities,
  type TextDocumentPositionParams,
  TextDocumentSyncKind,
  TextDocuments,
} from 'vscode-languageserver/node';
import { messageOf } from '../errors.ts';
import { VERSION } from '../package.ts';
import { completions } from './completion.ts';
import { actionsFor, check, markerOf } from './diagnostics.ts';
import { hover } from './hover.ts';
import { definitions, highlights, type Point, references } from './navigation.ts';
import { documentSymbols, flatSymbols, workspaceSymbols } from './outline.ts';
import { prepareRename, rename } from './rename.ts';
import { Workspace } from './workspace.ts';

/** Other open files are checked again once the typing has paused for this long. */
const NEIGHBOURS_DELAY_MS = 200;
/** A slow disk or a huge folder holds up the first answers for no longer than this. */
const FIRST_READ_MS = 1_000;

const CAPABILITIES: ServerCapabilities = {
  textDocumentSync: { openClose: true, change: TextDocumentSyncKind.Incremental, save: true },
  completionProvider: { triggerCharacters: [':', '.', '@', '"'] },
  hoverProvider: true,
  definitionProvider: true,
  referencesProvider: true,
  documentHighlightProvider: true,
  renameProvider: { prepareProvider: true },
  documentSymbolProvider: true,
  workspaceSymbolProvider: true,
  codeActionProvider: { codeActionKinds: [CodeActionKind.QuickFix, CodeActionKind.RefactorRewrite] },
  workspace: { workspaceFolders: { supported: true, changeNotifications: true } },
};

/** Serves one editor until it says to exit or closes the input. `customModules` are those of an embedding program. */
export function serveLanguage(
  input: NodeJS.ReadableStream,
  output: NodeJS.WritableStream,
  customModules: string[],
): void {
  const connection = createConnection(input, output);
  const documents = new TextDocuments(TextDocument);
  const workspace = new Workspace();
  let client: ClientCapabilities = {};
  /** Settles when the files around the open ones have been read. */
  let ready: Promise<unknown> = Promise.resolve();
  const unchecked = new Set<string>();
  let neighbours: NodeJS.Timeout | undefined;

  const report = (error: unknown) => connection.console.error(messageOf(error));

  async function publish(uri: string): Promise<void> {
    // Keys that were typed during the last check are checked together.
    if (unchecked.has(uri)) return;
    unchecked.add(uri);
    await ready;
    await new Promise(setImmediate);
    unchecked.delete(uri);
    const [version, file] = [documents.get(uri)?.version, workspace.file(uri)];
    if (version === undefined || !file) return;
    await connection.sendDiagnostics({
      uri,
      version,
      diagnostics: check(file, workspace, customModules).map(markerOf),
    });
  }

  /** What a module provides decides what its users are warned of. */
  function publishUsers(but?: string): void {
    clearTimeout(neighbours);
    neighbours = setTimeout(() => {
      for (const each of documents.all())
        if (each.uri !== but && /\buse\s+module\b/.test(each.getText())) publish(each.uri).catch(report);
    }, NEIGHBOURS_DELAY_MS);
  }

  function reread(but?: string): void {
    const read = workspace.refresh().then(() => publishUsers(but), report);
    ready = Promise.race([read, new Promise((resolve) => setTimeout(resolve, FIRST_READ_MS))]);
  }

  /** With `fresh`, an answer that names other files waits until they are as the disk has them. */
  const atPoint =
    <Params extends TextDocumentPositionParams, Result>(
      answer: (point: Point, params: Params) => Result,
      fresh = false,
    ) =>
    async (params: Params): Promise<Result | null> => {
      const asked = workspace.file(params.textDocument.uri);
      await (fresh ? workspace.refresh() : ready);
      const file = workspace.file(params.textDocument.uri);
      // The position is of no use in text that has changed meanwhile.
      if (!file || (asked && asked.source !== file.source)) return null;
      return answer({ workspace, file, offset: file.offsetAt(params.position) }, params);
    };

  connection.onInitialize(({ capabilities, workspaceFolders, rootUri, initializationOptions }) => {
    client = capabilities;
    for (const { uri } of workspaceFolders?.length ? workspaceFolders : rootUri ? [{ uri: rootUri }] : [])
      workspace.folders.add(uri);
    const given: unknown = initializationOptions?.customModules;
    if (Array.isArray(given)) customModules.push(...given.map(String));
    reread();
    return { capabilities: CAPABILITIES, serverInfo: { name: 'picomesh', version: VERSION } };
  });

  connection.onInitialized(() => {
    const { didChangeWatchedFiles, workspaceFolders } = client.workspace ?? {};
    const watchers = [{ globPattern: '**/*.krl' }];
    if (didChangeWatchedFiles?.dynamicRegistration)
      connection.client.register(DidChangeWatchedFilesNotification.type, { watchers }).catch(report);
    if (!workspaceFolders) return;
    connection.workspace.onDidChangeWorkspaceFolders(({ added, removed }) => {
      for (const { uri } of removed) workspace.folders.delete(uri);
      for (const { uri } of added) workspace.folders.add(uri);
      reread();
    });
  });

  documents.onDidOpen(({ document }) => {
    workspace.open(document.uri, document.getText());
    reread(document.uri);
  });
  documents.onDidChangeContent(({ document }) => {
    workspace.open(document.uri, document.getText());
    publish(document.uri).catch(report);
    publishUsers(document.uri);
  });
  documents.onDidSave(() => reread());
  documents.onDidClose(({ document: { uri } }) => {
    workspace.close(uri);
    connection.sendDiagnostics({ uri, diagnostics: [] }).catch(report);
    reread();
  });
  connection.onDidChangeWatchedFiles(() => reread());

  connection.onCompletion(atPoint(completions));
  connection.onHover(atPoint(hover));
  connection.onDocumentHighlight(atPoint(highlights));
  connection.onDefinition(atPoint(definitions, true));
  connection.onReferences(
    atPoint((point, { context }) => references(point, context?.includeDeclaration ?? true), true),
  );
  connection.onPrepareRename(atPoint(prepareRename));
  connection.onRenameRequest(atPoint((point, { newName }) => rename(point, newName.trim()), true));
  connection.onCodeAction(async ({ textDocument, range, context }) => {
    await ready;
    const file = workspace.file(textDocument.uri);
    const actions = file ? actionsFor(file, workspace, check(file, workspace, customModules), range) : [];
    return actions.filter(({ kind = '' }) => context?.only?.some((wanted) => kind.startsWith(wanted)) ?? true);
  });
  connection.onDocumentSymbol(({ textDocument }) => {
    const file = workspace.file(textDocument.uri);
    if (!file) return [];
    return client.textDocument?.documentSymbol?.hierarchicalDocumentSymbolSupport
      ? documentSymbols(file)
      : flatSymbols(file);
  });
  connection.onWorkspaceSymbol(async ({ query }) => {
    await workspace.refresh();
    return workspaceSymbols(workspace, query);
  });

  documents.listen(connection);
  connection.listen();
}
