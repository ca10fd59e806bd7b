// Loads a Seq model's WebAssembly, in a browser or in Node, and wraps the functions of its C header.

/**
 * @typedef {{name: string, symbol: string, kind: string, isSequence: boolean, width: number, size: number,
 *   sampleRate: number, within?: string, hop?: number, levels?: number[]}} Port
 * @typedef {{prefix: string, file: string, inputCount: number, previous: number, latency: number,
 *   ports: Port[]}} Description
 * @typedef {Record<string, (...numbers: number[]) => number> & {memory: WebAssembly.Memory}} Exports
 */

const model = /** @type {Description} */ (/* the model */ {});
const inputs = model.ports.slice(0, model.inputCount).filter((port) => !port.within);
const outputs = model.ports.slice(model.inputCount);

// Byte offsets in the header's two structs.
const WHOLE_OPTIONS = { beam: 0, maxLength: 4, minLength: 8, topK: 12, seed: 28 };
const REAL_OPTIONS = { lengthPenalty: 16, temperature: 20, topP: 24 };
const OPTIONS = { prefix: 32, bytes: 36 };
const RESULT = { score: 0, length: 8, text: 12, tokens: 16, numbers: 20, error: 24, bytes: 32 };

/** The instance's memory. No view of it is kept, as they all go empty when it grows. */
class Heap {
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
    return this.exports[`${model.prefix}_${name}`](...numbers) >>> 0;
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
    const addresses = Array.from(tokens, (token) => this.passText(take, `each token of ${port.name}`, token));
    const address = take(4 * addresses.length);
    new Uint32Array(this.buffer, address, addresses.length).set(addresses);
    return [address, addresses.length];
  }

  /** @param {(bytes: number) => number} take @param {Port} port @param {ArrayLike<number>} values */
  passArray(take, port, values) {
    countPositions(port, values);
    const address = take(4 * values.length);
    this.write(port, values, address);
    return address;
  }
}

/** @param {Port} port @param {any} values */
function countPositions(port, values) {
  const isEntry = port.size ? Number.isInteger : (/** @type {unknown} */ value) => typeof value === "number";
  const isFlat = ArrayBuffer.isView(values) || (Array.isArray(values) && values.every(isEntry));
  const count = isFlat ? /** @type {ArrayLike<number>} */ (values).length / port.width : NaN;
  if (port.isSequence ? Number.isInteger(count) : count === 1) return count;
  const each = port.isSequence ? `, ${port.width} for each position` : `, ${port.width} in all`;
  throw new TypeError(`${port.name} needs a flat array of ${port.size ? "tokens' numbers" : `numbers${each}`}`);
}

/**
 * A model's only output stands alone, and several go by their names.
 * @template T
 * @param {Port[]} ports @param {T[]} values
 */
function byOutput(ports, values) {
  if (outputs.length === 1 || !ports.length) return values[0];
  return Object.fromEntries(ports.map((port, i) => [port.name, values[i]]));
}

/** @param {Port} port */
const countNumbers = (port) => port.width * (port.levels?.length ?? 1);

/**
 * The most that so many positions give.
 * @param {Port} port @param {number} count
 */
function countEntries(port, count) {
  return port.hop ? Math.ceil(count / port.hop) : count * (port.size || countNumbers(port));
}

class Stream {
  /** @param {Heap} heap @param {any[]} fixed the inputs that are no sequences */
  constructor(heap, fixed) {
    this.heap = heap;
    this.inlets = model.ports.filter((port, i) => port.isSequence && (i < model.inputCount || i === model.previous));
    this.outlets = outputs.filter((port) => port.isSequence);
    this.answered = outputs.filter((port) => !port.isSequence || port.hop);
    // What the calls copy through, which grows to the largest and then allocates no more.
    this.staging = this.capacity = 0;
    this.state = heap.allocate(heap.call("state_size"));
    try {
      this.reset(...fixed);
    } catch (error) {
      this.free();
      throw error;
    }
  }

  get latency() {
    return model.latency;
  }

  get liveState() {
    if (!this.state) throw new Error("the stream has been freed");
    return this.state;
  }

  /** @param {any[]} fixed */
  reset(...fixed) {
    const { heap } = this;
    heap.borrow((take) => {
      const ports = inputs.filter((port) => !port.isSequence);
      const given = ports.map((port, i) => {
        if (port.size && !Number.isInteger(fixed[i])) throw new TypeError(`${port.name} needs a token's number`);
        return port.size ? fixed[i] : heap.passArray(take, port, fixed[i]);
      });
      heap.call("reset", this.liveState, ...given);
    });
  }

  /** @param {any[]} given an array for each inlet, or a count if there is none; then perhaps `out` */
  process(...given) {
    return this.#advance("process", given);
  }

  /** @param {any[]} given an array for each inlet */
  feed(...given) {
    return this.#advance("feed", given);
  }

  /** @param {any} [out] */
  answer(out) {
    return this.#exchange("answer", [], [], this.answered, out, 1);
  }

