// Figures of lines, with a readout of their values, and a zoom if they are long.
"use strict";

const mostUnzoomed = 30; // points along a figure that has no zoom
const leastZoomed = 8;

/**
 * @typedef {object} Bound
 * @property {string} [name] with which the readout gives it
 * @property {(number | null)[]} values for each point of its line; null is off the scale
 */

/**
 * @typedef {object} Line
 * @property {string} name
 * @property {[number, number | null][]} points from left to right
 * @property {Bound[]} [bounds] ascending. A band lies between the first and the last, the next two inwards, and so on
 * @property {number} [look] which of the theme's lines it looks like, or -1 for a faint one
 */

/** @type {(values: (number | null)[], start: number, step?: number) => [number, number | null][]} */
const pointsOf = (values, start, step = 1) => values.map((value, at) => [start + at * step, value]);

// The stretch of positions that some figures show, so that they zoom together.
class Zoom {
  /** @type {{low: number, high: number} | null} */
  range = null;
  /** @type {Element[]} */
  figures = [];

  /** @param {{low: number, high: number} | null} range */
  set(range) {
    this.range = range;
    this.figures = this.figures.filter((element) => element.isConnected);
    this.figures.forEach(redraw);
  }
}

/** @type {(line: Line, index: number) => {stroke: string} & Attributes} */
const styleOf = ({ look }, index) => {
  look ??= index;
  const stroke = look < 0 ? theme.faint : theme.lines[look % theme.lines.length];
  const dashes = ["none", "6 3", "2 2"][Math.max(look, 0) % 3];
  return { fill: "none", stroke, "stroke-width": look < 0 ? 1.2 : 1.7, "stroke-linejoin": "round", "stroke-dasharray": dashes };
};

/**
 * @param {Element} svg
 * @param {Line} line
 * @param {number} index
 * @param {{x: (at: number) => number, y: (value: number) => number}} plot
 * @param {boolean} isSparse there is room to mark each point
 */
function drawLine(svg, line, index, { x, y }, isSparse) {
  const { points, bounds = [] } = line;
  const style = styleOf(line, index);
  /** @type {(at: number, value: number) => string} */
  const place = (at, value) => `${x(at).toFixed(1)},${y(value).toFixed(1)}`;
  for (let low = 0, high = bounds.length - 1; low < high; low++, high--) {
    /** @type {(bound: Bound, beyond: number) => string[]} */
    const edge = ({ values }, beyond) => values.map((value, i) => place(points[i][0], points[i][1] === null ? 0 : (value ?? beyond)));
    const outline = [...edge(bounds[low], -Infinity), ...edge(bounds[high], Infinity).reverse()].join(" ");
    // A lone point has a bar.
    /** @type {Attributes} */
    const bar = points.length === 1 ? { stroke: style.stroke, "stroke-width": 10, "stroke-opacity": 0.25 } : {};
    shape(svg, "polygon", { class: "band", points: outline, fill: style.stroke, "fill-opacity": (line.look ?? 0) < 0 ? 0.45 : 0.16, ...bar });
  }
  const isDrawn = points.map(([, value]) => Number.isFinite(value));
  const steps = points.map(([at, value], i) => (isDrawn[i] ? `${isDrawn[i - 1] ? "L" : "M"}${place(at, value ?? 0)}` : ""));
  shape(svg, "path", { class: "line", d: steps.join(""), ...style });
  points.forEach(([at, value], i) => {
    const isAlone = !isDrawn[i - 1] && !isDrawn[i + 1];
    // A ring, so that a lone point of a dashed line hides none beneath it.
    const dot = !isAlone ? { r: 2.4 } : style["stroke-dasharray"] === "none" ? { r: 3.4 } : { ...style, r: 5, "stroke-dasharray": "none" };
    if (isDrawn[i] && (isSparse || isAlone)) shape(svg, "circle", { cx: x(at), cy: y(value ?? 0), fill: style.stroke, ...dot });
  });
}

/**
 * @typedef {object} LineOptions
 * @property {number} [width]
 * @property {number} [height]
 * @property {{at: number, name: string}} [mark]
 * @property {number} [digits] of the readout
 * @property {(at: number) => string} [remark] ends the readout
 * @property {Zoom} [zoom]
 * @property {(at: number) => string} [timeAt] as in a Scale
 */

/**
 * @param {string} title
 * @param {Line[]} lines
 * @param {Scale} across
 * @param {Partial<Scale> & {title: string}} up
 * @param {LineOptions} options
 */
function drawLines(title, lines, across, up, { width = 300, height = 200, mark }) {
  const values = lines.flatMap(({ points, bounds = [] }) => [...points.map(([, value]) => value), ...bounds.flatMap(({ values }) => values)]);
  let [keyX, keyY] = [4, 31];
  const keys = (lines.length > 1 ? lines : []).map(({ name }) => {
    const text = shorten(name, 48);
    const length = textWidth(text) + 42;
    if (keyX > 4 && keyX + length > Math.min(width + 60, room)) [keyX, keyY] = [4, keyY + 16];
    keyX += length;
    return { text, x: keyX - length, y: keyY };
  });
  const plot = axes(title, across, { ...rangeOf(values, 0.06), ...up }, { width, height, above: keys.length ? keyY - 15 : 0 });
  const { svg, x, box } = plot;
  if (mark && mark.at >= across.low && mark.at <= across.high) {
    const isLate = mark.at > (across.low + across.high) / 2;
    shape(svg, "path", { d: `M${x(mark.at)} ${box.y}v${height}`, stroke: theme.faint, "stroke-dasharray": "1 3" });
    write(svg, mark.name, x(mark.at) + (isLate ? -5 : 5), box.y + 7, { anchor: isLate ? "end" : "start", fill: theme.faint });
  }
  lines.forEach((line, index) => {
    const { points } = line;
    const length = points.length ? x(points[points.length - 1][0]) - x(points[0][0]) : 0;
    drawLine(svg, line, index, plot, points.length <= 40 && length >= 9 * (points.length - 1));
  });
  keys.forEach((key, index) => {
    shape(svg, "path", { d: `M${key.x} ${key.y}h22`, ...styleOf(lines[index], index) });
    write(svg, key.text, key.x + 28, key.y, { anchor: "start" });
  });
  return plot;
}

