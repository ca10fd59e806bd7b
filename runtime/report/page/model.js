// The sections on the whole model.
"use strict";

function showSummary() {
  const { model, ports, totals } = report;
  document.title = `${model}: Seq report`;
  part("#model").textContent = model;
  const namesOf = (/** @type {number[]} */ some) => some.map((port) => ports[port].name).join(", ");
  /** @type {Record<string, string | null>} */
  const facts = {
    Ports: `${namesOf(inputPorts)} → ${namesOf(outputPorts)}`,
    Parameters: spell(report.parameters),
    Weights: report.weights_file,
    Data: report.data_file ?? "the model's own samples",
    Examples: spell(totals.examples) + (totals.passages > totals.examples ? `, in ${counted(totals.passages, "passage")}` : ""),
    Loss: totals.loss === null ? null : spell(totals.loss, 4),
  };
  for (const term of termsIn(totals)) facts[`Loss: ${term}`] = spell(totals[`loss.${term}`], 4);
  for (const port of outputPorts) {
    /** @type {Partial<OutputTotals>} */
    const { accuracy = null, token_error_rate = null } = ofOutput(totals, port);
    const own = outputPorts.length > 1 ? `: ${ports[port].name}` : "";
    if (accuracy !== null) facts[`Accuracy${own || " by position"}`] = percent(accuracy);
    if (token_error_rate !== null) facts[`Token error rate${own}`] = percent(token_error_rate);
  }
  for (const [name, fact] of Object.entries(facts))
    if (fact) part("#summary").append(html("div", {}, html("dt", {}, name), html("dd", {}, visible(fact))));
}

function showSaturation() {
  const { gates, totals } = report;
  if (!gates.length) return fill("saturation", note("This model has no gates."));
  const sample = counted(totals.sampled, totals.passages > totals.examples ? "passage" : "example");
  const about = `A point for each unit, over ${sample}. One on the dashed line is always either shut or open, like a switch. One at the origin never is. Click a point to see that unit under Gates.`;
  const rows = gates.map(({ path, shut, open }) => [path, spell(shut.length), percent(meanOf(shut)), percent(meanOf(open))]);
  const shares = scroller(table(["Gate", "#Units", "#Below 0.1", "#Above 0.9"], rows));
  /** @param {Saturation} gate */
  const draw = (gate) => {
    const chosenUnit = () => (choice.gate === gate.path ? choice.unit : null);
    const element = saturationFigure(gate, chosenUnit, (unit) => goTo("gates", { gate: gate.path, unit }));
    element.children[0].id = `saturation-${gates.indexOf(gate)}`;
    return element;
  };
  fill("saturation", note(about), paged("saturation", gates, 12, ({ path }) => path, (page) => gallery(...page.map(draw))), shares);
  onChoice((_, before) => {
    for (const path of new Set([before?.gate, choice.gate]))
      redraw(document.getElementById(`saturation-${gates.findIndex((gate) => gate.path === path)}`)?.parentElement);
  });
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
      bounds: [{ values: low }, { values: high }],
    }));
    const title = lines.length > 1 ? owner : `${owner}.${lines[0].name}`;
    const reached = states.reduce((longest, state) => (state.reached.length > longest.length ? state.reached : longest), states[0].reached);
    const [most, least] = [reached[0] ?? 0, reached[reached.length - 1] ?? 0];
    const runs = least < most ? `${most} runs, of which ${least} ${least > 1 ? "reach" : "reaches"} ${spell(reached.length - 1)}` : counted(most, "run");
    const options = { remark: (/** @type {number} */ distance) => counted(reached[distance], "run") };
    const [{ hop, within_words }] = states;
    const steps = within_words ? "characters back in a word" : hop ? `frames of ${spell(hop)} back` : "positions back";
    return lineFigure(`gradient-${owner}`, title, lines, `k, ${steps} (${runs})`, { title: "relative norm of the gradient", isPower: true }, options);
  };
  const about = "A run gives each loop of states a gradient at one position, and this much of it reaches each state k positions before. The line is the median of the runs that go so far back, and the band holds the middle four fifths of them.";
  fill("gradients", note(about), paged("gradients", [...owners], 12, ([owner]) => owner, (page) => gallery(...page.map(draw))));
}

function showTraining() {
  if (!report.log) return fill("training", note("For these curves, train with --log FILE and give inspect the same flag."));
  const { curves, best_update: best, weights_update: own, is_checked } = report.log;
  const at = own ?? best;
  const mark = at === null ? undefined : { at, name: own === null ? "best weights" : "these weights" };
  const metrics = Object.keys(curves).filter((key) => key.startsWith("valid_") && !key.startsWith("valid_loss"));
  const terms = termsIn(curves);
  /** @type {[string, string, Record<string, string>][]} */
  const charts = [
    ["Loss", "loss", { loss: "training", valid_loss: "validation" }],
    ...terms.map((term) => /** @type {[string, string, Record<string, string>]} */ (
      [`Loss: ${term}`, `loss.${term}`, { [`loss.${term}`]: "training", [`valid_loss.${term}`]: "validation" }])),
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
    return lines.length ? [lineFigure(`training-${measure}`, title, lines, "update", { title: measure, isPower }, options)] : [];
  });
  const doubt = is_checked ? [] : [note("This log has no digests of the weights, so nothing shows whether it is theirs.")];
  fill("training", ...doubt, gallery(...figures));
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
    button(tensor.path, () => pick(tensor)),
    `[${tensor.shape.join(", ")}]${tensor.not_finite ? `, ${spell(tensor.not_finite)} not finite` : ""}`,
    ...[tensor.mean, tensor.deviation, tensor.least, tensor.most].map((number) => spell(number)),
  ]);
  const list = scroller(table(["Path", "Shape", "#Mean", "#Deviation", "#Least", "#Most"], rows));
  fill("weights", note("Click a path to see that tensor."), figures, list);
  pick(weights.find(({ shape }) => shape.length > 1) ?? weights[0]);
}
