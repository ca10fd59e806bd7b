// What seqc knows of the model, and the shapes of its ports' values.

/**
 * @typedef {{name: string, symbol: string, kind: string, isSequence: boolean, width: number, size: number,
 *   isStandardised: boolean, sampleRate: number, within?: string, hop?: number, levels?: number[]}} Port
 * @typedef {{path: string, shape: number[], offset: number, count: number}} Tensor
 * @typedef {{prefix: string, file: string, inputCount: number, previous: number, latency: number, memory: number,
 *   ports: Port[], tensors: Tensor[], facts: Record<string, string>, equationsHash: number}} Description
 */

export const model = /** @type {Description} */ (/* the model */ {});
export const inputs = model.ports.slice(0, model.inputCount).filter((port) => !port.within);
export const outputs = model.ports.slice(model.inputCount);

/** @param {Port} port @param {any} values */
export function countPositions(port, values) {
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
export function byOutput(ports, values) {
  if (outputs.length === 1 || !ports.length) return values[0];
  return Object.fromEntries(ports.map((port, i) => [port.name, values[i]]));
}

/** @param {Port} port */
export const countNumbers = (port) => port.width * (port.levels?.length ?? 1);
