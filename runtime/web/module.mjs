// Loads a Seq model's WebAssembly, in a browser or in Node, and wraps the functions of its C header.
import { Heap } from "./heap.mjs";
import { model } from "./ports.mjs";
import { predict, predictBatch } from "./prediction.mjs";
import { readWeightsFile } from "./safetensors.mjs";
import { Stream } from "./stream.mjs";
import { Weights } from "./weights.mjs";
/** @typedef {import("./heap.mjs").Exports} Exports */
/** @typedef {import("./ports.mjs").Port} Port */

/** @param {string} name @param {string} wanted @param {(port: Port) => unknown} fits */
function findPort(name, wanted, fits) {
  const found = model.ports.find((port) => port.name === name && fits(port));
  if (!found) throw new RangeError(`the model has no port of ${wanted} named ${name}`);
  return found;
}

/** @param {string | URL} place @returns {Promise<BufferSource>} */
async function read(place) {
  const isOnDisk = "process" in globalThis && !/^(https?|data|blob):/.test(String(place));
  if (isOnDisk) {
    // In a variable, so that no bundler goes looking for it.
    const files = "node:fs/promises";
    return (await import(/* @vite-ignore */ files)).readFile(String(place).startsWith("file:") ? new URL(place) : place);
  }
  const response = await fetch(place);
  if (!response.ok) throw new Error(`cannot fetch ${place}: ${response.status}`);
  return response.arrayBuffer();
}

/** @param {string | URL | BufferSource | WebAssembly.Module} source */
export default async function load(source = new URL(model.file, import.meta.url)) {
  const isPlace = typeof source === "string" || "href" in source;
  const bytes = isPlace ? await read(/** @type {string | URL} */ (source)) : source;
  const compiled = bytes instanceof WebAssembly.Module ? bytes : await WebAssembly.compile(bytes);
  // Only a model's own C code can ask for the system, and it is told that there is none.
  const NOT_SUPPORTED = 52;
  const system = WebAssembly.Module.imports(compiled).map(({ name }) => [name, () => NOT_SUPPORTED]);
  const instance = await WebAssembly.instantiate(compiled, { wasi_snapshot_preview1: Object.fromEntries(system) });
  const exports = /** @type {Exports} */ (instance.exports);
  exports._initialize();
  const heap = new Heap(exports);

  return {
    ports: model.ports.map((port) => ({ ...port })),
    vocabulary(/** @type {string} */ name) {
      return heap.readVocabulary(findPort(name, "tokens", (port) => port.size));
    },
    sentencepiece(/** @type {string} */ name) {
      const { symbol } = findPort(name, "pieces", (port) => port.kind === "pieces");
      return heap.borrow((take) => {
        const size = take(4);
        const address = heap.call(`${symbol}_sentencepiece`, size);
        return new Uint8Array(heap.buffer, address, new DataView(heap.buffer).getUint32(size, true)).slice();
      });
    },
    ...(heap.has("load") && {
      tensors: model.tensors.map((tensor) => ({ ...tensor, shape: [...tensor.shape] })),
      load: (/** @type {unknown} */ source) => new Weights(heap, source),
      readWeights: (/** @type {ArrayBuffer | ArrayBufferView} */ bytes) => readWeightsFile(heap, bytes).numbers,
    }),
    ...(heap.has("reset") && { stream: (/** @type {any[]} */ ...given) => new Stream(heap, given) }),
    ...(heap.has("predict") && {
      predict: (/** @type {any[]} */ ...given) => predict(heap, given),
      predictBatch: (/** @type {any[]} */ ...given) => predictBatch(heap, given),
    }),
  };
}
