// The values of an example's ports, as text, tables and figures.
"use strict";

const exactDigits = 7; // as many as the report holds

/**
 * @param {Example} example
 * @param {number} port an output
 * @returns {Partial<Answer> & {data?: Field}}
 */
function answerOf(example, port) {
  /** @type {Partial<Answer>} */
  const { losses, prediction, frames } = ofOutput(example, port);
  return { losses, frames, ...(example.has_output ? { data: example.ports[port], prediction } : { prediction: example.ports[port] }) };
}

/** @param {number} port */
const predictionName = (port) => (outputPorts.length > 1 ? `predicted ${report.ports[port].name}` : "prediction");

// Tokens

const endToken = "</s>";
/** @param {number} port */
const isNested = (port) => report.ports[port].within !== undefined;

/**
 * @typedef {object} Marks
 * @property {(number | null)[] | null} [losses] to shade the tokens by
 * @property {number} [fullLoss] has the deepest shade, unless one is higher
 * @property {string[]} [right] what they should be, position by position
 */

/**
 * @param {string[]} tokens
 * @param {Marks} marks
 */
function markTokens(tokens, { losses, fullLoss = 1e-9, right }) {
  const top = Math.max(...(losses ?? []).slice(0, tokens.length).map((loss) => loss ?? 0), fullLoss);
  return tokens.map((token, at) => {
    const piece = html("span", { className: right && right[at] !== token ? "wrong" : "" }, shorten(token, 40));
    if (losses) Object.assign(piece, { title: `loss ${spell(losses[at])}` }).style.background = `rgb(230 120 0 / ${(0.55 * (losses[at] ?? top)) / top})`;
    return piece;
  });
}

/**
 * @param {number} port
 * @param {Field} field
 * @param {Marks} marks
 */
function tokenText(port, { length, tokens = [] }, marks = {}, most = Infinity) {
  const pieces = markTokens(tokens.slice(0, most).map((token) => (isNested(port) && token === endToken ? " " : token)), marks);
  return html("bdi", {}, ...pieces.flatMap((piece, at) => (isSpaced(port) && at ? [" ", piece] : [piece])), pieces.length < length ? " …" : "");
}

/**
 * Generated text cannot be compared position by position, since one token too many shifts the rest.
 * @type {(example: Example, port: number) => Marks}
 */
const mistakesOf = (example, port) => (report.ports[port].generated ? {} : { right: answerOf(example, port).data?.tokens });

// Numbers

/**
 * A column of the data, or else a component of a series, or a whole vector.
 * @typedef {object} Column
 * @property {string} name
 * @property {(number | null)[]} [past] the same column as an input of a forecast
 * @property {(number | null)[]} [data]
 * @property {(number | null)[]} [prediction]
 * @property {(number | null)[][]} [levels] around the prediction, or in an outline around the data
 */

/**
 * @param {number} port
 * @param {number} count of its parts
 * @param {number} index
 */
function columnName(port, count, index) {
  const { name, columns } = report.ports[port];
  return visible(columns.length === count ? columns[index] : count === 1 ? name : `${name}[${index}]`);
}

/** @type {(port: number, field: Field) => Column[]} */
const columnsOf = (port, { curves = [], curve_count = 1, levels }) =>
  curves.map((data, index) => ({ name: columnName(port, curve_count, index), data, levels: levels?.map((level) => level[index]) }));

/** @type {(port: number) => boolean} */
const holdsPast = (port) => !isOutput(port) && !isNested(port) && report.ports[port].axis !== null && !report.ports[port].holds_horizon;

/**
 * @param {Example} example
 * @param {number} port
 * @returns {Column[]}
 */
function outputColumns(example, port) {
  const { data, prediction } = answerOf(example, port);
  const inputs = example.ports.flatMap((field, input) => (report.horizon && holdsPast(input) ? columnsOf(input, field) : []));
  return columnsOf(port, prediction ?? example.ports[port]).map(({ name, levels }, index) => ({
    name,
    past: inputs.find((input) => input.name === name)?.data,
    data: data?.curves?.[index],
    prediction: prediction?.curves?.[index],
    levels,
  }));
}

