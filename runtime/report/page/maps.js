// Figures that show numbers as colours: heat maps, and coloured text.
"use strict";

// As in grid.c.
const lowestLevel = ">".charCodeAt(0);
const topLevel = 64;

const mostLabelled = 64; // along one side of a map. A longer side can be zoomed into
const mostRectangles = 4096; // a larger map is drawn as an image
const mostPixels = 900;

/**
 * From 0 to 1, or NaN.
 * @param {Grid} grid
 * @param {number} row
 * @param {number} column
 */
function shareAt({ levels, columns }, row, column) {
  const level = levels.charCodeAt(row * columns + column) - lowestLevel;
  return level < 0 ? NaN : level / topLevel;
}

/**
 * @param {Grid} grid
 * @param {number} row
 */
const rowOf = (grid, row) => Array.from({ length: grid.columns }, (_, column) => shareAt(grid, row, column));
/** @type {(grid: Grid, share: number) => number} */
const valueOf = ({ low, high }, share) => low + share * (high - low);

/** @param {string[]} stops */
function paletteOf(stops) {
  const colours = Array.from({ length: topLevel + 1 }, (_, level) => blend(stops, level / topLevel));
  return (/** @type {number} */ share) => colours[Math.round(share * topLevel)] ?? [160, 160, 160];
}

/**
 * @param {Element} svg
 * @param {string} title
 * @param {{low: number, high: number}} range
 * @param {string[]} stops
 * @param {number} y of its top
 */
function colourBar(svg, title, { low, high }, stops, y) {
  const [x, width, height, bands] = [16 + textWidth(title), 150, 9, 50];
  write(svg, title, 4, y + height / 2, { anchor: "start", fill: theme.faint });
  const bar = shape(svg, "g", { "shape-rendering": "crispEdges" });
  for (let band = 0; band < bands; band++)
    shape(bar, "rect", { x: x + (width * band) / bands, y, width: (width * (bands - band)) / bands, height, fill: rgb(blend(stops, band / (bands - 1))) });
  shape(svg, "rect", { x, y, width, height, fill: "none", stroke: theme.rule });
  const few = ticks(low, high, 2.5);
  for (const value of few.length > 1 ? few : ticks(low, high, 4))
    write(svg, spell(value), x + (width * (value - low)) / (high - low), y + height + 10, { size: 11, fill: theme.faint });
}

const colourBarSize = { width: 245, height: 30 };

/**
 * One side of a heat map.
 * @typedef {object} Side
 * @property {string} title
 * @property {string[]} [labels] a token for each position
 * @property {number} [start] the number of the first position
 * @property {number} [step] between the numbers of two neighbours
 * @property {boolean} [zooms]
 * @property {boolean[]} [gaps] for each position, whether it only parts two words
 */

/** @typedef {{first: number, count: number}} Stretch */

/**
 * Several entries may share a pixel, which then shows their mean, or else the largest.
 * @param {Grid} grid
 * @param {Stretch} rows
 * @param {Stretch} columns
 * @param {(share: number) => number[]} palette
 * @param {MapStyle} style
 */
function rasterise(grid, rows, columns, palette, { keepsPeaks, columns: { gaps } }) {
  const [height, width] = [rows, columns].map(({ count }) => Math.min(count, mostPixels));
  const shares = new Float32Array(width * height);
  const counts = new Float32Array(width * height);
  for (let row = 0; row < rows.count; row++)
    for (let column = 0, line = width * Math.floor((row * height) / rows.count); column < columns.count; column++) {
      if (gaps?.[columns.first + column]) continue;
      const pixel = line + Math.floor((column * width) / columns.count);
      const share = shareAt(grid, rows.first + row, columns.first + column);
      shares[pixel] = keepsPeaks ? Math.max(shares[pixel], share) : shares[pixel] + (share - shares[pixel]) / ++counts[pixel];
    }
  const image = new ImageData(width, height);
  image.data.fill(255);
  shares.forEach((share, pixel) => image.data.set(palette(share), 4 * pixel));
  const canvas = html("canvas", { width, height });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas.toDataURL();
}

/**
 * @param {Side} side
 * @param {Stretch} stretch
 * @param {number} length in pixels
 * @returns {[number, string][]} places within the stretch, and their labels
 */
function labelsOf({ labels, start = 0, step = 1 }, { first, count }, length) {
  if (labels && count <= mostLabelled) return labels.slice(first, first + count).map((label, at) => [at, label === " " ? "␣" : shorten(label, 18)]);
  const low = start + first * step;
  return ticks(low, low + (count - 1) * step, Math.max(length / 55, 1), step).map((number) => [(number - low) / step, spell(number, 9)]);
}

