// Fills the page's sections from the report's data.
"use strict";

/** @param {string} selector */
const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @type {ModelReport} */
const report = JSON.parse(part("#data").textContent ?? "");
const outputPort = report.ports.length - 1;

// What all sections use

/** @type {(section: string, ...children: Node[]) => void} */
const fill = (section, ...children) => part(`#${section} > div`).replaceChildren(...children);
/** @param {string} text */
const note = (text) => html("p", {}, text);
/** @param {Node[]} figures */
const gallery = (...figures) => html("div", { className: "figures" }, ...figures);
/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${spell(count)} ${noun}${count === 1 ? "" : "s"}`;
/** @param {number[]} numbers */
const meanOf = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
/** @param {number} share */
const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** @type {(names: string[], onchange: () => void) => HTMLSelectElement} */
const chooser = (names, onchange) => html("select", { onchange }, ...names.map((name) => html("option", {}, name)));

/**
 * A few figures at a time, so that a model with hundreds opens as quickly as any other.
 * @template Item
 * @param {Item[]} items
 * @param {number} size
 * @param {(item: Item) => string} name
 * @param {(item: Item) => Node} draw
 */
function paged(items, size, name, draw) {
  const figures = gallery();
  const pages = Array.from({ length: Math.ceil(items.length / size) }, (_, page) => items.slice(page * size, (page + 1) * size));
  const show = () => figures.replaceChildren(...pages[select.selectedIndex].map(draw));
  const select = chooser(pages.map((page) => `${name(page[0])} to ${name(page[page.length - 1])}`), show);
  show();
  const controls = html("div", { className: "controls" }, html("label", {}, `Of ${items.length}, show `, select));
  return pages.length > 1 ? html("div", {}, controls, figures) : figures;
}

/**
 * @param {string[]} headings those that start with `#` are over numbers
 * @param {(Node | string)[][]} rows
 */
function table(headings, rows) {
  const styles = headings.map((heading) => ({ className: heading.startsWith("#") ? "number" : "" }));
  const element = html("table", {}, html("tr", {}, ...headings.map((heading, i) => html("th", styles[i], heading.replace("#", "")))));
  for (const cells of rows) element.append(html("tr", {}, ...cells.map((cell, i) => html("td", styles[i], cell))));
  return element;
}

/** @type {(text: string, onclick: () => void) => HTMLButtonElement} */
const link = (text, onclick) => html("button", { type: "button", onclick }, text);
/** @param {number} port */
const isSpaced = (port) => report.ports[port].kind !== "chars";
/** @param {Example} example */
const nameOf = ({ number, start }) => (start === null ? `${number}` : `${number} from ${spell(start)}`);

// One example

/**
 * A state that steps along a generated output has read only the tokens before each position.
 * @param {Example} example
 * @param {number | null} port
 * @param {boolean} asRead
 * @returns {Side}
 */
function sideOf(example, port, asRead) {
  if (port === null) return { title: "" };
  const { name, generated } = report.ports[port];
  const { tokens } = example.ports[port];
  const isShifted = asRead && generated && tokens;
  return {
    title: isShifted ? `previous(${name})` : tokens ? name : `position in ${name}`,
    labels: isShifted ? ["▸", ...tokens.slice(0, -1)] : tokens,
    start: example.start ?? 0,
    zooms: true,
  };
}

/** @param {HeatMap} map */
const titleOf = ({ path, reversed, averaged }) => `${path}${averaged ? " (mean)" : ""}${reversed ? " (along a reversed sequence)" : ""}`;

/**
 * @param {Example} example
 * @param {HeatMap[]} maps
 */
function cutNote(example, maps) {
  /** @type {(port: number | null, count: number) => number} */
  const cutTo = (port, count) => (port !== null && count < example.ports[port].length ? count : 0);
  const count = maps.map(({ row_port, column_port, grid }) => cutTo(row_port, grid.rows) || cutTo(column_port, grid.columns)).find(Boolean);
  return (count ? ` Only the first ${spell(count)} positions are shown.` : "") + (example.has_output ? "" : " The output is the model's own.");
}

const fullNote = "The report had no room left for this example. Give it to inspect on its own.";

/** @param {Example} example */
function showAttention(example) {
  const maps = example.inside?.alignments;
  if (!maps?.length) return fill("attention", note(maps ? "This model has no attention." : fullNote));
  /** @param {HeatMap} map */
  const draw = (map) =>
    heatMap(`attention-${map.path}-${nameOf(example)}`, map.grid, {
      title: titleOf(map), legend: "weight", keepsPeaks: true,
      rows: sideOf(example, map.row_port, false), columns: sideOf(example, map.column_port, false),
    });
  const about = `Each row shows where the model looked from one position.${cutNote(example, maps)}`;
  fill("attention", note(about), paged(maps, 8, ({ path }) => path, draw));
}

