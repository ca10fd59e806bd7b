// The sections that set the model's output beside the data's: for the chosen example, and for the worst.
"use strict";

/** @type {(name: string, content: Node | string) => Node[]} */
const entry = (name, content) => [html("dt", {}, name), html("dd", {}, content)];
/** @type {(name: string, ...content: Node[]) => Node[]} */
const wideEntry = (name, ...content) => [html("dt", { className: "wide" }, name), html("dd", { className: "wide" }, ...content)];

/** The input that the output's tags lie along, if it has tags. */
const taggedPort = report.examples[0].ports[outputPort].tokens && !report.ports[outputPort].generated ? report.ports[outputPort].axis : null;

/**
 * Each position's token above its tags, so that they stay together where a line wraps.
 * @param {Example} example
 * @param {number} port
 */
function taggedText(example, port, most = Infinity) {
  const { data, prediction } = outputsOf(example);
  const { length, tokens = [] } = example.ports[outputPort];
  const tags = tokens.slice(0, most);
  const words = example.ports[port].tokens?.slice(0, most) ?? tags.map((_, at) => spell((example.start ?? 0) + at, 9));
  const names = [report.ports[port].name, ...(data ? [report.ports[outputPort].name] : []), ...(prediction ? ["prediction"] : [])];
  const rows = [markTokens(words.map((word) => (word === " " ? "␣" : word)), {})];
  if (data) rows.push(markTokens(tags, { losses: example.losses, fullLoss: 1 }));
  if (prediction) rows.push(markTokens(prediction.tokens?.slice(0, most) ?? [], mistakesOf(example)));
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
  const { length, curves = [], curve_count = 1 } = example.ports[port];
  const limits = [
    curves.length < curve_count ? `${spell(curves.length)} of ${spell(curve_count)} columns` : "",
    curves[0]?.length < length ? `${spell(curves[0].length)} of ${spell(length)} positions` : "",
  ].filter(Boolean);
  const size = columns.length > 1 ? { width: 500, height: 110 } : { width: 900, height: 160 };
  /** @param {Column[]} page */
  const draw = (page) => gallery(...page.map((column) => columnFigure(example, port, column, { ...size, zoom })));
  const notes = limits.length ? [note(`Only the first ${limits.join(" and ")} are shown.`)] : [];
  return [...notes, paged(`port ${port}`, columns, 8, ({ name }) => name, draw)];
}

/** @param {Example} example */
function showPrediction(example) {
  const { data, prediction } = outputsOf(example);
  const output = report.ports[outputPort];
  const wanted = example.ports[outputPort].tokens ? [] : outputColumns(example);
  const zooms = report.ports.map(() => new Zoom());
  const zoomOf = (/** @type {number} */ port) => zooms[report.horizon ? 0 : (report.ports[port].axis ?? port)];

  const inputs = example.ports.slice(0, -1).flatMap((field, port) => {
    const { name } = report.ports[port];
    if (field.tokens) return port === taggedPort ? [] : entry(name, tokenText(port, field));
    const columns = columnsOf(port, field).filter((column) => !wanted.some(({ past }) => past === column.data));
    if (!columns.length) return [];
    const numbers = singleNumbers(port, columns);
    return numbers ? entry(name, numberText(numbers, "data")) : wideEntry(name, ...columnFigures(example, port, columns, zoomOf(port)));
  });

  /** @type {Node[]} */
  const outputs = [];
  if (taggedPort !== null) {
    outputs.push(html("dd", { className: "wide" }, taggedText(example, taggedPort)));
  } else if (!wanted.length) {
    if (data) outputs.push(...entry(output.name, tokenText(outputPort, data, { losses: example.losses, fullLoss: 1 })));
    if (prediction) outputs.push(...entry("prediction", tokenText(outputPort, prediction, mistakesOf(example))));
  } else {
    const numbers = singleNumbers(outputPort, wanted);
    const drawn = numbers ? wanted.filter(({ past }) => past) : wanted;
    const figures = drawn.length ? columnFigures(example, outputPort, drawn, zoomOf(outputPort)) : [];
    outputs.push(...wideEntry(output.name, ...(numbers ? [numberTable(numbers)] : []), ...figures));
  }

  const loss = example.has_output ? `has a mean loss of ${example.loss === null ? "no finite size" : spell(example.loss)}` : "has no output in the data";
  const list = html("dl", { className: "ports" }, ...(report.horizon ? [...outputs, ...inputs] : [...inputs, ...outputs]));
  const isShaded = Boolean(data?.tokens && example.losses);
  const isAlone = Boolean(example.start) && (isShaded || (Boolean(prediction) && !report.carries_predictions));
  const sentences = [
    `Example ${nameOf(example)}${example.group ? `, of ${visible(example.group)},` : ""} ${loss}.`,
    isShaded && "A token is shaded by its own loss.",
    list.querySelector(".wrong") && "Mistakes are underlined.",
    isAlone && "What is shown is of the passage on its own, from a fresh state.",
    list.querySelector(".zoom") && "Drag across a figure to zoom in.",
  ];
  fill("prediction", note(sentences.filter(Boolean).join(" ")), list);
}

/**
 * A row of the worst examples, but for its number and loss, as pairs of a heading and a cell.
 * @param {Example} example
 * @param {number[]} shown which of the output's columns are drawn
 * @returns {[string, Node | string][]}
 */
function worstCells(example, shown) {
  const mostTokens = 200;
  const wanted = example.ports[outputPort].tokens ? [] : outputColumns(example);
  const numbers = wanted.length ? singleNumbers(outputPort, wanted) : null;
  const isDrawn = wanted.length > 0 && !numbers;
  /** @type {[string, Node | string][]} */
  const cells = example.ports.flatMap((field, port) => {
    const { name, kind } = report.ports[port];
    if (field.tokens && taggedPort !== null && (port === taggedPort || port === outputPort)) return [];
    if (field.tokens) return [[name, tokenText(port, field, port === outputPort ? { losses: example.losses } : {}, mostTokens)]];
    if (isDrawn && (port === outputPort || kind === "series")) return [];
    const own = singleNumbers(port, columnsOf(port, field));
    return /** @type {[string, Node | string][]} */ ([[name, own ? numberText(own, "data") : kind === "series" ? counted(field.length, "position") : "…"]]);
  });
  if (taggedPort !== null) return [...cells, [report.ports[outputPort].name, taggedText(example, taggedPort, mostTokens)]];
  if (isDrawn) {
    const options = { width: shown.length > 1 ? 270 : 640, height: 90, zoom: new Zoom() };
    const figures = shown.flatMap((index) => (wanted[index] ? [columnFigure(example, outputPort, wanted[index], options)] : []));
    return [...cells, [report.ports[outputPort].name, gallery(...figures)]];
  }
  if (!example.prediction) return cells;
  return [...cells, ["Prediction", numbers ? numberText(numbers, "prediction") : tokenText(outputPort, example.prediction, mistakesOf(example), mostTokens)]];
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
    return table(["Example", "#Loss", ...cells[0].map(([heading]) => heading)], rows);
  };
  const field = report.examples[report.worst[0]].ports[outputPort];
  const columns = columnsOf(outputPort, field);
  const drawn = columns.length && singleNumbers(outputPort, columns) ? [] : [...columns.keys()];
  const shading = field.tokens ? " A token is shaded by its own loss, where it has one." : "";
  const about = `Those with the highest mean loss.${shading} Click a number to look inside that example.`;
  fill("worst", note(about), paged("worst", drawn, 3, (index) => columns[index].name, draw));
}
