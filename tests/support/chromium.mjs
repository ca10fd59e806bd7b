// Drives headless Chromium, which can reach no host but the loopback interface.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";

const flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
  "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--user-data-dir=profile", "--remote-debugging-pipe", ...(process.getuid() === 0 ? ["--no-sandbox"] : [])];

// Hands `use` a blank page, and closes the browser afterwards. `page.events` collects what the browser reports.
export async function withPage(use) {
  const browser = spawn("chromium", flags, { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });

  // The DevTools protocol, as JSON with a NUL after each message.
  const waiting = [];
  const events = [];
  let received = "";
  browser.stdio[4].setEncoding("utf8").on("data", (text) => {
    const messages = (received + text).split("\0");
    received = messages.pop();
    for (const message of messages.map((json) => JSON.parse(json))) (waiting[message.id] ?? ((event) => events.push(event)))(message);
  });

  async function call(method, params, sessionId) {
    const { result, error } = await new Promise((resolve) => {
      browser.stdio[3].write(`${JSON.stringify({ id: waiting.push(resolve) - 1, method, params, sessionId })}\0`);
    });
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  try {
    const { targetId } = await call("Target.createTarget", { url: "about:blank" });
    const { sessionId } = await call("Target.attachToTarget", { targetId, flatten: true });
    const send = (method, params) => call(method, params, sessionId);
    async function evaluate(expression) {
      const { result, exceptionDetails } = await send("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true });
      if (exceptionDetails) throw new Error(`${expression}: ${result.description}`);
      return result.value;
    }
    async function until(holds) {
      while (!(await holds())) await new Promise((resolve) => setTimeout(resolve, 20));
    }
    const screenshot = async (path, params) => writeFile(path, (await send("Page.captureScreenshot", params)).data, "base64");
    await use({ send, evaluate, until, screenshot, events });
  } finally {
    call("Browser.close");
    await once(browser, "exit");
  }
}