  /** @param {string} name @param {any[]} given */
  #advance(name, given) {
    const { inlets } = this;
    const count = inlets.length ? countPositions(inlets[0], given[0]) : given[0];
    if (!Number.isInteger(count) || count < 0) throw new TypeError(`${name} needs a count of positions`);
    return this.#exchange(name, inlets, given, this.outlets, given[inlets.length || 1], count);
  }

  /**
   * Copies the inputs in, makes the call, and copies the outputs out.
   * @param {string} name @param {Port[]} inlets @param {any[]} given @param {Port[]} outlets @param {any} out
   * @param {number} count
   */
  #exchange(name, inlets, given, outlets, out, count) {
    const { heap, liveState } = this;
    if (!heap.has(name)) throw new TypeError(`this model's stream has no ${name}`);
    const filled = outlets.map((port) => {
      if (port.hop) return undefined;
      const length = countEntries(port, count);
      const array = (outputs.length > 1 ? out?.[port.name] : out) ?? new Float32Array(length);
      if (array.length !== length) throw new RangeError(`out needs ${length} numbers`);
      return array;
    });

    // Each output has room for a length before it.
    const room = outlets.reduce((sum, port) => sum + 1 + countEntries(port, count), 0);
    const bytes = 4 * inlets.reduce((sum, port) => sum + count * port.width, room);
    if (bytes > this.capacity) {
      const larger = heap.allocate(bytes);
      heap.free(this.staging);
      [this.staging, this.capacity] = [larger, bytes];
    }
    let next = this.staging;
    const take = (/** @type {number} */ entries) => (next += 4 * entries) - 4 * entries;
    const passed = inlets.map((port, i) => {
      if (countPositions(port, given[i]) !== count) throw new RangeError("the inputs differ in length");
      heap.write(port, given[i], next);
      return take(given[i].length);
    });
    const places = outlets.map((port) => {
      const [length, values] = [take(1), take(countEntries(port, count))];
      passed.push(values);
      if (port.hop) passed.push(length);
      return { length, values };
    });
    heap.call(name, liveState, ...passed, count);

    const found = places.map(({ length, values }, i) => {
      if (!filled[i]) return new Int32Array(heap.buffer, values, new DataView(heap.buffer).getUint32(length, true)).slice();
      filled[i].set(new Float32Array(heap.buffer, values, filled[i].length));
      return filled[i];
    });
    return byOutput(outlets, found);
  }

  free() {
    this.heap.free(this.state);
    this.heap.free(this.staging);
    this.state = this.staging = this.capacity = 0;
  }
}

/** @param {Heap} heap @param {(bytes: number) => number} take @param {Record<string, any>} options */
function passOptions(heap, take, options) {
  const { prefix, ...numbers } = options;
  const text = prefix === undefined ? 0 : heap.passText(take, "prefix", prefix);
  const address = take(OPTIONS.bytes);
  new Uint8Array(heap.buffer, address, OPTIONS.bytes).fill(0);
  const view = new DataView(heap.buffer, address);
  view.setUint32(OPTIONS.prefix, text, true);
  for (const [name, value = 0] of Object.entries(numbers)) {
    const whole = Reflect.get(WHOLE_OPTIONS, name);
    const real = Reflect.get(REAL_OPTIONS, name);
    const fits = Number.isInteger(value) && Math.abs(value) < 2 ** (name === "seed" ? 32 : 31);
    if (typeof whole === "number" && fits) view.setInt32(whole, value, true);
    else if (typeof real === "number" && typeof value === "number") view.setFloat32(real, value, true);
    else throw new TypeError(`there is no option ${name} that takes ${JSON.stringify(value)}`);
  }
  return address;
}

/** @param {Heap} heap @param {Port} output @param {number} address */
function readResult(heap, output, address) {
  const view = new DataView(heap.buffer, address);
  const field = (/** @type {number} */ offset) => view.getUint32(offset, true);
  if (field(RESULT.error)) throw new Error(heap.readText(field(RESULT.error)));
  const length = field(RESULT.length) * countNumbers(output);
  if (!output.size) return { numbers: new Float32Array(heap.buffer, field(RESULT.numbers), length).slice() };
  return {
    text: heap.readText(field(RESULT.text)),
    tokens: new Int32Array(heap.buffer, field(RESULT.tokens), length).slice(),
    score: view.getFloat64(RESULT.score, true),
    isCutOff: heap.call("is_cut_off", address) !== 0,
  };
}

/** @param {Heap} heap @param {any[]} given the inputs, then perhaps the options */
function predict(heap, given) {
  const isSpaced = (/** @type {Port} */ port) => port.kind === "words" || port.kind === "labels";
  const isSplit = inputs.some((port, i) => isSpaced(port) && Array.isArray(given[i]));
  return heap.borrow((take) => {
    const passed = inputs.flatMap((port, i) => {
      if (isSplit && isSpaced(port)) return heap.passTokens(take, port, given[i]);
      if (port.size && port.kind !== "pieces") return [heap.passText(take, port.name, given[i])];
      const address = heap.passArray(take, port, given[i]);
      return port.isSequence ? [address, countPositions(port, given[i])] : [address];
    });
    const options = passOptions(heap, take, given[inputs.length] ?? {});
    const results = outputs.map(() => take(RESULT.bytes));
    heap.call(isSplit ? "predict_tokens" : "predict", ...passed, options, ...results);
    try {
      return byOutput(outputs, outputs.map((port, i) => readResult(heap, port, results[i])));
    } finally {
      for (const result of results) heap.call("release", result);
    }
  });
}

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
      const { symbol, size } = findPort(name, "tokens", (port) => port.size);
      return Array.from({ length: size }, (_, token) => heap.readText(heap.call(`${symbol}_spelling`, token)));
    },
    sentencepiece(/** @type {string} */ name) {
      const { symbol } = findPort(name, "pieces", (port) => port.kind === "pieces");
      return heap.borrow((take) => {
        const size = take(4);
        const address = heap.call(`${symbol}_sentencepiece`, size);
        return new Uint8Array(heap.buffer, address, new DataView(heap.buffer).getUint32(size, true)).slice();
      });
    },
    ...(heap.has("reset") && { stream: (/** @type {any[]} */ ...fixed) => new Stream(heap, fixed) }),
    ...(heap.has("predict") && { predict: (/** @type {any[]} */ ...given) => predict(heap, given) }),
  };
}
