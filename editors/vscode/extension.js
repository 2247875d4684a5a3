// Starts `cleat lsp` for OpenCL C files.

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration("cleat").get("path"), args: ["lsp"] };
  client = new LanguageClient("cleat", "Cleat", server, {
    documentSelector: [{ language: "opencl" }],
  });
  return client.start();
};

exports.deactivate = () => client?.stop();