/** @param {Grid} grid */
function liveliestUnit(grid) {
  const spreads = Array.from({ length: grid.rows }, (_, unit) => {
    const shares = rowOf(grid, unit);
    return meanOf(shares.map((share) => share * share)) - meanOf(shares) ** 2 || 0;
  });
  return spreads.reduce((best, spread, unit) => (spread > spreads[best] ? unit : best), 0);
}

/**
 * @param {Example} example
 * @param {HeatMap} gate
 * @param {number} unit
 * @param {number} near a position that is to be shown
 */
function unitFigure(example, gate, unit, near) {
  const { labels, title, start = 0 } = sideOf(example, gate.column_port, true);
  const shares = rowOf(gate.grid, unit);
  const mostTokens = 1024;
  const first = near - (near % mostTokens);
  const heading = `${titleOf(gate)}: unit ${unit}${first && labels ? `, from position ${spell(start + first)}` : ""}`;
  return figure(`${gate.path}-unit-${unit}-${nameOf(example)}`, () => {
    if (labels && gate.column_port !== null) {
      const end = Math.min(first + mostTokens, shares.length);
      return colouredText(heading, labels.slice(first, end), shares.slice(first, end), gate.grid, isSpaced(gate.column_port));
    }
    const points = shares.map((share, at) => /** @type {[number, number]} */ ([start + at, valueOf(gate.grid, share)]));
    return lineChart(heading, [{ name: "", points }], title, { title: "open", low: gate.grid.low, high: gate.grid.high }, { width: 760, height: 120 });
  });
}

/** @param {Example} example */
function showGates(example) {
  const gates = example.inside?.gates;
  if (!gates?.length) return fill("gates", note(gates ? "This model has no gates." : fullNote));
  const picked = html("div", { id: "unit-figure" });
  /** @type {(gate: HeatMap, unit?: number, near?: number) => void} */
  const pick = (gate, unit = liveliestUnit(gate.grid), near = 0) => {
    unit = Math.min(Math.max(Math.floor(unit) || 0, 0), gate.grid.rows - 1);
    select.selectedIndex = gates.indexOf(gate);
    Object.assign(number, { max: gate.grid.rows - 1, value: unit });
    picked.replaceChildren(unitFigure(example, gate, unit, near));
  };
  const select = chooser(gates.map(({ path }) => path), () => pick(gates[select.selectedIndex]));
  /** @type {HTMLInputElement} */
  const number = html("input", { type: "number", min: "0", onchange: () => pick(gates[select.selectedIndex], number.valueAsNumber) });
  /** @param {HeatMap} gate */
  const draw = (gate) =>
    heatMap(`${gate.path}-${nameOf(example)}`, gate.grid, {
      title: titleOf(gate), legend: "open", height: 200, onPick: (unit, near) => pick(gate, unit, near),
      rows: { title: "unit" }, columns: sideOf(example, gate.column_port, true),
    });
  const about = "The text has the colours of one unit, at first the one that varies most. Click a map to choose another.";
  const controls = html("div", { className: "controls" }, html("label", {}, "Gate ", select), html("label", {}, "Unit ", number));
  fill("gates", note(about + cutNote(example, gates)), controls, picked, paged(gates, 8, ({ path }) => path, draw));
  pick(gates[0]);
}

/** @param {number} index */
function showExample(index) {
  /** @type {HTMLSelectElement} */ (part("#example")).selectedIndex = index;
  showAttention(report.examples[index]);
  showGates(report.examples[index]);
}

// The whole model

function showSummary() {
  const { model, ports, totals } = report;
  document.title = `${model}: Seq report`;
  part("#model").textContent = model;
  const facts = {
    Ports: `${ports.slice(0, -1).map(({ name }) => name).join(", ")} → ${ports[outputPort].name}`,
    Parameters: spell(report.parameters),
    Weights: report.weights_file,
    Data: report.data_file ?? "the model's own samples",
    Examples: spell(totals.examples) + (totals.passages > totals.examples ? `, in ${counted(totals.passages, "passage")}` : ""),
    Loss: totals.loss === null ? null : spell(totals.loss, 4),
    "Accuracy by position": totals.accuracy === null ? null : percent(totals.accuracy),
  };
  for (const [name, fact] of Object.entries(facts))
    if (fact) part("#summary").append(html("div", {}, html("dt", {}, name), html("dd", {}, visible(fact))));
}

