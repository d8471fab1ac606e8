// The cluster of test_search_page.py.

import assert from "node:assert/strict";

import { visit } from "./chromium.js";
import { chart, eventually, pageTest, parameter, pointFor, texts } from "./session.js";

const field = (page) => page.getByRole("combobox", { name: "Search" });

pageTest("a drain is marked on its host's charts", async (page) => {
  await visit(page, `?h=compute-001&cs=-1h&ce=${Math.ceil(Date.now() / 1000)}`);
  await pointFor(page, chart(page, "CPU").locator(".u-over"), [0.999, 0.96],
    ["alert: hot", 'drain: by the alert "hot"']);
});

pageTest("the manual's view", async (page) => {
  await visit(page, "?vn=racks&r=1m");
  await texts(chart(page, "load_one of n1").locator(".legend b"), ["3"]);
  await texts(chart(page, "max(gpu_temp) of ^n").locator(".legend b"), ["61 °C"]);
});

pageTest("job 1 comes before jobs 10 to 12", async (page) => {
  await visit(page, "?page=network");
  await field(page).fill("#1");
  await page.keyboard.press("Enter");
  await eventually(() => parameter(page, "job"), "1");
});

pageTest("the search says when more jobs match", async (page) => {
  await visit(page, "?page=network");
  await field(page).fill("waiting");
  await page.getByText("More jobs match").waitFor();
});

pageTest("a dispatcher that hangs costs the search only its jobs", async (page) => {
  await visit(page, "?page=network");
  process.kill(Number(process.env.DISPATCHER), "SIGSTOP");
  const questions = [];
  page.on("request", (request) => request.url().includes("/jobs?") && questions.push(request));
  await field(page).pressSequentially("compute-001");
  await texts(page.locator("#results .name"), ["compute-001"]);
  await page.getByText("Jobs were not searched").waitFor();
  assert.ok(questions.length < "compute-001".length, "each key left a question hanging");
}, { refusals: true });
