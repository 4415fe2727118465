// Starts `engine lsp --stdio` for KRL files. Highlighting is the grammar's work, and needs no server.
const { existsSync } = require('node:fs');
const path = require('node:path');
const { commands, window, workspace } = require('vscode');
const { LanguageClient } = require('vscode-languageclient/node');

let client;

/** A project's own picomesh comes before a global one, so that the editor checks what its engine will run. */
function serverOptions(settings) {
  const folders = (workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);
  const local = folders.map((folder) => path.join(folder, 'node_modules/picomesh/dist/bin/engine.js')).find(existsSync);
  const configured = settings.get('command');
  const [command, ...args] = configured.length > 0 ? configured : local ? ['node', local] : ['engine'];
  // On Windows, npm installs a command as a script that only a shell can run.
  const shell = process.platform === 'win32' && command === 'engine';
  return { command, args: [...args, 'lsp', '--stdio'], options: { cwd: folders[0], shell } };
}

async function stop() {
  if (client?.isRunning()) await client.stop();
}

async function restart() {
  await stop();
  if (!workspace.isTrusted) return;
  const settings = workspace.getConfiguration('krl');
  const server = serverOptions(settings);
  client = new LanguageClient('krl', 'KRL', server, {
    documentSelector: [{ language: 'krl' }],
    initializationOptions: { customModules: settings.get('modules') },
  });
  await client.start().catch(() => {
    window.showErrorMessage(`Could not run "${server.command}". Install picomesh, or set krl.command in the settings.`);
  });
}

exports.activate = ({ subscriptions }) => {
  subscriptions.push(
    commands.registerCommand('krl.restart', restart),
    workspace.onDidGrantWorkspaceTrust(restart),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration('krl') && restart()),
  );
  return restart();
};

exports.deactivate = stop;
