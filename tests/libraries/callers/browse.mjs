// Serves the working folder on the loopback interface, types into its page in headless Chromium, and prints what the page
// shows after each text.
//
// usage: node browse.mjs TEXT...
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { basename, extname } from "node:path";

const types = { ".html": "text/html", ".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm" };
const server = createServer((request, response) =>
  readFile(basename(request.url)).then(
    (bytes) => response.writeHead(200, { "Content-Type": types[extname(request.url)] }).end(bytes),
    () => response.writeHead(404).end(),
  ),
);
await once(server.listen(0, "127.0.0.1"), "listening");

const flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
  "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--user-data-dir=profile", "--remote-debugging-pipe", ...(process.getuid() === 0 ? ["--no-sandbox"] : [])];
const browser = spawn("chromium", flags, { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });

// The DevTools protocol, as JSON with a NUL after each message.
const waiting = [];
let received = "";
browser.stdio[4].setEncoding("utf8").on("data", (text) => {
  const messages = (received + text).split("\0");
  received = messages.pop();
  for (const message of messages) waiting[JSON.parse(message).id]?.(JSON.parse(message));
});

async function send(method, params, sessionId) {
  const { result, error } = await new Promise((resolve) => {
    browser.stdio[3].write(`${JSON.stringify({ id: waiting.push(resolve) - 1, method, params, sessionId })}\0`);
  });
  if (error) throw new Error(`${method}: ${error.message}`);
  return result;
}

try {
  const { targetId } = await send("Target.createTarget", { url: "about:blank" });
  const { sessionId } = await send("Target.attachToTarget", { targetId, flatten: true });
  const evaluate = async (expression) => (await send("Runtime.evaluate", { expression }, sessionId)).result.value;
  await send("Page.navigate", { url: `http://127.0.0.1:${server.address().port}/index.html` }, sessionId);
  const status = () => evaluate("document.getElementById('status')?.textContent ?? 'Loading'");
  while ((await status()).startsWith("Loading")) await new Promise((resolve) => setTimeout(resolve, 20));
  console.log(await status());
  for (const text of process.argv.slice(2)) {
    for (const key of text) await send("Input.dispatchKeyEvent", { type: "char", text: key }, sessionId);
    console.log(await evaluate("[...document.getElementById('phones').children].map((item) => item.textContent).join('|')"));
  }
  await writeFile("page.png", (await send("Page.captureScreenshot", {}, sessionId)).data, "base64");
} finally {
  send("Browser.close");
  await once(browser, "exit");
  server.close();
}
