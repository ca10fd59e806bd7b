// What goes on inside the chosen example: its attention and its gates.
"use strict";

/**
 * A frame is labelled with the positions that it ends at. Where they run backwards, nothing tells at which end the short
 * frame lies, so the frames are only numbered.
 * @param {Side} side of the port's positions
 * @param {number} port
 * @param {number} length of the port
 * @param {{hop: number, reversed?: boolean}} frames
 * @returns {Side}
 */
function inFrames({ title, labels, start = 0 }, port, length, { hop, reversed }) {
  if (reversed && length % hop) return { title: `frame of ${report.ports[port].name} (hop ${hop})`, zooms: true };
  if (!labels || labels.length < length) return { title: `frame ending at position in ${report.ports[port].name}`, start: start + hop - 1, step: hop, zooms: true };
  const ends = Array.from({ length: Math.ceil(length / hop) }, (_, frame) => {
    const characters = [...labels.slice(frame * hop, (frame + 1) * hop).join(isSpaced(port) ? " " : "")];
    return characters.length > 18 ? `…${characters.slice(-17).join("")}` : characters.join("");
  });
  return { title: `frames of ${title}`, labels: ends, start: start + hop - 1, step: hop, zooms: true };
}

/**
 * A state that steps along a generated output has read only the tokens before each position.
 * @param {Example} example
 * @param {number | null} port
 * @param {{hop: number, reversed?: boolean, asRead?: boolean}} along
 * @returns {Side}
 */
function sideOf(example, port, along) {
  if (port === null) return { title: "" };
  const { name, generated, form } = report.ports[port];
  const { tokens, length } = example.ports[port];
  if (tokens && isNested(port)) {
    const gaps = tokens.map((token) => token === endToken);
    return { title: name, labels: tokens.map((token, at) => (gaps[at] ? "" : token)), gaps, zooms: true };
  }
  const isShifted = along.asRead && generated && form !== "ctc" && tokens;
  const side = {
    title: isShifted ? `previous(${name})` : tokens ? name : `position in ${name}`,
    labels: isShifted ? ["▸", ...tokens.slice(0, -1)] : tokens,
    start: example.start ?? 0,
    zooms: true,
  };
  return along.hop > 1 ? inFrames(side, port, length, along) : side;
}

/** @type {(example: Example, map: HeatMap, asRead?: boolean) => Side} */
const columnSide = (example, { column_port, column_hop, reversed }, asRead) => sideOf(example, column_port, { hop: column_hop, reversed, asRead });

/** @param {HeatMap} map */
const titleOf = ({ path, reversed, averaged }) => `${path}${averaged ? " (mean)" : ""}${reversed ? " (along a reversed sequence)" : ""}`;

/**
 * @param {Example} example
 * @param {HeatMap[]} maps
 */
function cutNote(example, maps) {
  /** @type {(port: number | null, hop: number, count: number) => string} */
  const cutTo = (port, hop, count) => (port !== null && count * hop < example.ports[port].length ? counted(count, hop > 1 ? "frame" : "position") : "");
  const count = maps.map((map) => cutTo(map.row_port, map.row_hop, map.grid.rows) || cutTo(map.column_port, map.column_hop, map.grid.columns)).find(Boolean);
  const isLed = outputPorts.some((port) => report.ports[port].generated && report.ports[port].form !== "ctc");
  return (
    (count ? ` Only the first ${count} are shown.` : "") +
    (example.has_output ? "" : " The output is the model's own.") +
    (example.has_output && inputPorts.length && isLed ? " The model is led along the data's output, not its own prediction." : "") +
    (example.start ? " These are of the passage on its own, from a fresh state." : "")
  );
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
      rows: sideOf(example, map.row_port, { hop: map.row_hop, reversed: map.reversed }), columns: columnSide(example, map),
    });
  const about = `Each row shows where the model looked from one position.${cutNote(example, maps)}`;
  fill("attention", note(about), paged("attention", maps, 8, ({ path }) => path, (page) => gallery(...page.map(draw))));
}