/**
 * A drag or a button zooms in, and a slider or the arrow keys then move along.
 * @param {string} name of the file that it is saved as
 * @param {string} title
 * @param {Line[]} lines
 * @param {string} acrossTitle
 * @param {Partial<Scale> & {title: string}} up
 * @param {LineOptions} options
 */
function lineFigure(name, title, lines, acrossTitle, up, options = {}) {
  const { digits = 4, mark, remark, timeAt, zoom = new Zoom() } = options;
  const places = [...new Set(lines.flatMap(({ points }) => points.map(([at]) => at)))].sort((a, b) => a - b);
  const canZoom = places.length > mostUnzoomed;
  /** @type {(at: number) => number} */
  const placeNearest = (at) => placeOfLeast(places.map((place) => Math.abs(place - at)));

  // The stretch of `places` that is shown.
  let [first, count] = [0, places.length];
  /** @type {(target: number) => void} */
  let pointAt;
  /** @type {(from: number, length: number) => void} */
  const showStretch = (from, length) => {
    length = clamp(Math.round(length), leastZoomed, places.length);
    from = clamp(Math.round(from), 0, places.length - length);
    zoom.set(length < places.length ? { low: places[from], high: places[from + length - 1] } : null);
  };
  // Towards the mark if that is in view, as a forecast is only the end of its figure.
  const middle = () => {
    const marked = mark ? placeNearest(mark.at) : -1;
    return marked >= first && marked < first + count ? marked : first + count / 2;
  };
  const zoomIn = button("Zoom in", () => {
    const length = Math.max(count / 4, leastZoomed);
    showStretch(middle() - length / 2, length);
  }, "zoom");
  const showAll = button("Show all", () => zoom.set(null), "show-all");
  const slider = html("input", { type: "range", min: "0", ariaLabel: "Move along", autocomplete: "off" });
  slider.oninput = () => showStretch(slider.valueAsNumber, count);

  /** @param {Frame} frame */
  const draw = (frame) => {
    const range = canZoom ? zoom.range : null;
    first = range ? Math.min(placeNearest(range.low), places.length - leastZoomed) : 0;
    count = range ? Math.max(placeNearest(range.high) - first + 1, leastZoomed) : places.length;
    // A button that is truly disabled loses the focus.
    zoomIn.ariaDisabled = String(count <= leastZoomed);
    showAll.ariaDisabled = String(!range);
    Object.assign(slider, { hidden: count === places.length, max: places.length - count, value: first });

    const shown = places.slice(first, first + count);
    const across = { title: acrossTitle, isWhole: true, timeAt, ...rangeOf(shown, 0) };
    const cut = lines.map((line) => {
      /** @type {(_: unknown, i: number) => boolean} */
      const isShown = (_, i) => line.points[i][0] >= across.low && line.points[i][0] <= across.high;
      return { ...line, points: line.points.filter(isShown), bounds: line.bounds?.map(({ name, values }) => ({ name, values: values.filter(isShown) })) };
    });
    const { svg, x, y, box } = drawLines(title, cut, across, up, options);
    /** @param {number} atX */
    const nearest = (atX) => placeOfLeast(shown.map((at) => Math.abs(x(at) - atX)));
    pointAt = explore(frame, svg, box, {
      count,
      first: 0,
      nearest,
      show(target, layer) {
        const at = shown[target];
        shape(layer, "path", { d: `M${x(at)} ${box.y}v${box.height}`, stroke: theme.faint });
        const readings = cut.flatMap((line, index) => {
          const point = line.points.findIndex(([place]) => place === at);
          const value = line.points[point]?.[1];
          if (value === undefined) return [];
          if (value !== null) shape(layer, "circle", { cx: x(at), cy: y(value), r: 3.5, fill: styleOf(line, index).stroke });
          const bounds = (line.bounds ?? []).flatMap(({ name, values }) => (name ? [`${name} ${spell(values[point], digits)}`] : []));
          return [`${line.name.split(",")[0]} ${spell(up.isPower && value !== null ? 10 ** value : value, digits)}`.trim(), ...bounds];
        });
        return `At ${timeAt?.(at) ?? spell(at, 9)}: ${readings.join(", ")}${remark ? ` (${remark(at)})` : ""}`;
      },
      select: canZoom ? (from, to) => showStretch(first + nearest(from), nearest(to) - nearest(from) + 1) : undefined,
      passEnd(step) {
        if (count === places.length) return;
        showStretch(first + step, count);
        pointAt(step < 0 ? 0 : count - 1);
      },
    });
    return svg;
  };
  const element = figure(name, draw, canZoom ? [zoomIn, showAll, slider] : []);
  zoom.figures.push(element);
  return element;
}
