// Colours standard input with the TextMate grammar, by VS Code's own tokeniser. Prints each word that has a scope.
const { readFileSync } = require("node:fs");
const oniguruma = require("vscode-oniguruma");
const { INITIAL, Registry } = require("vscode-textmate");

const onigLib = oniguruma.loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm"))).then(() => oniguruma);
const loadGrammar = async () => require("../../editors/vscode/seq.tmLanguage.json");

new Registry({ onigLib, loadGrammar }).loadGrammar("source.seq").then((grammar) => {
  for (const line of readFileSync(0, "utf8").trimEnd().split("\n")) {
    const words = grammar.tokenizeLine(line, INITIAL).tokens.filter(({ scopes }) => scopes.length > 1);
    console.log(words.map(({ startIndex, endIndex, scopes }) => `${line.slice(startIndex, endIndex)}:${scopes[1].split(".")[0]}`).join(" "));
  }
});
