// The instance's memory and functions, and the passing of values to them.
import { countPositions, model } from "./ports.mjs";
/** @typedef {import("./ports.mjs").Port} Port */

/** @typedef {Record<string, (...numbers: number[]) => number> & {memory: WebAssembly.Memory}} Exports */

/** No view of the memory is kept, as they all go empty when it grows. */
export class Heap {
  /** @param {Exports} exports */
  constructor(exports) {
    this.exports = exports;
  }

  get buffer() {
    return this.exports.memory.buffer;
  }

  /** @param {string} name */
  has(name) {
    return `${model.prefix}_${name}` in this.exports;
  }

  /** @param {string} name @param {number[]} numbers */
  call(name, ...numbers) {
    return this.callForReal(name, ...numbers) >>> 0;
  }

  /** @param {string} name @param {number[]} numbers */
  callForReal(name, ...numbers) {
    return this.exports[`${model.prefix}_${name}`](...numbers);
  }

  /** @param {number} bytes */
  allocate(bytes) {
    const address = bytes < 2 ** 31 ? this.exports.aligned_alloc(64, (bytes + 64) & ~63) >>> 0 : 0;
    if (!address) throw new RangeError("out of memory");
    return address;
  }

  /** @param {number} address */
  free(address) {
    this.exports.free(address);
  }

  /** @param {number} address */
  readText(address) {
    const rest = new Uint8Array(this.buffer, address);
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(rest.subarray(0, rest.indexOf(0)));
  }

  /** @param {Port} port */
  readVocabulary(port) {
    return Array.from({ length: port.size }, (_, token) => this.readText(this.call(`${port.symbol}_spelling`, token)));
  }

  /** @param {Port} port @param {ArrayLike<number>} values @param {number} address */
  write(port, values, address) {
    new (port.size ? Int32Array : Float32Array)(this.buffer, address, values.length).set(values);
  }

  /**
   * Frees whatever `work` has taken, however it ends.
   * @template T
   * @param {(take: (bytes: number) => number) => T} work
   */
  borrow(work) {
    /** @type {number[]} */
    const taken = [];
    try {
      return work((bytes) => taken[taken.push(this.allocate(bytes)) - 1]);
    } finally {
      for (const address of taken) this.free(address);
    }
  }

  /** @param {(bytes: number) => number} take @param {string} name @param {unknown} text */
  passText(take, name, text) {
    if (typeof text !== "string" || text.includes("\0")) throw new TypeError(`${name} needs a string without NUL`);
    const bytes = new TextEncoder().encode(`${text}\0`);
    const address = take(bytes.length);
    new Uint8Array(this.buffer).set(bytes, address);
    return address;
  }

  /** @param {(bytes: number) => number} take @param {Port} port @param {unknown} tokens */
  passTokens(take, port, tokens) {
    if (!Array.isArray(tokens)) throw new TypeError(`${port.name} needs an array of strings, since another input is one`);
    return this.passWords(take, Array.from(tokens, (token) => this.passText(take, `each token of ${port.name}`, token)));
  }

  /** @param {(bytes: number) => number} take @param {number[]} words addresses or sizes */
  passWords(take, words) {
    const address = take(4 * words.length);
    new Uint32Array(this.buffer, address, words.length).set(words);
    return address;
  }

  /** @param {(bytes: number) => number} take @param {Port} port @param {ArrayLike<number>} values */
  passArray(take, port, values) {
    countPositions(port, values);
    const address = take(4 * values.length);
    this.write(port, values, address);
    return address;
  }
}