/** @param {Grid} grid */
function liveliestUnit(grid) {
  const spreads = Array.from({ length: grid.rows }, (_, unit) => {
    const shares = rowOf(grid, unit).filter(Number.isFinite);
    return meanOf(shares.map((share) => share * share)) - meanOf(shares) ** 2 || 0;
  });
  return placeOfLeast(spreads.map((spread) => -spread));
}

/**
 * @param {Example} example
 * @param {HeatMap} gate
 * @param {number} unit
 * @param {number} near a position that is to be shown
 */
function unitFigure(example, gate, unit, near) {
  const { labels, title, start = 0, step = 1, gaps } = columnSide(example, gate, true);
  const shares = rowOf(gate.grid, unit);
  const mostTokens = 1024;
  const first = near - (near % mostTokens);
  const heading = `${titleOf(gate)}: unit ${unit}${first && labels ? `, from position ${spell(start + first * step)}` : ""}`;
  const name = `${gate.path}-unit-${unit}-${nameOf(example)}`;
  if (labels && gate.column_port !== null) {
    const end = Math.min(first + mostTokens, shares.length);
    const style = { isSpaced: isSpaced(gate.column_port), legend: "open", gaps: gaps?.slice(first, end) };
    return figure(name, () => colouredText(heading, labels.slice(first, end), shares.slice(first, end), gate.grid, style));
  }
  const points = pointsOf(shares.map((share) => valueOf(gate.grid, share)), start, step);
  const up = { title: "open", low: gate.grid.low, high: gate.grid.high };
  return lineFigure(name, heading, [{ name: "about", points }], title, up, { width: 760, height: 120, digits: 2 });
}

/** @type {(example: Example) => HeatMap | undefined} */
const chosenGate = (example) => example.inside?.gates.find(({ path }) => path === choice.gate);

// The boxes are made once, so that they keep the focus while the figures change.
function setUpGates() {
  if (!report.gates.length) return fill("gates", note("This model has no gates."));
  const paths = report.gates.map(({ path }) => path);
  const select = chooser(paths, () => choose({ gate: paths[select.selectedIndex], unit: null }));
  const number = html("input", { type: "number", min: "0", autocomplete: "off" });
  number.onchange = () => choose({ unit: Math.floor(number.valueAsNumber) || 0 });
  const [about, picked, maps] = [note(""), html("div", { id: "unit-figure" }), html("div")];
  fill("gates", about, controls(html("label", {}, "Gate ", select), html("label", {}, "Unit ", number)), picked, maps);

  const mapsAPage = 8;
  /** @param {Example} example */
  const showMaps = (example) => {
    const gates = example.inside?.gates ?? [];
    /** @param {HeatMap} gate */
    const draw = (gate) =>
      heatMap(`${gate.path}-${nameOf(example)}`, gate.grid, {
        title: titleOf(gate), legend: "open", height: 200, onPick: (unit, near) => choose({ gate: gate.path, unit, near }),
        rows: { title: "unit" }, columns: columnSide(example, gate, true),
      });
    const hint = "One unit is shown along the example, at first the one that varies most. Click a map to choose another.";
    about.textContent = example.inside ? hint + cutNote(example, gates) : fullNote;
    maps.replaceChildren(paged("gates", gates, mapsAPage, ({ path }) => path, (page) => gallery(...page.map(draw))));
  };

  onChoice((example, before) => {
    select.selectedIndex = Math.max(paths.indexOf(choice.gate), 0);
    choice.gate = paths[select.selectedIndex];
    const gate = chosenGate(example);
    const last = report.gates[select.selectedIndex].shut.length - 1;
    choice.unit = clamp(choice.unit ?? (gate ? liveliestUnit(gate.grid) : 0), 0, last);
    Object.assign(number, { max: last, value: choice.unit });
    picked.replaceChildren(gate ? unitFigure(example, gate, choice.unit, choice.near) : "");
    const page = Math.floor(select.selectedIndex / mapsAPage);
    const turnsPage = choice.gate !== before?.gate && page !== (pageNumbers.get("gates") ?? 0);
    if (turnsPage) pageNumbers.set("gates", page);
    if (turnsPage || choice.example !== before?.example) showMaps(example);
  });
}
