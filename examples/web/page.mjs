// Pronounces each word as it is typed. seqc writes pronounce.mjs, and the .wasm file that it loads.

const field = /** @type {HTMLInputElement} */ (document.getElementById("words"));
const list = /** @type {HTMLElement} */ (document.getElementById("phones"));
const statusLine = /** @type {HTMLElement} */ (document.getElementById("status"));

/** @param {string} tag @param {string} text */
function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/** @param {import("./pronounce.mjs").Model} model */
function listen(model) {
  // A keystroke changes one word, so the others are kept.
  /** @type {Map<string, string>} */
  let known = new Map();
  field.addEventListener("input", () => {
    const started = performance.now();
    const words = field.value.toLowerCase().match(/\S+/g) ?? [];
    known = new Map(words.map((word) => [word, known.get(word) ?? model.predict(word, { beam: 3 }).text]));
    list.replaceChildren(...words.flatMap((word) => [element("dt", word), element("dd", known.get(word) ?? "")]));
    statusLine.textContent = `That took ${(performance.now() - started).toFixed(1)} ms, in this browser.`;
  });
  statusLine.textContent = "The model runs in this browser.";
  field.disabled = false;
  field.focus();
}

import("./pronounce.mjs")
  .then((module) => module.default())
  .then(listen, (error) => {
    statusLine.textContent = `The model did not load: ${error.message}`;
  });