/**
 * @typedef {object} MapStyle
 * @property {string} title
 * @property {string} legend
 * @property {Side} rows
 * @property {Side} columns
 * @property {boolean} [isSigned]
 * @property {boolean} [keepsPeaks]
 * @property {number} [height] at most, unless the rows have labels
 * @property {(row: number, column: number) => void} [onPick]
 */

/**
 * @param {Grid} grid
 * @param {MapStyle} style
 * @param {Stretch} rows
 * @param {Stretch} columns
 */
function drawMap(grid, style, rows, columns) {
  /** @type {(side: Side, count: number, wanted: number, most: number) => number} */
  const lengthOf = ({ labels }, count, wanted, most) =>
    labels && count <= mostLabelled
      ? count * clamp(Math.floor(most / count), 13, clamp(Math.floor(300 / count), 14, 26))
      : Math.min(count * 26, wanted, most);
  const height = lengthOf(style.rows, rows.count, style.height ?? 420, Infinity);
  const rowLabels = style.rows.title ? labelsOf(style.rows, rows, height) : [];
  const [left, right, top] = [30 + widest(rowLabels.map(([, label]) => label)), 16, 32];
  const width = lengthOf(style.columns, columns.count, style.columns.zooms && columns.count > 200 ? 760 : 420, Math.max(room - left - right, 60));
  const [cellWidth, cellHeight] = [width / columns.count, height / rows.count];
  const columnLabels = style.columns.title ? labelsOf(style.columns, columns, width) : [];
  const longest = widest(columnLabels.map(([, label]) => label));
  const turns = Boolean(style.columns.labels) && columns.count <= mostLabelled && longest > cellWidth - 2;
  const [bottom, below] = [top + height, turns ? longest + 8 : 20];
  const titleWidth = textWidth(style.columns.title);
  const barTop = Math.max(bottom + below + 28, 32 + textWidth(style.rows.title));
  const svg = sheet(style.title, Math.max(left + width + right, titleWidth + 8, colourBarSize.width), barTop + colourBarSize.height);

  const stops = style.isSigned ? theme.signed : viridis;
  const palette = paletteOf(stops);
  const box = { x: left, y: top, width, height };
  if (rows.count * columns.count > mostRectangles) {
    const href = rasterise(grid, rows, columns, palette, style);
    shape(svg, "image", { ...box, href, preserveAspectRatio: "none", style: "image-rendering: pixelated" });
  } else {
    // Each reaches under its neighbours, so that no viewer shows seams between them.
    const cells = shape(svg, "g", { class: "cells", "shape-rendering": "crispEdges" });
    for (let row = 0; row < rows.count; row++)
      for (let column = 0; column < columns.count; column++)
        shape(cells, "rect", {
          x: left + column * cellWidth, width: cellWidth + (column + 1 < columns.count ? 0.5 : 0),
          y: top + row * cellHeight, height: cellHeight + (row + 1 < rows.count ? 0.5 : 0),
          fill: rgb(palette(shareAt(grid, rows.first + row, columns.first + column))),
        });
  }
  const gaps = columns.count <= mostPixels ? (style.columns.gaps?.slice(columns.first, columns.first + columns.count) ?? []) : [];
  const strips = gaps.map((isGap, column) => (isGap ? `M${left + column * cellWidth} ${top}h${cellWidth}v${height}h${-cellWidth}z` : ""));
  if (gaps.length) shape(svg, "path", { class: "gaps", d: strips.join(""), fill: theme.paper, "shape-rendering": "crispEdges" });
  const [rowText, columnText] = [shape(svg, "g", { class: "rows" }), shape(svg, "g", { class: "columns" })];
  for (const [at, label] of rowLabels) write(rowText, label, left - 6, top + (at + 0.5) * cellHeight, { anchor: "end" });
  for (const [at, label] of columnLabels)
    write(columnText, label, left + (at + 0.5) * cellWidth, bottom + (turns ? 6 : 12), turns ? { anchor: "end", turn: -90 } : {});
  write(svg, style.rows.title, 10, Math.max(top + height / 2, 24 + textWidth(style.rows.title) / 2), { turn: -90, fill: theme.faint });
  write(svg, style.columns.title, Math.max(left + width / 2, 4 + titleWidth / 2), bottom + below + 12, { fill: theme.faint });
  colourBar(svg, style.legend, grid, stops, barTop);
  return { svg, surface: surfaceOver(svg, box, theme.rule) };
}

