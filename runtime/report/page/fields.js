// The values of an example's ports, as text, tables and figures.
"use strict";

const exactDigits = 7; // as many as the report holds

/** @type {(example: Example) => {data?: Field, prediction?: Field}} */
const outputsOf = ({ has_output, ports, prediction }) => (has_output ? { data: ports[outputPort], prediction } : { prediction: ports[outputPort] });

// Tokens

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
  const pieces = markTokens(tokens.slice(0, most), marks);
  return html("bdi", {}, ...pieces.flatMap((piece, at) => (isSpaced(port) && at ? [" ", piece] : [piece])), pieces.length < length ? " …" : "");
}

/**
 * Generated text cannot be compared position by position, since one token too many shifts the rest.
 * @type {(example: Example) => Marks}
 */
const mistakesOf = (example) => (report.ports[outputPort].generated ? {} : { right: outputsOf(example).data?.tokens });

// Numbers

/**
 * A column of the data, or else a component of a series, or a whole vector.
 * @typedef {object} Column
 * @property {string} name
 * @property {(number | null)[]} [past] the same column as an input of a forecast
 * @property {(number | null)[]} [data]
 * @property {(number | null)[]} [prediction]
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
const columnsOf = (port, { curves = [], curve_count = 1 }) => curves.map((data, index) => ({ name: columnName(port, curve_count, index), data }));

/** @type {(port: number) => boolean} */
const holdsPast = (port) => port < outputPort && report.ports[port].axis !== null && !report.ports[port].holds_horizon;

/** @param {Example} example */
function outputColumns(example) {
  const { data, prediction } = outputsOf(example);
  const inputs = example.ports.flatMap((field, port) => (report.horizon && holdsPast(port) ? columnsOf(port, field) : []));
  return columnsOf(outputPort, example.ports[outputPort]).map(({ name }, index) => ({
    name,
    past: inputs.find((input) => input.name === name)?.data,
    data: data?.curves?.[index],
    prediction: prediction?.curves?.[index],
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
  const isForecast = port === outputPort && report.horizon > 0;
  if (report.ports[port].axis !== null && !isForecast) return null;
  const count = stepsOf(columns[0]);
  if (count === 1) return columns;
  if (isForecast || columns.length > 1 || count > 16) return null;
  const [{ data, prediction }] = columns;
  return Array.from({ length: count }, (_, at) => ({ name: columnName(port, count, at), data: data?.slice(at, at + 1), prediction: prediction?.slice(at, at + 1) }));
}

/**
 * @param {Column[]} numbers
 * @param {"data" | "prediction"} which
 */
function numberText(numbers, which) {
  const texts = numbers.map((number) => `${numbers.length > 1 ? `${number.name}\u00a0` : ""}${spell(number[which]?.[0] ?? null, exactDigits)}`);
  return shorten(texts.join(", "), 400);
}

/** @param {Column[]} numbers */
function numberTable(numbers) {
  const rows = numbers.map(({ name, data: [wanted = null] = [], prediction: [found = null] = [] }) => [
    name, spell(wanted, exactDigits), spell(found, exactDigits), spell(wanted === null || found === null ? null : found - wanted),
  ]);
  return scroller(table(["", "#Data", "#Prediction", "#Error"], rows));
}

/**
 * A forecast's positions go on from those of its past.
 * @param {Example} example
 * @param {number} port
 * @param {Column} column
 * @param {LineOptions} options
 */
function columnFigure(example, port, { name, past, data, prediction }, options) {
  const isForecast = (port === outputPort || report.ports[port].holds_horizon) && report.horizon > 0;
  const start = example.start ?? 0;
  const pastLength = example.ports.find((_, other) => holdsPast(other))?.length ?? (example.times?.length ?? report.horizon) - report.horizon;
  const now = start + (isForecast ? pastLength : 0);
  /** @type {Line[]} */
  const lines = [];
  if (past) lines.push({ name: "past", points: pointsOf(past, start), look: -1 });
  if (data) lines.push({ name: port === outputPort ? "data" : "", points: pointsOf(data, now), look: port === outputPort ? 0 : -1 });
  if (prediction) lines.push({ name: "prediction", points: pointsOf(prediction, now), look: 1 });
  const hasPositions = isForecast || report.ports[port].axis !== null;
  const { times } = example;
  const timeAt = times && hasPositions ? (/** @type {number} */ at) => times[at - start] || `+${at - now + 1}` : undefined;
  const across = timeAt ? visible(report.time_name ?? "") : hasPositions ? "position" : "entry";
  const mark = past && { at: now - 0.5, name: "" };
  return lineFigure(`${name}-${nameOf(example)}`, name, lines, across, { title: "" }, { digits: exactDigits, mark, timeAt, ...options });
}
