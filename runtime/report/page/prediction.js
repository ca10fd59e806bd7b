// The sections that set the model's outputs beside the data's: for the chosen example, and for the worst.
"use strict";

/** @type {(name: string, content: Node | string) => Node[]} */
const entry = (name, content) => [html("dt", {}, name), html("dd", {}, content)];
/** @type {(name: string, ...content: Node[]) => Node[]} */
const wideEntry = (name, ...content) => [html("dt", { className: "wide" }, name), html("dd", { className: "wide" }, ...content)];

/**
 * The outputs that are tags along this port.
 * @param {number} port
 */
const tagsAlong = (port) => outputPorts.filter((output) => report.examples[0].ports[output].tokens && !report.ports[output].generated && report.ports[output].axis === port);

/**
 * The input that an output's tags lie along, if it has tags.
 * @param {number} output
 */
const taggedInput = (output) => inputPorts.find((port) => tagsAlong(port).includes(output));

/**
 * Each position's token above its tags, so that they stay together where a line wraps.
 * @param {Example} example
 * @param {number} port
 */
function taggedText(example, port, most = Infinity) {
  const { length, tokens = [] } = example.ports[tagsAlong(port)[0]];
  const tags = tokens.slice(0, most);
  const words = example.ports[port].tokens?.slice(0, most) ?? tags.map((_, at) => spell((example.start ?? 0) + at, 9));
  const names = [report.ports[port].name];
  const rows = [markTokens(words.map((word) => (word === " " ? "␣" : word)), {})];
  for (const output of tagsAlong(port)) {
    const { data, prediction, losses } = answerOf(example, output);
    names.push(...(data ? [report.ports[output].name] : []), ...(prediction ? [predictionName(output)] : []));
    if (data) rows.push(markTokens(data.tokens?.slice(0, most) ?? [], { losses, fullLoss: 1 }));
    if (prediction) rows.push(markTokens(prediction.tokens?.slice(0, most) ?? [], mistakesOf(example, output)));
  }
  const columns = [names.map((name) => html("span", {}, name)), ...tags.map((_, at) => rows.map((row) => row[at]))];
  return html("div", { className: "tagged" }, ...columns.map((pieces) => html("span", {}, ...pieces)), tags.length < length ? "…" : "");
}

/**
 * @param {Example} example
 * @param {number} port
 * @param {Column[]} columns
 * @param {Zoom} zoom
 */
function columnFigures(example, port, columns, zoom) {
  const { length, curves = [], curve_count = 1, step = 1 } = example.ports[port];
  const limits = [
    columns.length < curve_count && (isOutput(port) || curves.length < curve_count) ? `${spell(isOutput(port) ? columns.length : curves.length)} of ${spell(curve_count)} columns` : "",
    curves[0]?.length * step < length ? `${spell(curves[0].length)} of ${spell(length)} positions` : "",
  ].filter(Boolean);
  const size = columns.length > 1 ? { width: 500, height: 110 } : { width: 900, height: 160 };
  /** @param {Column[]} page */
  const draw = (page) => gallery(...page.map((column) => columnFigure(example, port, column, { ...size, zoom })));
  const notes = limits.length ? [note(`Only the first ${limits.join(" and ")} are shown.`)] : [];
  if (step > 1) notes.push(note(`Each point stands for ${spell(step)} positions, and the band goes from their least to their most.`));
  if (isOutput(port) && columns[0].levels?.[1]) notes.push(note(`The bands lie between the levels ${levelNames(port).join(", ")}, from the outside inwards. The prediction is the middle one.`));
  return [...notes, paged(`port ${port}`, columns, 8, ({ name }) => name, draw)];
}

/**
 * Which token each frame of `ctc` prefers, and how likely each token of the text is there.
 * @param {Example} example
 * @param {number} output
 * @param {Preferences} frames
 */
