// The section on outputs of labels: which classes are taken for which.
"use strict";

/**
 * A colour is a share of its row, so that a rare class shows as well as a common one.
 * @param {string} title
 * @param {string[]} names
 * @param {number[][]} counts
 * @param {Frame} frame
 */
function drawConfusion(title, names, counts, frame) {
  const labels = names.map((name) => shorten(name, 18));
  const totals = counts.map((row) => row.reduce((sum, count) => sum + count, 0));
  const [left, top, right, longest, countSize] = [30 + widest(labels), 32, 16, widest(labels), 11];
  const cell = clamp(Math.floor((room - left - right) / names.length), 13, names.length > 8 ? 40 : 56);
  const side = cell * names.length;
  const turns = longest > cell - 4;
  const bottom = top + side + (turns ? longest + 8 : 20);
  const svg = sheet(title, Math.max(left + side + right, colourBarSize.width + 40), bottom + 28 + colourBarSize.height);

  const stops = [theme.paper, theme.signed[1], theme.signed[0]];
  const faintest = 0.1; // a single mistake still shows
  /** @type {(row: number, column: number) => Box} */
  const boxAt = (row, column) => ({ x: left + column * cell, y: top + row * cell, width: cell, height: cell });
  const [cells, numbers, rows, columns] = ["cells", "counts", "rows", "columns"].map((name) => shape(svg, "g", { class: name }));
  counts.forEach((line, row) =>
    line.forEach((count, column) => {
      const box = boxAt(row, column);
      if (row === column) shape(svg, "rect", { ...box, fill: "none", stroke: theme.faint, "stroke-width": 0.5 });
      if (!count) return;
      const colour = blend(stops, Math.max(count / totals[row], faintest));
      shape(cells, "rect", { ...box, fill: rgb(colour), "shape-rendering": "crispEdges" });
      if (textWidth(`${count}`, countSize) < cell) write(numbers, `${count}`, box.x + cell / 2, box.y + cell / 2, { size: countSize, fill: inkOn(colour) });
    }),
  );
  labels.forEach((label, at) => {
    write(rows, label, left - 6, top + (at + 0.5) * cell, { anchor: "end" });
    write(columns, label, left + (at + 0.5) * cell, top + side + (turns ? 6 : 12), turns ? { anchor: "end", turn: -90 } : {});
  });
  write(svg, "data", 10, top + side / 2, { turn: -90, fill: theme.faint });
  write(svg, "model", left + side / 2, bottom + 12, { fill: theme.faint });
  colourBar(svg, "share of the row", { low: 0, high: 1 }, stops, bottom + 28);
  const plot = { x: left, y: top, width: side, height: side };
  shape(svg, "rect", { ...plot, fill: "none", stroke: theme.rule });

  // The keys pass over empty cells, which are most of a large matrix.
  const filled = counts.flatMap((line, row) => line.flatMap((count, column) => (count ? [[row, column]] : [])));
  explore(frame, svg, plot, {
    count: filled.length,
    first: 0,
    nearest(x, y) {
      const target = filled.findIndex(([row, column]) => row === Math.floor((y - top) / cell) && column === Math.floor((x - left) / cell));
      return target < 0 ? null : target;
    },
    show(target, layer) {
      const [row, column] = filled[target];
      shape(layer, "rect", { ...boxAt(row, column), fill: "none", stroke: theme.wrong, "stroke-width": 2 });
      const count = counts[row][column];
      return `${shorten(names[row], 40)} taken for ${shorten(names[column], 40)}: ${spell(count)} of ${spell(totals[row])}, ${percent(count / totals[row])}`;
    },
  });
  return svg;
}

/** @type {(heading: string, rows: (Rates & {support: number})[], names: string[]) => Node} */
const ratesTable = (heading, rows, names) =>
  scroller(
    table(
      [heading, "#Precision", "#Recall", "#F1", "#In the data"],
      rows.map(({ precision, recall, f1, support }, i) => [html("bdi", {}, visible(names[i])), ...[precision, recall, f1].map((rate) => rate.toFixed(3)), spell(support)]),
    ),
  );

/** @param {Classes} output */
function describeClasses({ port, names, confusion, by_class, by_span, precision, recall, f1 }) {
  const { name } = report.ports[port];
  const sides = confusion.length > names.length ? [...names, `(${counted(by_class.length - names.length, "other")})`] : names;
  /** @type {Partial<OutputTotals>} */
  const { accuracy = null } = ofOutput(report.totals, port);
  const right = accuracy === null || outputPorts.length === 1 ? "" : ` The accuracy of ${name} is ${percent(accuracy)}.`;
  const rates = `precision is ${precision.toFixed(3)}, recall ${recall.toFixed(3)} and F1 ${f1.toFixed(3)}`;
  const passages = report.totals.passages > report.totals.examples ? " Each passage is predicted from a fresh state." : "";
  return [
    note(`A row is a class of the data, and a column what the model took it for. ${by_span ? "Over all spans" : "As a mean over the classes"}, ${rates}.${right}${passages}`),
    figure(`confusion-${name}`, (frame) => drawConfusion(`${name}: confusion matrix`, sides, confusion, frame)),
    gallery(
      ...(by_span ? [ratesTable("Span", by_span, by_span.map(({ type }) => type))] : []),
      ratesTable("Class", by_class, by_class.map((row) => row.class)),
    ),
  ];
}

function showClasses() {
  if (report.classes.length) return fill("classes", ...report.classes.flatMap(describeClasses));
  part("#classes").remove();
  part('nav a[href="#classes"]').remove();
}