function showSaturation() {
  const { gates, totals } = report;
  if (!gates.length) return fill("saturation", note("This model has no gates."));
  const sample = counted(totals.sampled, totals.passages > totals.examples ? "passage" : "example");
  const about = `A point for each unit, over ${sample}. One on the dashed line is always either shut or open, like a switch. One at the origin never is.`;
  const rows = gates.map(({ path, shut, open }) => [path, spell(shut.length), percent(meanOf(shut)), percent(meanOf(open))]);
  const shares = html("div", { className: "scroller" }, table(["Gate", "#Units", "#Below 0.1", "#Above 0.9"], rows));
  fill("saturation", note(about), paged(gates, 12, ({ path }) => path, (gate) => figure(`saturation-${gate.path}`, () => saturationChart(gate))), shares);
}

function showGradients() {
  if (!report.has_gradients) return fill("gradients", note("An executable in int8 has no gradients. Build it without --precision to see them."));
  if (!report.states.length) return fill("gradients", note("This model has no state that a gradient passes through."));
  /** @type {Map<string, Decay[]>} */
  const owners = new Map();
  for (const state of report.states) {
    const owner = state.path.slice(0, state.path.lastIndexOf("."));
    owners.set(owner, [...(owners.get(owner) ?? []), state]);
  }
  const endings = { zero: "then below 10⁻³⁸", overflow: "then above 10³⁸" };
  /** @param {[string, Decay[]]} entry */
  const draw = ([owner, states]) => {
    /** @type {Line[]} */
    const lines = states.map(({ path, low, median, high, ending }) => ({
      name: path.slice(owner.length + 1) + (ending ? `, ${endings[ending]}` : ""),
      points: median.map((exponent, distance) => [distance, exponent]),
      band: low.map((exponent, distance) => [exponent, high[distance]]),
    }));
    const title = lines.length > 1 ? owner : `${owner}.${lines[0].name}`;
    return figure(`gradient-${owner}`, () => lineChart(title, lines, "k, positions back", { title: "relative norm of the gradient", isPower: true }));
  };
  const about = `Each loop of states is given a gradient at one position, and this much of it reaches each state k positions before. The line is the median of ${report.states[0].runs} runs, and the band holds the middle four fifths.`;
  fill("gradients", note(about), paged([...owners], 12, ([owner]) => owner, draw));
}

function showTraining() {
  if (!report.log) return fill("training", note("For these curves, train with --log FILE and give inspect the same flag."));
  const { curves, best_update: best } = report.log;
  const mark = best === null ? undefined : { at: best, name: "best weights" };
  const metrics = Object.keys(curves).filter((key) => key.startsWith("valid_") && key !== "valid_loss");
  /** @type {[string, string, Record<string, string>][]} */
  const charts = [
    ["Loss", "loss", { loss: "training", valid_loss: "validation" }],
    ...metrics.map((key) => /** @type {[string, string, Record<string, string>]} */ (["Validation", key.slice("valid_".length), { [key]: "" }])),
    ["Gradient norm", "norm before clipping", { gradient_norm: "mean", max_gradient_norm: "largest" }],
    ["Learning rate", "rate", { rate: "" }],
  ];
  const figures = charts.flatMap(([title, measure, names]) => {
    const keys = Object.keys(names).filter((key) => curves[key]);
    const { low, high } = rangeOf(keys.flatMap((key) => curves[key].map(([, value]) => value)), 0);
    const isPower = title !== "Learning rate" && title !== "Validation" && low > 0 && high > 8 * low;
    /** @type {Line[]} */
    const lines = keys.map((key) => ({ name: names[key], points: curves[key].map(([at, value]) => [at, isPower && value ? Math.log10(value) : value]) }));
    const options = keys.some((key) => key.startsWith("valid_")) ? { mark } : {};
    return lines.length ? [figure(`training-${measure}`, () => lineChart(title, lines, "update", { title: measure, isPower }, options))] : [];
  });
  fill("training", gallery(...figures));
}

function showWeights() {
  const weights = [...report.weights].sort((a, b) => a.path.localeCompare(b.path, "en", { numeric: true }));
  if (!weights.length) return fill("weights", note("This model has no weights."));
  const figures = gallery();
  /** @param {Tensor} tensor */
  const pick = (tensor) => {
    const { path, shape, row_step, column_step, picture } = tensor;
    const title = row_step * column_step > 1 ? `${path}: the furthest from 0 of each ${row_step} × ${column_step}` : path;
    const rows = { title: shape.length > 1 ? "row" : "", step: row_step };
    const columns = { title: shape.length > 1 ? "column" : "entry", step: column_step };
    figures.replaceChildren(
      heatMap(`weight-${path}`, picture, { title, legend: "value", rows, columns, isSigned: true, height: 210 }),
      figure(`histogram-${path}`, () => histogramChart(tensor)),
    );
  };
  const rows = weights.map((tensor) => [
    link(tensor.path, () => pick(tensor)),
    `[${tensor.shape.join(", ")}]${tensor.not_finite ? `, ${spell(tensor.not_finite)} not finite` : ""}`,
    ...[tensor.mean, tensor.deviation, tensor.least, tensor.most].map((number) => spell(number)),
  ]);
  const list = html("div", { className: "scroller" }, table(["Path", "Shape", "#Mean", "#Deviation", "#Least", "#Most"], rows));
  fill("weights", note("Click a path to see that tensor."), figures, list);
  pick(weights.find(({ shape }) => shape.length > 1) ?? weights[0]);
}

