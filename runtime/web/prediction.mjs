// The calls for whole sequences. One example is a batch of one.
import { Heap } from "./heap.mjs";
import { byOutput, countNumbers, countPositions, inputs, outputs } from "./ports.mjs";
import { Weights } from "./weights.mjs";
/** @typedef {import("./ports.mjs").Port} Port */

// Byte offsets in the header's request, which starts with its options, and in its result.
const WHOLE_OPTIONS = { beam: 0, maxLength: 4, minLength: 8, topK: 12, seed: 28, nBest: 36 };
const REAL_OPTIONS = { lengthPenalty: 16, temperature: 20, topP: 24 };
const REQUEST = { prefix: 32, probabilities: 40, bytes: 44 };
const RESULT = { score: 0, length: 8, text: 12, tokens: 16, numbers: 20, error: 24, bytes: 32 };
const BAD_OPTIONS = 2;

/** @param {Heap} heap @param {(bytes: number) => number} take @param {Record<string, any>} options */
function passRequest(heap, take, options) {
  const { prefix, probabilities = false, ...numbers } = options;
  const refuse = (/** @type {string} */ name, /** @type {unknown} */ value) =>
    new TypeError(`there is no option ${name} that takes ${JSON.stringify(value)}`);
  if (typeof probabilities !== "boolean") throw refuse("probabilities", probabilities);
  if (numbers.nBest < 1) throw refuse("nBest", numbers.nBest);
  const text = prefix === undefined ? 0 : heap.passText(take, "prefix", prefix);
  const address = take(REQUEST.bytes);
  new Uint8Array(heap.buffer, address, REQUEST.bytes).fill(0);
  const view = new DataView(heap.buffer, address);
  view.setUint32(REQUEST.prefix, text, true);
  view.setInt32(REQUEST.probabilities, Number(probabilities), true);
  for (const [name, value = 0] of Object.entries(numbers)) {
    const whole = Reflect.get(WHOLE_OPTIONS, name);
    const real = Reflect.get(REAL_OPTIONS, name);
    const fits = Number.isInteger(value) && Math.abs(value) < 2 ** (name === "seed" ? 32 : 31);
    if (typeof whole === "number" && fits) view.setInt32(whole, value, true);
    else if (typeof real === "number" && typeof value === "number") view.setFloat32(real, value, true);
    else throw refuse(name, value);
  }
  return address;
}

/** @param {Port} port */
const isSpaced = (port) => port.kind === "words" || port.kind === "labels";

/**
 * The arguments for one input of every example. A value of the wrong form goes as NULL, which C refuses, and
 * `errors` gets the cause.
 * @param {Heap} heap @param {(bytes: number) => number} take @param {Port} port @param {any[]} values
 * @param {boolean} isSplit @param {Error[]} errors
 */
function passInput(heap, take, port, values, isSplit, errors) {
  const takesTokens = isSplit && isSpaced(port);
  const takesText = port.size && port.kind !== "pieces" && !takesTokens;
  const passed = Array.from(values, (value, example) => {
    try {
      if (takesText) return [heap.passText(take, port.name, value), 1];
      if (takesTokens) return [heap.passTokens(take, port, value), value.length];
      return [heap.passArray(take, port, value), countPositions(port, value)];
    } catch (error) {
      errors[example] ??= /** @type {Error} */ (error);
      return [0, 1];
    }
  });
  const parts = port.isSequence && !takesText ? [0, 1] : [0];
  return parts.map((part) => heap.passWords(take, passed.map((pair) => pair[part])));
}

/** @param {Heap} heap @param {number} result @param {number} offset */
const readField = (heap, result, offset) => new DataView(heap.buffer).getUint32(result + offset, true);

