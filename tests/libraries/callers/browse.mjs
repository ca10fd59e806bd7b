// Serves the working folder on the loopback interface, types into its page in headless Chromium, and prints what the page
// shows after each text.
//
// usage: node browse.mjs TEXT...
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { basename, extname } from "node:path";
import { withPage } from "../../support/chromium.mjs";

const types = { ".html": "text/html", ".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm" };
const server = createServer((request, response) =>
  readFile(basename(request.url)).then(
    (bytes) => response.writeHead(200, { "Content-Type": types[extname(request.url)] }).end(bytes),
    () => response.writeHead(404).end(),
  ),
);
await once(server.listen(0, "127.0.0.1"), "listening");

try {
  await withPage(async ({ send, evaluate, until, screenshot }) => {
    await send("Page.navigate", { url: `http://127.0.0.1:${server.address().port}/index.html` });
    const status = () => evaluate("document.getElementById('status')?.textContent ?? 'Loading'");
    await until(async () => !(await status()).startsWith("Loading"));
    console.log(await status());
    for (const text of process.argv.slice(2)) {
      for (const key of text) await send("Input.dispatchKeyEvent", { type: "char", text: key });
      console.log(await evaluate("[...document.getElementById('phones').children].map((item) => item.textContent).join('|')"));
    }
    await screenshot("page.png");
  });
} finally {
  server.close();
}
