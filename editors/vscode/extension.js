// Starts `seqc lsp` for .seq files.
const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @param {import("vscode").ExtensionContext} context */
exports.activate = (context) => {
  const command = workspace.getConfiguration("seq").get("compiler", "seqc");
  const client = new LanguageClient("seq", "Seq", { command, args: ["lsp"] }, { documentSelector: [{ language: "seq" }] });
  context.subscriptions.push(client);
  return client.start();
};
