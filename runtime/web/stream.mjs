// A stream's state, and the copying of its inputs and outputs.
import { Heap } from "./heap.mjs";
import { byOutput, countNumbers, countPositions, inputs, model, outputs } from "./ports.mjs";
import { Weights } from "./weights.mjs";
/** @typedef {import("./ports.mjs").Port} Port */

/**
 * The most that so many positions give.
 * @param {Port} port @param {number} count
 */
function countEntries(port, count) {
  return port.hop ? Math.ceil(count / port.hop) : count * (port.size || countNumbers(port));
}

export class Stream {
  /** @type {(() => void) | undefined} */
  #releaseWeights;

  /** @param {Heap} heap @param {any[]} given as for `reset` */
  constructor(heap, given) {
    this.heap = heap;
    this.inlets = model.ports.filter((port, i) => port.isSequence && (i < model.inputCount || i === model.previous));
    this.outlets = outputs.filter((port) => port.isSequence);
    this.answered = outputs.filter((port) => !port.isSequence || port.hop);
    // What the calls copy through, which grows to the largest and then allocates no more.
    this.staging = this.capacity = 0;
    this.state = heap.allocate(heap.call("state_size"));
    try {
      this.reset(...given);
    } catch (error) {
      this.free();
      throw error;
    }
  }

  get latency() {
    return model.latency;
  }

  get memory() {
    return model.memory < 0 ? Infinity : model.memory;
  }

  get liveState() {
    if (!this.state) throw new Error("the stream has been freed");
    return this.state;
  }

  /** @param {any[]} given any weights, and then the inputs that are no sequences */
  reset(...given) {
    const { heap, liveState } = this;
    const weights = Weights.takeFirst(heap, given);
    heap.borrow((take) => {
      const ports = inputs.filter((port) => !port.isSequence);
      const passed = ports.map((port, i) => {
        if (port.size && !Number.isInteger(given[i])) throw new TypeError(`${port.name} needs a token's number`);
        return port.size ? given[i] : heap.passArray(take, port, given[i]);
      });
      heap.call("reset", liveState, ...(weights ? [weights.address] : []), ...passed);
    });
    this.#releaseWeights?.();
    this.#releaseWeights = weights?.hold();
  }

  /** @param {any[]} given for each inlet, one position's numbers or nothing */
  settle(...given) {
    const { heap, liveState } = this;
    if (!heap.has("settle")) throw new TypeError("this model's stream has no settle");
    return heap.borrow((take) => {
      const passed = this.inlets.map((port, i) =>
        given[i] === undefined || given[i] === null ? 0 : heap.passArray(take, { ...port, isSequence: false }, given[i]),
      );
      return heap.call("settle_at", liveState, ...passed);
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
    this.#releaseWeights?.();
    this.#releaseWeights = undefined;
  }
}
