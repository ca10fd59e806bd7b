// Gathers the numbers that `load` takes from a weights file, with the checks that an executable makes.
import { Heap } from "./heap.mjs";
import { model } from "./ports.mjs";
/** @typedef {import("./ports.mjs").Tensor} Tensor */

export const numberCount = model.tensors.reduce((sum, tensor) => sum + tensor.count, 0);
// The last tensors, which a file has among its metadata.
export const units = model.tensors.slice(model.tensors.length - 2 * model.ports.filter((port) => port.isStandardised).length);
/** @param {Tensor} unit */
export const isDeviation = (unit) => unit.path.startsWith("deviation.");

/**
 * Undefined unless it is JSON.
 * @param {string} text
 */
function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** @param {Uint8Array} file */
function splitFile(file) {
  const length = file.length < 8 ? Infinity : Number(new DataView(file.buffer, file.byteOffset).getBigUint64(0, true));
  if (file[8] !== "{".charCodeAt(0)) throw new Error("the weights are not a safetensors file");
  if (8 + length > file.length) throw new Error("the weights file is truncated: it ends before its header does");
  const header = parseJson(new TextDecoder().decode(file.subarray(8, 8 + length)));
  if (!header) throw new Error("the weights are not a safetensors file: its header is not JSON");
  const { __metadata__, ...entries } = header;
  return { metadata: __metadata__ ?? {}, entries: new Map(Object.entries(entries)), data: file.subarray(8 + length) };
}

/**
 * Other programs write a `format` of their own, and their tensors serve as well as any.
 * @param {unknown} format
 */
function checkFormat(format) {
  if (String(format).startsWith("seq-checkpoint/"))
    throw new Error("this is a checkpoint, for `train --resume`; the weights are in the file beside it");
  if (String(format).startsWith("seq/") && format !== "seq/1")
    throw new Error(`the weights have format ${format}, which is newer than this model's seq/1`);
}

/**
 * Ports that read in another way fit the same tensors, and would give nonsense without a sign of it.
 * @param {Heap} heap @param {Record<string, string>} metadata
 */
function checkPorts(heap, metadata) {
  const folded = (/** @type {unknown} */ text) => String(text).normalize().toLowerCase();
  for (const port of model.ports) {
    for (const fact of ["type", "from", "lowercase", "continuous"]) {
      const [stored, own] = [metadata[`${fact}.${port.name}`], model.facts[`${fact}.${port.name}`]];
      if (stored !== undefined && folded(stored) !== folded(own))
        throw new Error(`\`${port.name}\` has \`${fact}: ${stored}\` in the weights file, but \`${fact}: ${own}\` in the model`);
    }
    const mean = `mean.${port.name}`;
    if (metadata[mean] !== undefined && !port.isStandardised)
      throw new Error(`the weights were trained with \`${port.name}\` standardised, but the model has no \`standardize: true\` there`);
    const vocabulary = parseJson(metadata[`vocabulary.${port.name}`]);
    if (port.size && JSON.stringify(vocabulary) !== JSON.stringify(heap.readVocabulary(port)))
      throw new Error(`the weights file lacks the vocabulary of \`${port.name}\` that the model was built with`);
  }
}

/**
 * A capture with other dilations or activations has tensors of the same shapes. The hash is seqc's.
 * @param {unknown} equations
 */
function checkEquations(equations) {
  if (equations === undefined) return;
  let hash = 0x811c9dc5;
  for (const character of String(equations).replace(/#.*|[^!-~]/g, "")) hash = Math.imul(hash ^ character.charCodeAt(0), 0x01000193);
  if (hash >>> 0 !== model.equationsHash)
    throw new Error("the weights are of a capture with other equations than the model's, such as other dilations");
}

/** @param {Tensor} tensor @param {any} entry @param {Uint8Array} data */
function findBytes({ path, shape, count }, entry, data) {
  if (!entry) throw new Error(`the weights file has no tensor \`${path}\``);
  if (entry.dtype !== "F32") throw new Error(`tensor \`${path}\` is ${entry.dtype}, and only F32 is read`);
  const [found, wanted] = [JSON.stringify(entry.shape), JSON.stringify(shape)];
  if (found !== wanted) throw new Error(`tensor \`${path}\` has shape ${found} in the weights file, but ${wanted} in the model`);
  const begin = entry.data_offsets?.[0];
  const end = entry.data_offsets?.[1];
  if (!Number.isInteger(begin) || begin < 0 || end !== begin + 4 * count)
    throw new Error(`tensor \`${path}\` has offsets that do not fit its shape`);
  if (end > data.length) throw new Error(`the weights file is truncated: it ends before tensor \`${path}\` does`);
  return data.subarray(begin, end);
}

/** @param {Tensor} unit @param {string | undefined} text */
function readUnit(unit, text) {
  const { path, count } = unit;
  if (text === undefined) throw new Error(`the weights file has no \`${path}\`, which \`standardize: true\` needs`);
  const numbers = parseJson(text);
  const fits = (/** @type {number} */ number) => Number.isFinite(number) && (number > 0 || !isDeviation(unit));
  if (Array.isArray(numbers) && numbers.length === count && numbers.every(fits)) return numbers;
  const wanted = `${count} number${count > 1 ? "s" : ""}${isDeviation(unit) ? " above 0" : ""}`;
  throw new Error(`\`${path}\` in the weights file is not ${wanted}`);
}

/** @param {Heap} heap @param {ArrayBuffer | ArrayBufferView} bytes */
export function readWeightsFile(heap, bytes) {
  if (!ArrayBuffer.isView(bytes) && !(bytes instanceof ArrayBuffer)) throw new TypeError("a weights file is given as its bytes");
  const file = ArrayBuffer.isView(bytes)
    ? new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength)
    : new Uint8Array(bytes);
  const { metadata, entries, data } = splitFile(file);
  checkFormat(metadata.format);
  checkPorts(heap, metadata);
  const numbers = new Float32Array(numberCount);
  for (const tensor of model.tensors.slice(0, model.tensors.length - units.length)) {
    // As bytes, since the file's may lie at any address.
    new Uint8Array(numbers.buffer).set(findBytes(tensor, entries.get(tensor.path), data), 4 * tensor.offset);
    entries.delete(tensor.path);
  }
  for (const tensor of units) numbers.set(readUnit(tensor, metadata[tensor.path]), tensor.offset);
  for (const path of entries.keys()) throw new Error(`the weights file has a tensor \`${path}\`, which the model does not`);
  checkEquations(metadata.equations);
  return { numbers, horizon: Number(metadata.horizon ?? 0) };
}
