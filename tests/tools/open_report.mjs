// Opens report.html as a file, and takes a step for each argument. Any error in the page, or request from it, is printed.
//
// usage: node open_report.mjs STEP...
//   dark                  has the system prefer dark colours
//   click:SELECTOR        clicks the middle of that element
//   save:SELECTOR         clicks it, and prints the name of the file that is then downloaded to the working folder
//   shot:FILE[:SELECTOR]  saves a screenshot of the page, or of that element
//   anything else         is JavaScript, whose value is printed. `texts(SELECTOR)` joins the elements' texts
import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { withPage } from "../support/chromium.mjs";

await withPage(async ({ send, evaluate, until, screenshot, events }) => {
  const reported = (method) => events.filter((event) => event.method === method).map(({ params }) => params);
  for (const domain of ["Page", "Runtime", "Log", "Network"]) await send(`${domain}.enable`);
  await send("Page.setDownloadBehavior", { behavior: "allow", downloadPath: process.cwd() });
  await send("Emulation.setDeviceMetricsOverride", { width: 1280, height: 900, deviceScaleFactor: 1, mobile: false });
  await send("Page.navigate", { url: pathToFileURL("report.html").href });
  await until(() => evaluate("location.protocol === 'file:' && document.readyState === 'complete'"));
  await evaluate("globalThis.texts = (selector) => [...document.querySelectorAll(selector)].map((node) => node.textContent).join('|'); 0");
  const boxOf = (selector) => evaluate(`document.querySelector(${JSON.stringify(selector)}).getBoundingClientRect().toJSON()`);

  async function click(selector) {
    await evaluate(`document.querySelector(${JSON.stringify(selector)}).scrollIntoView({ block: "center" })`);
    const { x, y, width, height } = await boxOf(selector);
    for (const type of ["mousePressed", "mouseReleased"])
      await send("Input.dispatchMouseEvent", { type, x: x + width / 2, y: y + height / 2, button: "left", clickCount: 1 });
  }

  for (const step of process.argv.slice(2)) {
    const [, verb, rest] = step.match(/^(click|save|shot):(.*)/s) ?? [];
    if (step === "dark") {
      await send("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value: "dark" }] });
      await until(() => evaluate("document.documentElement.style.colorScheme === 'dark'"));
    } else if (verb === "click") {
      await click(rest);
    } else if (verb === "save") {
      const count = reported("Page.downloadWillBegin").length;
      await click(rest);
      const name = () => reported("Page.downloadWillBegin")[count]?.suggestedFilename;
      await until(() => name() && existsSync(name()));
      console.log(name());
    } else if (verb === "shot") {
      const [path, selector = "html"] = rest.split(":");
      await evaluate("scrollTo(0, 0)");
      await screenshot(path, { clip: { ...(await boxOf(selector)), scale: 1 }, captureBeyondViewport: true });
    } else {
      console.log(await evaluate(step));
    }
  }
  for (const { exceptionDetails } of reported("Runtime.exceptionThrown")) console.log(exceptionDetails.exception.description);
  for (const { entry } of reported("Log.entryAdded")) console.log(entry.text);
  for (const { request } of reported("Network.requestWillBeSent").slice(1)) if (!request.url.startsWith("data:")) console.log(request.url);
});
