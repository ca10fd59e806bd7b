// Sets up the header, and fills the page.
"use strict";

const redrawAll = () => document.querySelectorAll("figure").forEach(redraw);

function setUpExamples() {
  const select = /** @type {HTMLSelectElement} */ (part("#example"));
  report.examples.forEach((example, index) => {
    const port = example.ports.findIndex(({ tokens }) => tokens);
    const when = example.times && [example.group, example.times.at(-report.horizon)].filter(Boolean).join(", ");
    const text = example.file?.slice(-40) || when || example.ports[port]?.tokens?.slice(0, 40).join(isSpaced(port) ? " " : "");
    const rank = report.worst.indexOf(index);
    select.append(html("option", {}, `${nameOf(example)}${rank < 0 ? "" : ` (worst ${rank + 1})`}${text ? `: ${shorten(text, 40)}` : ""}`));
  });
  // The sections above the one in view change their heights, and that one is to stay where it is.
  select.onchange = () => {
    const below = part("header").getBoundingClientRect().bottom + 40;
    const section = [...document.querySelectorAll("section")].find((each) => each.getBoundingClientRect().bottom > below);
    const top = () => section?.getBoundingClientRect().top ?? 0;
    const before = top();
    choose({ example: select.selectedIndex });
    scrollBy(0, top() - before);
  };
  onExample(() => (select.selectedIndex = choice.example));
}

function setUpTheme() {
  const preference = matchMedia("(prefers-color-scheme: dark)");
  /** @param {boolean} isDark */
  const apply = (isDark) => {
    setTheme(isDark);
    redrawAll();
    Object.assign(part("#theme"), { textContent: isDark ? "Light" : "Dark", onclick: () => apply(!isDark) });
  };
  preference.onchange = () => apply(preference.matches);
  apply(preference.matches);
}

function fitToWindow() {
  document.documentElement.style.setProperty("--header", `${part("header").offsetHeight}px`);
  const before = room;
  room = Math.min(part("#summary").clientWidth, 1000); // which no figure needs more than
  if (room !== before) redrawAll();
}

setUpTheme();
setUpExamples();
showSummary();
fitToWindow();
addEventListener("resize", fitToWindow);

onExample(showPrediction);
onExample(showAttention);
setUpGates();
showSaturation();
showGradients();
showClasses();
showTraining();
showWeights();
showWorst();
followHistory();
addEventListener("popstate", followHistory);
