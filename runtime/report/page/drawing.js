// Colours, text and the frame around a figure. Whatever comes from the data reaches the page only as a text node.
"use strict";

// The lines have the colours of Okabe and Ito, which colour-blind readers can tell apart.
const themes = {
  light: {
    paper: "#ffffff", ink: "#1a1d21", faint: "#59616b", rule: "#dde1e6", link: "#0072b2",
    lines: ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"],
    signed: ["#08306b", "#4292c6", "#ffffff", "#f08a24", "#7f2704"],
  },
  dark: {
    paper: "#15181c", ink: "#e8eaed", faint: "#a2abb6", rule: "#343a42", link: "#56b4e9",
    lines: ["#56b4e9", "#e69f00", "#2fc79b", "#cc79a7", "#f0e442", "#e8eaed"],
    signed: ["#c6e4ff", "#2f7fc1", "#15181c", "#d0711a", "#ffdcae"],
  },
};
// Viridis, by van der Walt and Smith: it grows lighter all the way, so it reads in grey too.
const viridis = ["#440154", "#472d7b", "#3b528b", "#2c728e", "#21918c", "#28ae80", "#5ec962", "#addc30", "#fde725"];
const fontFamily = "Helvetica, Arial, sans-serif";
const fontSize = 12;

let theme = themes.light;

/** @param {boolean} isDark */
function setTheme(isDark) {
  theme = isDark ? themes.dark : themes.light;
  const { style } = document.documentElement;
  style.colorScheme = isDark ? "dark" : "light";
  for (const [name, colour] of Object.entries(theme)) if (typeof colour === "string") style.setProperty(`--${name}`, colour);
  for (const figure of document.querySelectorAll("figure")) figure.dispatchEvent(new Event("redraw"));
}

/**
 * @param {string[]} stops
 * @param {number} share from 0 to 1
 * @returns {number[]} red, green and blue
 */
function blend(stops, share) {
  const place = Math.min(Math.max(share, 0), 1) * (stops.length - 1);
  const first = Math.min(Math.floor(place), stops.length - 2);
  return [1, 3, 5].map((at) => {
    const [from, to] = stops.slice(first, first + 2).map((stop) => parseInt(stop.slice(at, at + 2), 16));
    return Math.round(from + (to - from) * (place - first));
  });
}

/** @param {number[]} colour */
const rgb = (colour) => `rgb(${colour})`;
/** @param {number[]} colour */
const inkOn = ([red, green, blue]) => (0.299 * red + 0.587 * green + 0.114 * blue > 135 ? "#000000" : "#ffffff");

/**
 * Gives a picture to each character that would not show, or that XML cannot hold.
 * @param {string} text
 */
function visible(text) {
  return text
    .replace(/\n/g, "↵")
    .replace(/[\0-\x1f]/g, (control) => String.fromCharCode(0x2400 + control.charCodeAt(0)))
    .replace(/[\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]/g, "\ufffd");
}

/**
 * @param {string} text
 * @param {number} most characters
 */
function shorten(text, most) {
  const characters = [...visible(text.slice(0, 2 * most + 2))];
  return characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : characters.join("");
}

/**
 * @param {number | null} number
 * @param {number} digits
 */
function spell(number, digits = 3) {
  if (number === null || !Number.isFinite(number)) return "–";
  const size = Math.abs(number);
  const text =
    size && (size < 1e-4 || size >= 1e9)
      ? number.toExponential(digits - 1).replace(/\.?0*e\+?/, "e")
      : number.toLocaleString("en", size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits });
  return text.replace(/-/g, "−");
}

const pen = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/** @param {string} text */
function textWidth(text, size = fontSize) {
  pen.font = `${size}px ${fontFamily}`;
  return Math.ceil(pen.measureText(text).width);
}

/** @param {string[]} texts */
const widest = (texts) => texts.reduce((most, text) => Math.max(most, textWidth(text)), 0);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
function html(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @param {Element | null} parent
 * @param {string} tag
 * @param {Attributes} attributes
 */
function shape(parent, tag, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes))
    element.setAttribute(name, String(typeof value === "number" ? Math.round(value * 100) / 100 : value));
  parent?.append(element);
  return element;
}

/**
 * @param {Element} parent
 * @param {string} text
 * @param {number} x
 * @param {number} y of its middle
 * @param {{anchor?: string, turn?: number, fill?: string, size?: number, weight?: string}} style
 */
function write(parent, text, x, y, { anchor = "middle", turn = 0, fill = theme.ink, size = fontSize, weight = "normal" } = {}) {
  const attributes = { x, y: y + 0.35 * size, fill, "text-anchor": anchor, "font-size": size, "font-weight": weight };
  shape(parent, "text", turn ? { ...attributes, transform: `rotate(${turn} ${x} ${y})` } : attributes).textContent = visible(text);
}

/**
 * A figure's background and title. It grows wider if the title needs that.
 * @param {string} title
 * @param {number} width
 * @param {number} height
 */
function sheet(title, width, height) {
  width = Math.ceil(Math.max(width, 1.12 * textWidth(title, 13) + 12));
  height = Math.ceil(height);
  const viewBox = `0 0 ${width} ${height}`;
  const svg = shape(null, "svg", { width, height, viewBox, role: "img", "aria-label": visible(title), "font-family": fontFamily });
  shape(svg, "rect", { width, height, fill: theme.paper });
  write(svg, title, 4, 12, { anchor: "start", size: 13, weight: "bold" });
  return svg;
}

/**
 * Round numbers between two others.
 * @param {number} low
 * @param {number} high
 * @param {number} wanted about so many
 */
function ticks(low, high, wanted, leastStep = 0) {
  const rough = Math.max((high - low) / wanted, leastStep, Number.MIN_VALUE);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= 0.8 * rough) ?? 10);
  const first = Math.ceil(low / step - 1e-9);
  const count = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length: Math.min(count || 0, 50) }, (_, index) => (first + index) * step + 0);
}

/**
 * What a drawing can do beside returning its picture.
 * @typedef {object} Frame
 * @property {() => void} redraw
 * @property {HTMLOutputElement} readout for what is under the pointer
 * @property {HTMLElement} tools for buttons of its own, emptied before each drawing
 */

/**
 * @param {string} name of the file that it is saved as
 * @param {(frame: Frame) => Element} draw
 */
function figure(name, draw) {
  const holder = html("div");
  const redraw = () => {
    frame.tools.replaceChildren();
    holder.replaceChildren(draw(frame));
  };
  const frame = { redraw, readout: html("output"), tools: html("span") };
  const save = () => {
    const text = new XMLSerializer().serializeToString(holder.children[0]);
    const href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
    html("a", { href, download: `${name.replace(/[^\p{L}\p{N}._-]+/gu, "-")}.svg` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  };
  const button = html("button", { type: "button", className: "save", onclick: save }, "Save SVG");
  const element = html("figure", {}, holder, html("figcaption", {}, button, frame.tools, frame.readout));
  element.addEventListener("redraw", redraw);
  redraw();
  return element;
}