function preferenceFigures(example, output, { port, hop, length, preferred, chances, rows, grid }) {
  const { name } = report.ports[output];
  const shown = preferred.slice(0, 1024).map((token) => (token === " " ? "␣" : (token ?? "·")));
  const sentences = [
    "A dot is the blank. The text is what remains once repeats are merged and blanks are dropped.",
    shown.length < length && `Of ${spell(length)} frames, the map has the first ${spell(grid.columns)}, and the tokens are of the first ${spell(shown.length)}.`,
  ];
  const style = { isSpaced: isSpaced(output), legend: "probability" };
  return [
    note(sentences.filter(Boolean).join(" ")),
    figure(`preferred-${name}-${nameOf(example)}`, () => colouredText(`${name}: what each frame prefers`, shown, chances.map((chance) => chance ?? NaN), grid, style)),
    heatMap(`alignment-${name}-${nameOf(example)}`, grid, {
      title: `${name}: alignment`, legend: "probability", keepsPeaks: true,
      rows: { title: name, labels: rows.map((token) => token ?? "(blank)") }, columns: sideOf(example, port, { hop }),
    }),
  ];
}

/**
 * @param {Example} example
 * @param {number} port
 * @param {Zoom} zoom
 * @returns {Node[]}
 */
function outputEntries(example, port, zoom) {
  const { name } = report.ports[port];
  const tagged = taggedInput(port);
  if (tagged !== undefined) return tagsAlong(tagged)[0] === port ? [html("dd", { className: "wide" }, taggedText(example, tagged))] : [];
  if (example.ports[port].tokens) {
    const { data, prediction, losses, frames } = answerOf(example, port);
    return [
      ...(data ? entry(name, tokenText(port, data, { losses, fullLoss: 1 })) : []),
      ...(prediction ? entry(predictionName(port), tokenText(port, prediction, mistakesOf(example, port))) : []),
      ...(frames ? [html("dd", { className: "wide preferences" }, ...preferenceFigures(example, port, frames))] : []),
    ];
  }
  const wanted = outputColumns(example, port);
  const numbers = singleNumbers(port, wanted);
  const drawn = numbers ? wanted.filter(({ past }) => past) : wanted;
  return wideEntry(name, ...(numbers ? [numberTable(port, numbers)] : []), ...(drawn.length ? columnFigures(example, port, drawn, zoom) : []));
}

/** @param {Example} example */
function showPrediction(example) {
  const wanted = outputPorts.flatMap((port) => outputColumns(example, port));
  const zooms = report.ports.map(() => new Zoom());
  const zoomOf = (/** @type {number} */ port) => zooms[report.horizon ? 0 : (report.ports[port].axis ?? port)];

  const inputs = inputPorts.flatMap((port) => {
    const [{ name }, field] = [report.ports[port], example.ports[port]];
    if (field.tokens) return tagsAlong(port).length ? [] : entry(name, tokenText(port, field));
    const columns = columnsOf(port, field).filter((column) => !wanted.some(({ past }) => past === column.data));
    if (!columns.length) return [];
    const numbers = singleNumbers(port, columns);
    return numbers ? entry(name, numberText(numbers, "data")) : wideEntry(name, ...columnFigures(example, port, columns, zoomOf(port)));
  });
  const outputs = outputPorts.flatMap((port) => outputEntries(example, port, zoomOf(port)));
  const answers = outputPorts.map((port) => answerOf(example, port));

  const terms = termsIn(example).map((term) => `${term} ${spell(example[`loss.${term}`])}`);
  const origin = example.file ?? example.group;
  const loss = example.has_output ? `has a mean loss of ${example.loss === null ? "no finite size" : spell(example.loss)}` : "has no output in the data";
  const list = html("dl", { className: "ports" }, ...(report.horizon ? [...outputs, ...inputs] : [...inputs, ...outputs]));
  const isShaded = answers.some(({ data, losses }) => data?.tokens && losses);
  const isAlone = Boolean(example.start) && (isShaded || (answers.some(({ prediction }) => prediction) && !report.carries_predictions));
  const sentences = [
    `Example ${nameOf(example)}${origin ? `, of ${visible(origin)},` : ""} ${loss}${terms.length ? ` (${terms.join(", ")})` : ""}.`,
    isShaded && "A token is shaded by its own loss.",
    list.querySelector(".wrong") && "Mistakes are underlined.",
    isAlone && "What is shown is of the passage on its own, from a fresh state.",
    list.querySelector(".zoom") && "Drag across a figure to zoom in.",
  ];
  fill("prediction", note(sentences.filter(Boolean).join(" ")), list);
}

