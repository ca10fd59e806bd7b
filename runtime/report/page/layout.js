// The report's data, and the pieces of page that all its sections use.
"use strict";

/** @param {string} selector */
const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @type {ModelReport} */
const report = JSON.parse(part("#data").textContent ?? "");
const inputPorts = [...report.ports.keys()].slice(0, report.input_count);
const outputPorts = [...report.ports.keys()].slice(report.input_count);
/** @param {number} port */
const isOutput = (port) => port >= report.input_count;

/** @type {<Keys>(holder: ByOutput<Keys>, port: number) => Partial<Keys>} */
const ofOutput = (holder, port) => holder.outputs?.[report.ports[port].name] ?? holder;

/**
 * The names of the loss's terms, among some keys.
 * @param {object} holder
 */
const termsIn = (holder) => Object.keys(holder).flatMap((key) => (key.startsWith("loss.") ? [key.slice("loss.".length)] : []));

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

/**
 * A browser would put its own memory of a box back after Back, whatever the figures show.
 * @type {(names: string[], onchange: () => void) => HTMLSelectElement}
 */
const chooser = (names, onchange) => html("select", { onchange, autocomplete: "off" }, ...names.map((name) => html("option", {}, name)));
/** @param {Node[]} labels */
const controls = (...labels) => html("div", { className: "controls" }, ...labels);

/**
 * The page that each list is at, which a change of example keeps.
 * @type {Map<string, number>}
 */
const pageNumbers = new Map();

/**
 * A few items at a time, so that a model with hundreds opens as quickly as any other.
 * @template Item
 * @param {string} list its name in `pageNumbers`
 * @param {Item[]} items
 * @param {number} size
 * @param {(item: Item) => string} name
 * @param {(page: Item[]) => Node} draw
 */
function paged(list, items, size, name, draw) {
  if (items.length <= size) return draw(items);
  const holder = html("div");
  const pages = Array.from({ length: Math.ceil(items.length / size) }, (_, page) => items.slice(page * size, (page + 1) * size));
  const show = () => {
    pageNumbers.set(list, select.selectedIndex);
    holder.replaceChildren(draw(pages[select.selectedIndex]));
  };
  const select = chooser(pages.map((page) => name(page[0]) + (page.length > 1 ? ` to ${name(page[page.length - 1])}` : "")), show);
  select.selectedIndex = Math.min(pageNumbers.get(list) ?? 0, pages.length - 1);
  show();
  return html("div", {}, controls(html("label", {}, `Of ${items.length}, show `, select)), holder);
}

/**
 * @param {string[]} headings those that start with `#` are over numbers
 * @param {(Node | string)[][]} rows
 */
function table(headings, rows) {
  const styles = headings.map((heading) => ({ className: heading.startsWith("#") ? "number" : "" }));
  const element = html("table", {}, html("tr", {}, ...headings.map((heading, i) => html("th", styles[i], heading.replace("#", "")))));
  for (const cells of rows) {
    const row = html("tr", {}, ...cells.map((cell, i) => html("td", styles[i], cell)));
    // For a screen so narrow that a row is laid out downwards.
    headings.forEach((heading, i) => (row.cells[i].dataset.heading = heading.replace("#", "")));
    element.append(row);
  }
  return element;
}

/** @param {Node} content */
const scroller = (content) => html("div", { className: "scroller" }, content);
/** @param {number} port */
const isSpaced = (port) => report.ports[port].kind !== "chars";
/** @param {Example} example */
const nameOf = ({ number, start }) => (start === null ? `${number}` : `${number} from ${spell(start)}`);