/**
 * A click picks an entry, and zooms in on it where a side is too long for its tokens.
 * @param {string} name
 * @param {Grid} grid
 * @param {MapStyle} style
 */
function heatMap(name, grid, style) {
  /** @type {number[] | null} */
  let centre = null;
  const sides = [style.rows, style.columns];
  const counts = [grid.rows, grid.columns];
  const zoomedCounts = sides.map(({ zooms, labels }, i) => Math.min(counts[i], !zooms ? Infinity : labels ? mostLabelled : 200));
  const canZoom = zoomedCounts.some((count, i) => count < counts[i]);
  /** @param {number[] | null} place */
  const zoom = (place) => {
    centre = place;
    toggle.textContent = centre ? "Show all" : "Zoom in";
    redraw(element);
  };
  const toggle = button("Zoom in", () => zoom(centre ? null : [0, 0]), "zoom");
  /** @param {Frame} frame */
  const draw = ({ readout }) => {
    if (!grid.levels) return sheet(`${style.title}: no positions`, 0, 26);
    const stretches = counts.map((all, i) => {
      const count = centre ? zoomedCounts[i] : all;
      return { count, first: centre ? clamp(centre[i] - (count >> 1), 0, all - count) : 0 };
    });
    const { svg, surface } = drawMap(grid, style, stretches[0], stretches[1]);
    /** @param {MouseEvent} event */
    const entryUnder = ({ clientX, clientY }) => {
      const { left, top, width, height } = surface.getBoundingClientRect();
      return [(clientY - top) / height, (clientX - left) / width].map(
        (share, i) => stretches[i].first + clamp(Math.floor(share * stretches[i].count), 0, stretches[i].count - 1),
      );
    };
    surface.onmousemove = (event) => {
      const [row, column] = entryUnder(event);
      const names = sides.map(({ title, labels, start = 0, step = 1 }, i) => {
        const at = i ? column : row;
        return !title ? "" : labels ? shorten(labels[at], 18) : `${title} ${start + at * step}`;
      });
      readout.value = style.columns.gaps?.[column] ? "" : `${names.filter(Boolean).join(", ")}: about ${spell(valueOf(grid, shareAt(grid, row, column)), 2)}`;
    };
    surface.onmouseleave = () => (readout.value = "");
    surface.onclick = (event) => {
      const [row, column] = entryUnder(event);
      if (canZoom) zoom([row, column]);
      style.onPick?.(row, column);
    };
    surface.classList.toggle("clickable", canZoom || Boolean(style.onPick));
    return svg;
  };
  const element = figure(name, draw, canZoom ? [toggle] : []);
  return element;
}

/**
 * @param {string} title
 * @param {string[]} tokens
 * @param {number[]} shares one for each
 * @param {Grid} grid for the range of the colours
 * @param {{isSpaced: boolean, legend: string, gaps?: boolean[]}} style
 */
function colouredText(title, tokens, shares, grid, { isSpaced, legend, gaps }) {
  const [size, lineHeight, mostWidth] = [14, 24, Math.min(860, room - 6)];
  let [x, y, width] = [4, 32, 0];
  const boxes = tokens.map((token) => {
    const text = shorten(token, 40);
    const boxWidth = Math.max(textWidth(text, size) + (isSpaced ? 8 : 2), 9);
    if (x > 4 && x + boxWidth > mostWidth) [x, y] = [4, y + lineHeight];
    const box = { text, x, y, width: boxWidth };
    x += boxWidth + (isSpaced ? 2 : 0);
    width = Math.max(width, x);
    return box;
  });
  const svg = sheet(title, Math.max(width + 4, colourBarSize.width), y + lineHeight + 10 + colourBarSize.height);
  const palette = paletteOf(viridis);
  const [backs, words] = [shape(svg, "g", { class: "cells", "shape-rendering": "crispEdges" }), shape(svg, "g", { class: "words" })];
  boxes.forEach((box, at) => {
    if (gaps?.[at]) return;
    const colour = palette(shares[at]);
    shape(backs, "rect", { x: box.x, y: box.y, width: box.width, height: lineHeight - 3, fill: rgb(colour) });
    write(words, box.text, box.x + box.width / 2, box.y + (lineHeight - 3) / 2, { size, fill: inkOn(colour) });
  });
  colourBar(svg, legend, grid, viridis, y + lineHeight + 10);
  return svg;
}