/** @param {Heap} heap @param {Port} output @param {number} result */
function readResult(heap, output, result) {
  const field = (/** @type {number} */ offset) => readField(heap, result, offset);
  const length = field(RESULT.length) * countNumbers(output);
  if (!output.size) return { numbers: new Float32Array(heap.buffer, field(RESULT.numbers), length).slice() };
  const probabilities = heap.call("probabilities", result);
  return {
    text: heap.readText(field(RESULT.text)),
    tokens: new Int32Array(heap.buffer, field(RESULT.tokens), length).slice(),
    score: new DataView(heap.buffer).getFloat64(result + RESULT.score, true),
    logProbability: heap.callForReal("log_probability", result),
    isCutOff: heap.call("is_cut_off", result) !== 0,
    ...(probabilities && { probabilities: new Float32Array(heap.buffer, probabilities, length * output.size).slice() }),
  };
}

/**
 * One example's answer, its list of them, or its error.
 * @param {Heap} heap @param {number[]} firsts its first result for each output @param {number | undefined} nBest
 */
function readExample(heap, firsts, nBest) {
  const error = readField(heap, firsts[0], RESULT.error);
  if (error) return new Error(heap.readText(error));
  const answers = [];
  for (let at = 0; at < (nBest ?? 1) * RESULT.bytes; at += RESULT.bytes) {
    if (!readField(heap, firsts[0] + at, outputs[0].size ? RESULT.tokens : RESULT.numbers)) break;
    answers.push(byOutput(outputs, outputs.map((port, i) => readResult(heap, port, firsts[i] + at))));
  }
  return nBest ? answers : answers[0];
}

/**
 * @param {Heap} heap @param {Weights | undefined} weights @param {any[][]} columns for each input, a value for each example
 * @param {number} count @param {Record<string, any>} options
 */
function predictAll(heap, weights, columns, count, options) {
  const addresses = weights ? [weights.address] : [];
  const isSplit = inputs.some((port, i) => isSpaced(port) && columns[i].some(Array.isArray));
  return heap.borrow((take) => {
    /** @type {Error[]} */
    const errors = [];
    const passed = inputs.flatMap((port, i) => passInput(heap, take, port, columns[i], isSplit, errors));
    const { maxLength = 0 } = options;
    const request = passRequest(heap, take, { ...options, maxLength: maxLength === 0 ? weights?.horizon : maxLength });
    const stride = (options.nBest ?? 1) * RESULT.bytes;
    const results = outputs.map(() => take(count * stride));
    const name = isSplit ? "predict_tokens_batch" : "predict_batch";
    const status = heap.call(name, ...addresses, ...passed, count, request, ...results);
    try {
      if (status === BAD_OPTIONS && count) throw readExample(heap, results, options.nBest);
      return Array.from({ length: count }, (_, example) =>
        errors[example] ?? readExample(heap, results.map((first) => first + example * stride), options.nBest),
      );
    } finally {
      for (const first of results) for (let at = 0; at < count * stride; at += RESULT.bytes) heap.call("release", first + at);
    }
  });
}

/** @param {Heap} heap @param {any[]} given any weights, the inputs, and perhaps the options */
export function predict(heap, given) {
  const weights = Weights.takeFirst(heap, given);
  const [answer] = predictAll(heap, weights, inputs.map((_, i) => [given[i]]), 1, given[inputs.length] ?? {});
  if (answer instanceof Error) throw answer;
  return answer;
}

/** @param {Heap} heap @param {any[]} given the same with an array for each input, or a count if there is none */
export function predictBatch(heap, given) {
  const weights = Weights.takeFirst(heap, given);
  const columns = inputs.map((port, i) => {
    if (Array.isArray(given[i])) return given[i];
    throw new TypeError(`${port.name} needs an array with a value for each example`);
  });
  const count = inputs.length ? columns[0].length : given[0];
  if (!Number.isInteger(count) || count < 0) throw new TypeError("predictBatch needs a count of examples");
  if (columns.some((column) => column.length !== count)) throw new RangeError("the inputs differ in their number of examples");
  return predictAll(heap, weights, columns, count, given[inputs.length || 1] ?? {});
}
