// Figures with two axes of numbers: lines, points and bars.
"use strict";

/**
 * @typedef {object} Scale
 * @property {string} title
 * @property {number} low
 * @property {number} high
 * @property {boolean} [isPower] its numbers are powers of ten
 * @property {boolean} [isWhole]
 */

/** @param {number} exponent */
function spellPower(exponent) {
  if (Math.abs(exponent) < 3) return spell(10 ** exponent);
  return `10${String(exponent).replace(/./g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[Number(digit)] ?? "⁻")}`;
}

/**
 * @param {Scale} scale
 * @param {number} wanted
 * @returns {[number, string][]}
 */
function marksOf({ low, high, isPower, isWhole }, wanted) {
  if (!isPower) return ticks(low, high, wanted, isWhole ? 1 : 0).map((value) => [value, spell(value, 7)]);
  if (high - low > 2.5) return ticks(low, high, wanted, 1).map((value) => [value, spellPower(value)]);
  const decades = ticks(low - 1, high, 4, 1).map((exponent) => 10 ** exponent);
  const values = high - low > 0.8 ? decades.flatMap((decade) => [decade, 2 * decade, 5 * decade]) : ticks(10 ** low, 10 ** high, wanted);
  return values
    .map((value) => /** @type {[number, string]} */ ([Math.log10(value), spell(value, 5)]))
    .filter(([exponent]) => exponent >= low && exponent <= high);
}

/**
 * Draws the axes, and gives the functions that place a number on each.
 * @param {string} title
 * @param {Scale} across
 * @param {Scale} up
 * @param {{width?: number, height?: number, above?: number}} size of the plot, and the room for a key above it
 */
function axes(title, across, up, { width = 300, height = 200, above = 0 } = {}) {
  const upMarks = marksOf(up, Math.max(height / 42, 3.5));
  const left = 32 + widest(upMarks.map(([, label]) => label));
  const top = 32 + above;
  const bottom = top + height;
  const svg = sheet(title, left + width + 22, bottom + 44);
  /** @type {(scale: Scale, value: number) => number} */
  const share = ({ low, high }, value) => Math.min(Math.max((value - low) / (high - low), 0), 1);
  /** @param {number} value */
  const x = (value) => left + width * share(across, value);
  /** @param {number} value */
  const y = (value) => bottom - height * share(up, value);
  for (const [value, label] of upMarks) {
    shape(svg, "line", { x1: left, x2: left + width, y1: y(value), y2: y(value), stroke: theme.rule });
    write(svg, label, left - 7, y(value), { anchor: "end", fill: theme.faint });
  }
  for (const [value, label] of marksOf(across, width / 62)) {
    shape(svg, "line", { x1: x(value), x2: x(value), y1: bottom, y2: bottom + 4, stroke: theme.faint });
    write(svg, label, x(value), bottom + 14, { fill: theme.faint });
  }
  shape(svg, "path", { d: `M${left} ${top}V${bottom}h${width}`, fill: "none", stroke: theme.faint });
  write(svg, across.title, left + width / 2, bottom + 33);
  write(svg, up.title, 11, top + height / 2, { turn: -90 });
  return { svg, x, y, left };
}

/**
 * @param {(number | null)[]} values
 * @param {number} margin as a share of their range
 */
function rangeOf(values, margin) {
  const finite = /** @type {number[]} */ (values.filter(Number.isFinite));
  const low = finite.reduce((a, b) => Math.min(a, b), finite[0] ?? 0);
  const high = finite.reduce((a, b) => Math.max(a, b), low);
  const spare = high > low ? margin * (high - low) : Math.abs(low) / 10 || 0.5;
  return { low: low - spare, high: high + spare };
}

/**
 * @typedef {object} Line
 * @property {string} name
 * @property {[number, number | null][]} points
 * @property {[number | null, number | null][]} [band] around each point; null is off the scale
 */

/**
 * @param {string} title
 * @param {Line[]} lines
 * @param {string} acrossTitle
 * @param {Partial<Scale> & {title: string}} up
 * @param {{width?: number, height?: number, mark?: {at: number, name: string}}} options
 */
