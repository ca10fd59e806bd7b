// Answers a file of JSON Lines as one batch with ./m.mjs, and prints for each what `predict --json --scores` has.
//
// usage: node list.mjs DATA LEAD OPTIONS
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [data, lead, options] = process.argv.slice(2);
const model = await (await import(pathToFileURL("m.mjs"))).default();
const rows = readFileSync(data, "utf8").trim().split("\n").map((line) => JSON.parse(line));
const given = model.ports.filter((port) => port.name in rows[0]);
const columns = given.map(({ name, size }) => rows.map((row) => (size ? row[name] : row[name].flat())));

function listLeaves(answer) {
  const results = answer[lead] ? Object.values(answer) : [answer];
  const { score, logProbability, isCutOff } = answer[lead] ?? answer;
  return [
    results.map(({ text, numbers }) => text ?? [...numbers]),
    [score, logProbability, isCutOff],
    results.map(({ probabilities = [] }) => [...probabilities]),
  ];
}

for (const answer of model.predictBatch(...columns, JSON.parse(options)))
  console.log(JSON.stringify([answer].flat().map(listLeaves)));