// The worst examples

/**
 * @param {number} port
 * @param {Field} field
 * @param {(number | null)[] | null} losses to shade its tokens by
 */
function fieldText(port, { length, tokens, curves }, losses = null) {
  if (!tokens) return report.ports[port].kind === "series" ? counted(length, "position") : shorten((curves?.[0] ?? []).map((number) => spell(number)).join(", "), 80);
  const shown = tokens.slice(0, 200);
  const top = Math.max(...(losses ?? []).slice(0, shown.length).map((loss) => loss ?? 0), 1e-9);
  const pieces = shown.flatMap((token, at) => {
    const piece = html("span", {}, shorten(token, 40));
    if (losses) Object.assign(piece, { title: `loss ${spell(losses[at])}` }).style.background = `rgb(230 120 0 / ${(0.55 * (losses[at] ?? top)) / top})`;
    return isSpaced(port) && at ? [" ", piece] : [piece];
  });
  return html("bdi", {}, ...pieces, shown.length < length ? " …" : "");
}

/** @param {Example} example */
function comparison(example) {
  const [wanted, found] = [example.ports[outputPort], example.prediction].map((field) => field?.curves?.[0]);
  if (!wanted || !found || wanted.length < 2) return example.prediction ? fieldText(outputPort, example.prediction) : "";
  const { name, kind } = report.ports[outputPort];
  /** @type {Line[]} */
  const lines = [wanted, found].map((curve, i) => ({ name: i ? "prediction" : "data", points: curve.map((value, at) => [(example.start ?? 0) + at, value]) }));
  const title = (example.ports[outputPort].curves?.length ?? 0) > 1 ? `${name}[0]` : name;
  return figure(`worst-${nameOf(example)}`, () =>
    lineChart(`Example ${nameOf(example)}`, lines, kind === "series" ? "position" : "entry", { title }, { width: 380, height: 90 }),
  );
}

function showWorst() {
  if (!report.worst.length) return fill("worst", note("The data has no outputs to compare with."));
  const predicts = report.ports.length > 1;
  const rows = report.worst.map((index) => {
    const example = report.examples[index];
    const lookInside = () => {
      showExample(index);
      part("#attention").scrollIntoView();
    };
    const fields = example.ports.map((field, port) => fieldText(port, field, port === outputPort ? example.losses : null));
    return [link(nameOf(example), lookInside), example.loss === null ? "not finite" : spell(example.loss), ...fields, ...(predicts ? [comparison(example)] : [])];
  });
  const about = "Those with the highest mean loss. A token is shaded by its own loss, where it has one. Click a number to look inside that example.";
  fill("worst", note(about), table(["Example", "#Loss", ...report.ports.map(({ name }) => name), ...(predicts ? ["Prediction"] : [])], rows));
}

// The page

function setUpControls() {
  const select = /** @type {HTMLSelectElement} */ (part("#example"));
  report.examples.forEach((example, index) => {
    const port = example.ports.findIndex(({ tokens }) => tokens);
    const text = example.ports[port]?.tokens?.slice(0, 40).join(isSpaced(port) ? " " : "");
    const rank = report.worst.indexOf(index);
    select.append(html("option", {}, `${nameOf(example)}${rank < 0 ? "" : ` (worst ${rank + 1})`}${text ? `: ${shorten(text, 40)}` : ""}`));
  });
  select.onchange = () => showExample(select.selectedIndex);

  const preference = matchMedia("(prefers-color-scheme: dark)");
  /** @param {boolean} isDark */
  const choose = (isDark) => {
    setTheme(isDark);
    Object.assign(part("#theme"), { textContent: isDark ? "Light" : "Dark", onclick: () => choose(!isDark) });
  };
  preference.onchange = () => choose(preference.matches);
  choose(preference.matches);
}

setUpControls();
showSummary();
showExample(0);
showSaturation();
showGradients();
showTraining();
showWeights();
showWorst();