/** @type {(column: Column) => number} */
const stepsOf = ({ data, prediction }) => (data ?? prediction ?? []).length;

/**
 * Numbers that are better read than drawn: a single step, or a short vector. Each gets a column of its own.
 * @param {number} port
 * @param {Column[]} columns
 * @returns {Column[] | null}
 */
function singleNumbers(port, columns) {
  const isForecast = isOutput(port) && report.horizon > 0;
  if (report.ports[port].axis !== null && !isForecast) return null;
  const count = stepsOf(columns[0]);
  if (count === 1) return columns;
  if (isForecast || columns.length > 1 || count > 16) return null;
  const [{ data, prediction, levels }] = columns;
  return Array.from({ length: count }, (_, at) => {
    const pick = (/** @type {(number | null)[]} */ curve) => curve.slice(at, at + 1);
    return { name: columnName(port, count, at), data: data && pick(data), prediction: prediction && pick(prediction), levels: levels?.map(pick) };
  });
}

/**
 * @param {Column[]} numbers
 * @param {"data" | "prediction"} which
 */
function numberText(numbers, which) {
  const texts = numbers.map((number) => `${numbers.length > 1 ? `${number.name}\u00a0` : ""}${spell(number[which]?.[0] ?? null, exactDigits)}`);
  return shorten(texts.join(", "), 400);
}

/** @type {(port: number) => string[]} */
const levelNames = (port) => report.ports[port].levels?.map((level) => `${spell(100 * level, 6)}%`) ?? ["least", "most"];

/**
 * @param {number} port
 * @param {Column[]} numbers
 */
function numberTable(port, numbers) {
  const rows = numbers.map(({ name, data: [wanted = null] = [], prediction: [found = null] = [], levels = [] }) => [
    name, spell(wanted, exactDigits), spell(found, exactDigits), spell(wanted === null || found === null ? null : found - wanted),
    ...levels.map(([level]) => spell(level, exactDigits)),
  ]);
  const headings = numbers[0].levels ? levelNames(port).map((name) => `#${name}`) : [];
  return scroller(table(["", "#Data", "#Prediction", "#Error", ...headings], rows));
}

/**
 * A forecast's positions go on from those of its past.
 * @param {Example} example
 * @param {number} port
 * @param {Column} column
 * @param {LineOptions} options
 */
function columnFigure(example, port, { name, past, data, prediction, levels }, options) {
  const isForecast = (isOutput(port) || report.ports[port].holds_horizon) && report.horizon > 0;
  const start = example.start ?? 0;
  const pastLength = example.ports.find((_, other) => holdsPast(other))?.length ?? (example.times?.length ?? report.horizon) - report.horizon;
  const now = start + (isForecast ? pastLength : 0);
  /** @type {Line[]} */
  const lines = [];
  if (past) lines.push({ name: "past", points: pointsOf(past, start), look: -1 });
  const { step = 1 } = example.ports[port];
  const bounds = levels?.map((values, level) => ({ name: levelNames(port)[level], values }));
  if (data && isOutput(port)) lines.push({ name: "data", points: pointsOf(data, now), look: 0 });
  else if (data) lines.push({ name: step > 1 ? "mean" : "", points: pointsOf(data, now, step), look: -1, bounds });
  if (prediction) lines.push({ name: "prediction", points: pointsOf(prediction, now), look: 1, bounds });
  const hasPositions = isForecast || report.ports[port].axis !== null;
  const { times } = example;
  const timeAt = times && hasPositions ? (/** @type {number} */ at) => times[at - start] || `+${at - now + 1}` : undefined;
  const across = timeAt ? visible(report.time_name ?? "") : hasPositions ? "position" : "entry";
  const mark = past && { at: now - 0.5, name: "" };
  return lineFigure(`${name}-${nameOf(example)}`, name, lines, across, { title: "" }, { digits: exactDigits, mark, timeAt, ...options });
}