/** @typedef {[heading: string, content: Node | string]} Cell */

const mostWorstTokens = 200;

/** @type {(example: Example, port: number) => boolean} */
const isDrawn = (example, port) => !example.ports[port].tokens && !singleNumbers(port, outputColumns(example, port));

/** @type {(example: Example, port: number) => Cell} */
function portCell(example, port) {
  const [{ name, kind }, field] = [report.ports[port], example.ports[port]];
  if (field.tokens) return [name, tokenText(port, field, isOutput(port) ? { losses: answerOf(example, port).losses } : {}, mostWorstTokens)];
  const own = singleNumbers(port, columnsOf(port, field));
  return [name, own ? numberText(own, "data") : kind === "series" ? counted(field.length, "position") : "…"];
}

/**
 * @param {Example} example
 * @param {number} port
 * @param {number[]} shown which of its columns are drawn
 * @returns {Cell[]}
 */
function outputCells(example, port, shown) {
  const tagged = taggedInput(port);
  if (tagged !== undefined) {
    const tags = tagsAlong(tagged);
    return tags[0] === port ? [[tags.map((output) => report.ports[output].name).join(", "), taggedText(example, tagged, mostWorstTokens)]] : [];
  }
  const wanted = outputColumns(example, port);
  if (isDrawn(example, port)) {
    const options = { width: shown.length * outputPorts.length > 1 ? 270 : 640, height: 90, zoom: new Zoom() };
    const figures = shown.flatMap((index) => (wanted[index] ? [columnFigure(example, port, wanted[index], options)] : []));
    return [[report.ports[port].name, gallery(...figures)]];
  }
  const { prediction } = answerOf(example, port);
  if (!prediction) return [portCell(example, port)];
  const found = prediction.tokens ? tokenText(port, prediction, mistakesOf(example, port), mostWorstTokens) : numberText(singleNumbers(port, wanted) ?? [], "prediction");
  return [portCell(example, port), [outputPorts.length > 1 ? predictionName(port) : "Prediction", found]];
}

/**
 * A row of the worst examples, but for its number and loss.
 * @param {Example} example
 * @param {number[]} shown which of each output's columns are drawn
 * @returns {Cell[]}
 */
function worstCells(example, shown) {
  const hasFigures = outputPorts.some((port) => isDrawn(example, port));
  const inputs = inputPorts.filter((port) => (example.ports[port].tokens ? !tagsAlong(port).length && !isNested(port) : !hasFigures || report.ports[port].kind !== "series"));
  return [
    ...(example.file ? [/** @type {Cell} */ (["File", html("bdi", {}, visible(example.file))])] : []),
    ...inputs.map((port) => portCell(example, port)),
    ...outputPorts.flatMap((port) => outputCells(example, port, shown)),
  ];
}

function showWorst() {
  if (!report.worst.length) return fill("worst", note("The data has no outputs to compare with."));
  /** @param {number[]} shown */
  const draw = (shown) => {
    const cells = report.worst.map((index) => worstCells(report.examples[index], shown));
    const rows = report.worst.map((index, rank) => {
      const example = report.examples[index];
      const link = Object.assign(button(nameOf(example), () => goTo("prediction", { example: index })), { id: `worst-${rank}` });
      return [link, example.loss === null ? "not finite" : spell(example.loss), ...cells[rank].map(([, cell]) => cell)];
    });
    const whole = table(["Example", "#Loss", ...cells[0].map(([heading]) => heading)], rows);
    return outputPorts.length > 1 ? html("div", { className: "several" }, whole) : whole;
  };
  const first = report.examples[report.worst[0]];
  const drawn = outputPorts.filter((port) => isDrawn(first, port)).map((port) => columnsOf(port, first.ports[port]));
  const columns = drawn.reduce((most, each) => (each.length > most.length ? each : most), []);
  const shading = outputPorts.some((port) => first.ports[port].tokens) ? " A token is shaded by its own loss, where it has one." : "";
  const about = `Those with the highest mean loss.${shading} Click a number to look inside that example.`;
  fill("worst", note(about), paged("worst", [...columns.keys()], 3, (index) => columns[index].name, draw));
}
