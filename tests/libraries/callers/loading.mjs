// Loads a.safetensors and b.safetensors into ./tone.mjs. It prints the outputs for the example in in.jsonl, by a
// stream and then whole, and asserts the rest.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const { default: load } = await import(pathToFileURL("tone.mjs"));
const model = await load();
const [fileA, fileB] = ["a", "b"].map((name) => readFileSync(`${name}.safetensors`));
const { dry, knob, gain } = JSON.parse(readFileSync("in.jsonl", "utf8"));
const run = (stream, ...range) => [...stream.process(dry.slice(...range), knob.slice(...range))];

// A file may lie at any address, and its numbers serve as well as it does.
const a = model.load(Uint8Array.from([0, ...fileA]).subarray(1));
const b = model.load([...model.readWeights(fileB)]);
const [wantedA, wantedB] = [a, b].map((weights) => run(model.stream(weights, gain)));
for (const [weights, wanted] of [[a, wantedA], [b, wantedB]])
  console.log(...wanted, ...model.predict(weights, dry, knob, gain).numbers);
assert.deepEqual(model.tensors.slice(-4).map(({ path }) => path), ["mean.dry", "deviation.dry", "mean.wet", "deviation.wet"]);

// A stream keeps freed weights, while others are loaded and the memory grows.
{
  const weights = model.load(Uint8Array.from(fileA).buffer);
  const stream = model.stream(weights, gain);
  const start = run(stream, 0, 2);
  weights.free();
  weights.free();
  const others = Array.from({ length: 500 }, () => model.load(fileB));
  assert.throws(() => stream.reset(weights, gain), /the weights have been freed/);
  assert.throws(() => stream.reset(b, "loud"), /gain needs a flat array/);
  assert.throws(() => model.predict(weights, dry, knob, gain), /the weights have been freed/);
  assert.deepEqual([...start, ...run(stream, 2)], wantedA);
  stream.reset(b, gain);
  assert.deepEqual(run(stream), wantedB);
  for (const each of [stream, ...others]) each.free();
}

// Memory comes back in whichever order they are freed, so later weights lie where earlier ones did.
const addresses = new Set();
for (let i = 0; i < 100; i++) {
  const weights = model.load(fileA);
  const stream = model.stream(weights, gain);
  addresses.add(weights.address);
  if (i % 3 === 2) stream.reset(b, gain);
  for (const each of i % 3 ? [weights, stream] : [stream, weights]) each.free();
}
assert(addresses.size < 10);

for (const wrong of [undefined, gain, (await load()).load(fileA)])
  assert.throws(() => model.stream(wrong, gain), /the first argument must be weights from this model's load/);

// Settling is the same as feeding that many positions.
for (const held of [[], [null, [0.75]]]) {
  const [settled, fed] = [model.stream(a, gain), model.stream(a, gain)];
  const count = settled.settle(...held);
  fed.process(new Float32Array(count), new Float32Array(count).fill(held[1]?.[0] ?? 0));
  const found = run(settled);
  assert.deepEqual(found, run(fed));
  assert.notDeepEqual(found, wantedA);
}
const stream = model.stream(a, gain);
assert.throws(() => stream.settle([0, 0]), /dry needs a flat array of numbers, 1 in all/);
assert.deepEqual([stream.latency, stream.memory], [0, Infinity]);

function rewritten(change) {
  const length = fileA.readUint32LE(0);
  const header = JSON.parse(fileA.subarray(8, 8 + length));
  change(header, header.__metadata__);
  const text = Buffer.from(JSON.stringify(header));
  const start = Buffer.alloc(8);
  start.writeUint32LE(text.length);
  return Buffer.concat([start, text, fileA.subarray(8 + length)]);
}

function withNumber(path, number) {
  const numbers = model.readWeights(fileA);
  numbers[model.tensors.find((tensor) => tensor.path === path).offset] = number;
  return numbers;
}

for (const source of [
  "a.safetensors",
  [1, 2],
  withNumber("σ.W", NaN),
  withNumber("deviation.wet", 0),
  readFileSync("in.jsonl"),
  fileA.subarray(0, 20),
  rewritten((header) => (header["σ.b"].data_offsets = [1e6, 1e6 + 4])),
  rewritten((header) => header["σ.b"].data_offsets[1]++),
  rewritten((header) => delete header["σ.W"]),
  rewritten((header) => header["σ.W"].shape.reverse()),
  rewritten((header) => (header["σ.W"].dtype = "F16")),
  rewritten((header) => (header.extra = header["σ.b"])),
  rewritten((_, facts) => delete facts["mean.dry"]),
  rewritten((_, facts) => (facts["deviation.dry"] = "[-1]")),
  rewritten((_, facts) => (facts["mean.knob"] = "[1]")),
  rewritten((_, facts) => (facts["from.dry"] = '["left"]')),
  rewritten((_, facts) => (facts.format = "seq/2")),
  rewritten((_, facts) => (facts.format = "seq-checkpoint/1")),
])
  assert.throws(() => model.load(source), (error) => (console.error(error.message), true));
