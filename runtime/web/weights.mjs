// Weights that are loaded at run time. Each set has memory of its own, so loading one disturbs no stream.
import { Heap } from "./heap.mjs";
import { model } from "./ports.mjs";
import { isDeviation, numberCount, readWeightsFile, units } from "./safetensors.mjs";
/** @typedef {import("./ports.mjs").Tensor} Tensor */

/**
 * Says what C has refused.
 * @param {Float32Array} numbers
 */
function describeBadNumber(numbers) {
  const holds = (/** @type {Tensor} */ { offset, count }, /** @type {(number: number) => boolean} */ isBad) =>
    numbers.subarray(offset, offset + count).some(isBad);
  const infinite = model.tensors.find((tensor) => holds(tensor, (number) => !Number.isFinite(number)));
  if (infinite) return `tensor \`${infinite.path}\` holds a number that is not finite`;
  const flat = units.find((tensor) => isDeviation(tensor) && holds(tensor, (number) => Math.abs(number) < 2 ** -126));
  return `tensor \`${flat?.path}\` holds a deviation of 0`;
}

export class Weights {
  #heap;
  #address;
  #isFreed = false;
  #holders = 1; // the caller, until it frees them, and each stream that runs on them

  /** @param {Heap} heap @param {any} source the numbers, or the bytes of a weights file */
  constructor(heap, source) {
    const isNumbers = source instanceof Float32Array || source instanceof Float64Array ||
      (Array.isArray(source) && source.every((number) => typeof number === "number"));
    const isFile = source instanceof ArrayBuffer || source instanceof Uint8Array || source instanceof DataView;
    if (!isNumbers && !isFile) throw new TypeError("load needs a flat array of numbers, or the bytes of a weights file");
    const { numbers, horizon } = isFile ? readWeightsFile(heap, source) : { numbers: source, horizon: 0 };
    if (numbers.length !== numberCount)
      throw new RangeError(`load needs ${numberCount} numbers, and was given ${numbers.length}`);
    /** That a file's forecast was trained for, or 0. */
    this.horizon = horizon;
    this.#heap = heap;
    this.#address = heap.borrow((take) => {
      const given = take(4 * numberCount);
      const address = heap.allocate(heap.call("weights_size"));
      const copy = new Float32Array(heap.buffer, given, numberCount);
      copy.set(numbers);
      if (heap.call("load", address, given, numberCount) === 0) return address;
      const flaw = describeBadNumber(copy);
      heap.free(address);
      throw new RangeError(flaw);
    });
  }

  /**
   * Takes a call's first argument away, if the model loads weights. They must be this instance's, and live.
   * @param {Heap} heap @param {unknown[]} given
   */
  static takeFirst(heap, given) {
    if (!heap.has("load")) return undefined;
    const weights = given.shift();
    if (!(weights instanceof Weights) || weights.#heap !== heap)
      throw new TypeError("the first argument must be weights from this model's load");
    if (weights.#isFreed) throw new Error("the weights have been freed");
    return weights;
  }

  get address() {
    return this.#address;
  }

  /** Keeps their memory until the function that it returns is called. */
  hold() {
    this.#holders++;
    return () => this.#release();
  }

  #release() {
    if (--this.#holders === 0) this.#heap.free(this.#address);
  }

  free() {
    if (!this.#isFreed) this.#release();
    this.#isFreed = true;
  }
}
