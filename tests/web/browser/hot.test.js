// A host that runs five jobs has grown too hot for one more, which has already run a task there.

import assert from "node:assert/strict";

import { visit } from "./chromium.js";
import { table } from "./lists.js";
import { pageTest, texts } from "./session.js";

pageTest("a host in trouble names two of its jobs, and counts the others", async (page) => {
  await visit(page, "?");
  await texts(page.locator(".troubles .muted").last(), ["and 3 more jobs"]);
  assert.equal(await page.locator(".troubles .muted a").count(), 2);
});

pageTest("a job that waits for a metric names it, wherever it is shown", async (page) => {
  const reason = /as for n1, .*cpu_temp/;
  await visit(page, `?job=${process.env.WAITS}`);
  await page.locator(".notice", { hasText: "It waits: " }).getByText(reason).waitFor();
  await visit(page, "?page=jobs");
  await table(page, "Running").getByText(reason).waitFor();
});