function lineChart(title, lines, acrossTitle, up, { width = 300, height = 200, mark } = {}) {
  const across = { title: acrossTitle, isWhole: true, ...rangeOf(lines.flatMap(({ points }) => points.map(([at]) => at)), 0) };
  const values = lines.flatMap(({ points, band }) => [...points.map(([, value]) => value), ...(band ?? []).flat()]);
  const upward = { ...rangeOf(values, 0.04), ...up };
  const names = lines.length > 1 ? lines.map(({ name }) => shorten(name, 48)) : [];
  const keyWidth = widest(names) + 42;
  const keyColumns = Math.max(Math.floor(width / keyWidth), 1);
  const { svg, x, y, left } = axes(title, across, upward, { width, height, above: 16 * Math.ceil(names.length / keyColumns) });
  lines.forEach(({ points, band }, index) => {
    const colour = theme.lines[index % theme.lines.length];
    const dashes = ["none", "6 3", "2 2"][index % 3];
    const style = { fill: "none", stroke: colour, "stroke-width": 1.7, "stroke-linejoin": "round", "stroke-dasharray": dashes };
    /** @type {(at: number, value: number) => string} */
    const place = (at, value) => `${x(at).toFixed(1)},${y(value).toFixed(1)}`;
    if (band) {
      const lower = band.map(([low], i) => place(points[i][0], low ?? -Infinity));
      const upper = band.map(([, high], i) => place(points[i][0], high ?? Infinity));
      shape(svg, "polygon", { points: [...lower, ...upper.reverse()].join(" "), fill: colour, "fill-opacity": 0.16 });
    }
    const isDrawn = points.map(([, value]) => Number.isFinite(value));
    const steps = points.map(([at, value], i) => (isDrawn[i] ? `${isDrawn[i - 1] ? "L" : "M"}${place(at, value ?? 0)}` : ""));
    shape(svg, "path", { d: steps.join(""), ...style });
    if (points.length <= 30)
      for (const [at, value] of points.filter((_, i) => isDrawn[i])) shape(svg, "circle", { cx: x(at), cy: y(value ?? 0), r: 2.4, fill: colour });
    if (!names.length) return;
    const [keyX, keyY] = [left + keyWidth * (index % keyColumns), 31 + 16 * Math.floor(index / keyColumns)];
    shape(svg, "path", { d: `M${keyX} ${keyY}h22`, ...style });
    write(svg, names[index], keyX + 28, keyY, { anchor: "start" });
  });
  if (mark) {
    const isLate = mark.at > (across.low + across.high) / 2;
    shape(svg, "path", { d: `M${x(mark.at)} ${y(upward.high)}v${height}`, stroke: theme.faint, "stroke-dasharray": "1 3" });
    write(svg, mark.name, x(mark.at) + (isLate ? -5 : 5), y(upward.high) + 7, { anchor: isLate ? "end" : "start", fill: theme.faint });
  }
  return svg;
}

/** @param {Saturation} gate */
function saturationChart({ path, shut, open }) {
  const range = { low: -0.03, high: 1.03 };
  const size = { width: 210, height: 210 };
  const { svg, x, y } = axes(path, { title: "share of positions below 0.1", ...range }, { title: "share of positions above 0.9", ...range }, size);
  shape(svg, "line", { x1: x(0), y1: y(1), x2: x(1), y2: y(0), stroke: theme.faint, "stroke-dasharray": "4 3" });
  const dots = shape(svg, "g", { fill: theme.lines[0], "fill-opacity": shut.length > 500 ? 0.3 : 0.6 });
  // Units that fall on one pixel add nothing after the first few.
  const counts = new Map();
  shut.forEach((share, unit) => {
    const [cx, cy] = [x(share), y(open[unit])];
    const pixel = `${Math.round(cx / 2)} ${Math.round(cy / 2)}`;
    counts.set(pixel, (counts.get(pixel) ?? 0) + 1);
    if (counts.get(pixel) <= 3) shape(dots, "circle", { cx, cy, r: shut.length > 500 ? 1.8 : 2.8 });
  });
  return svg;
}

/** @param {Tensor} tensor */
function histogramChart({ path, histogram, picture: { low, high } }) {
  const up = { title: "share of the entries", low: 0, high: 1.05 * Math.max(...histogram, 0.01) };
  const { svg, x, y } = axes(`${path}: values`, { title: "value", low, high }, up);
  const step = (high - low) / histogram.length;
  histogram.forEach((share, bin) => {
    const left = x(low + bin * step);
    shape(svg, "rect", { x: left + 0.5, y: y(share), width: x(low + (bin + 1) * step) - left - 1, height: y(0) - y(share), fill: theme.lines[0] });
  });
  return svg;
}
