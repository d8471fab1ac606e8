// The dashboard through the proxy of test_real_sites.py, with TLS and a log-in.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { launch, visit } from "./chromium.js";
import { chart, eventually, texts } from "./session.js";

const { PROXY, PASSWORD } = process.env;
const browser = await launch();
after(() => browser.close());

test("after the log-in the pages are live, and stay on TLS", async () => {
  const page = await browser.newPage({
    ignoreHTTPSErrors: true, httpCredentials: { username: "ada", password: PASSWORD } });
  const strays = [];
  page.on("request", (request) => request.url().startsWith(PROXY) || strays.push(request.url()));
  await visit(page, PROXY);
  await texts(page.getByRole("status"), ["Live"]);
  await page.locator(".tile").click();
  await eventually(async () =>
    /^\d/.test(await chart(page, "Load").locator(".legend b").first().textContent()), true);
  assert.deepEqual(strays, []);
});
