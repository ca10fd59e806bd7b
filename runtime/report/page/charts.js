// Two axes of numbers, and the figures of points and bars on them.
"use strict";

const markSpacing = 62;

/**
 * @typedef {object} Scale
 * @property {string} title
 * @property {number} low
 * @property {number} high
 * @property {boolean} [isPower] its numbers are powers of ten
 * @property {boolean} [isWhole]
 * @property {(at: number) => string} [timeAt] what a position is called in place of its number
 */

/** @param {number} exponent */
function spellPower(exponent) {
  if (Math.abs(exponent) < 3) return spell(10 ** exponent);
  return `10${String(exponent).replace(/./g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[Number(digit)] ?? "⁻")}`;
}

/**
 * Times are long, so fewer fit. Their strides suit hours and months.
 * @param {number} low
 * @param {number} high
 * @param {(at: number) => string} timeAt
 * @param {number} wanted marks, if they were numbers
 * @returns {[number, string][]}
 */
function timeMarks(low, high, timeAt, wanted) {
  const labelAt = (/** @type {number} */ at) => timeAt(at).replace(/(\d\d:\d\d):00([+-].*)?$/, "$1");
  const room = Math.max(Math.floor((wanted * markSpacing) / (1.5 * textWidth(labelAt(low)) + 12)), 1);
  const least = (high - low + 1) / room;
  const stride = [1, 2, 3, 4, 6, 12].find((each) => each >= least) ?? 24 * Math.ceil(least / 24);
  const places = Array.from({ length: Math.floor((high - low) / stride) + 1 }, (_, index) => low + index * stride);
  return places.map((at) => [at, labelAt(at)]);
}

/**
 * @param {Scale} scale
 * @param {number} wanted
 * @returns {[number, string][]}
 */
function marksOf({ low, high, isPower, isWhole, timeAt }, wanted) {
  if (timeAt) return timeMarks(Math.ceil(low), Math.floor(high), timeAt, wanted);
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
 * @param {{width?: number, height?: number, above?: number}} size of the plot, which is narrower if it must be, and of a key above it
 */
function axes(title, across, up, { width = 300, height = 200, above = 0 } = {}) {
  const upMarks = marksOf(up, Math.max(height / 42, 3.5));
  const left = 32 + widest(upMarks.map(([, label]) => label));
  width = Math.max(Math.min(width, room - left - 18), 60);
  const top = 32 + above;
  const bottom = top + height;
  const svg = sheet(title, left + width + 18, bottom + 44);
  /** @type {(scale: Scale, value: number) => number} */
  const share = ({ low, high }, value) => clamp((value - low) / (high - low), 0, 1);
  /** @param {number} value */
  const x = (value) => left + width * share(across, value);
  /** @param {number} value */
  const y = (value) => bottom - height * share(up, value);
  for (const [value, label] of upMarks) {
    shape(svg, "line", { x1: left, x2: left + width, y1: y(value), y2: y(value), stroke: theme.rule });
    write(svg, label, left - 7, y(value), { anchor: "end", fill: theme.faint });
  }
  for (const [value, label] of marksOf(across, width / markSpacing)) {
    shape(svg, "line", { x1: x(value), x2: x(value), y1: bottom, y2: bottom + 4, stroke: theme.faint });
    write(svg, label, clamp(x(value), textWidth(label) / 2 + 1, left + width + 17 - textWidth(label) / 2), bottom + 14, { fill: theme.faint });
  }
  shape(svg, "path", { d: `M${left} ${top}V${bottom}h${width}`, fill: "none", stroke: theme.faint });
  write(svg, across.title, Math.min(left + width / 2, left + width + 17 - textWidth(across.title) / 2), bottom + 33);
  write(svg, up.title, 11, top + height / 2, { turn: -90 });
  return { svg, x, y, box: { x: left, y: top, width, height } };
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

/** @param {number} share */
const percent = (share) => `${(100 * share).toFixed(1)}%`;

/**
 * A dot for each unit, which the pointer or the arrow keys name, and a click or Enter picks.
 * @param {Saturation} gate
 * @param {() => number | null} chosenUnit to be ringed
 * @param {(unit: number) => void} onPick
 */
function saturationFigure({ path, shut, open }, chosenUnit, onPick) {
  const range = { low: -0.03, high: 1.03 };
  const [across, up] = ["below 0.1", "above 0.9"].map((bound) => ({ title: `share of positions ${bound}`, ...range }));
  return figure(`saturation-${path}`, (frame) => {
    const { svg, x, y, box } = axes(path, across, up, { width: 210, height: 210 });
    shape(svg, "line", { x1: x(0), y1: y(1), x2: x(1), y2: y(0), stroke: theme.faint, "stroke-dasharray": "4 3" });
    const places = shut.map((share, unit) => ({ cx: x(share), cy: y(open[unit]) }));
    const dots = shape(svg, "g", { class: "dots", fill: theme.lines[0], "fill-opacity": shut.length > 500 ? 0.3 : 0.6 });
    // Units that fall on one pixel add nothing after the first few.
    const counts = new Map();
    for (const place of places) {
      const pixel = `${Math.round(place.cx / 2)} ${Math.round(place.cy / 2)}`;
      counts.set(pixel, (counts.get(pixel) ?? 0) + 1);
      if (counts.get(pixel) <= 3) shape(dots, "circle", { ...place, r: shut.length > 500 ? 1.8 : 2.8 });
    }
    /** @type {(parent: Element, unit: number, colour: string) => void} */
    const ring = (parent, unit, colour) => {
      const { cx, cy } = places[unit];
      const isLate = shut[unit] > 0.7;
      shape(parent, "circle", { cx, cy, r: 5.5, fill: "none", stroke: colour, "stroke-width": 1.7 });
      halo(write(parent, `unit ${unit}`, cx + (isLate ? -8 : 8), cy - 10, { anchor: isLate ? "end" : "start", fill: colour }));
    };
    const chosen = chosenUnit();
    if (chosen !== null && places[chosen]) ring(shape(svg, "g", { class: "chosen" }), chosen, theme.lines[1]);
    explore(frame, svg, box, {
      count: shut.length,
      first: chosen ?? 0,
      nearest(atX, atY) {
        const distances = places.map(({ cx, cy }) => Math.hypot(cx - atX, cy - atY));
        const unit = placeOfLeast(distances);
        return distances[unit] < 24 ? unit : null;
      },
      show(unit, layer) {
        ring(layer, unit, theme.ink);
        const others = shut.filter((share, other) => share === shut[unit] && open[other] === open[unit]).length - 1;
        return `unit ${unit}${others ? `, and ${spell(others)} more` : ""}: ${percent(shut[unit])} below 0.1, ${percent(open[unit])} above 0.9`;
      },
      pick: onPick,
    });
    return svg;
  });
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
