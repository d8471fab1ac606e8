// Every page of the cluster that test_cluster_pages.py has started, through its proxy.

import assert from "node:assert/strict";

import { visit } from "./chromium.js";
import { audit, chart, eventually, figure, pageTest, texts } from "./session.js";

const { PROXY, JOB, ADDRESSES } = process.env;
const section = (page, name) => page.getByRole("navigation").getByRole("link", { name }).click();
const isFigure = (locator) =>
  eventually(async () => /^\d/.test(await locator.first().textContent()), true);

pageTest("every page shows what the daemons measured, and stays under the prefix", async (page) => {
  const strays = [];
  page.on("request", (request) => request.url().startsWith(PROXY) || strays.push(request.url()));
  await visit(page, PROXY);
  await texts(page.getByRole("status"), ["Live"]);
  await texts(page.locator(".tile .name"), ["n", "n1"]);
  for (const label of ["CPU", "Load", "Memory", "Network in"]) await isFigure(figure(page, label));

  await page.locator(".tile").first().click();
  for (const title of ["CPU", "Load", "Memory", "Network"]) {
    await isFigure(chart(page, title).locator(".legend b"));
  }
  await page.getByLabel("Find a metric").fill("queue_depth");
  await chart(page, "Depth of the queue").scrollIntoViewIfNeeded();
  await texts(chart(page, "Depth of the queue").locator(".legend b"), ["42 items"]);

  await section(page, "Network");
  await eventually(() => page.locator(".matrix td a").count(), 2);
  await audit(page);
  await section(page, "Compare");
  await eventually(() => page.locator(".figures tbody tr").count(), 2);
  await section(page, "Jobs");
  await page.getByRole("link", { name: `#${JOB} squares` }).click();
  await texts(figure(page, "Tasks done"), ["4"]);
  assert.equal(await page.getByText("expr").count(), 0, "the command is shown");
  assert.deepEqual(strays, []);
});

pageTest("the manual's addresses", async (page) => {
  const [wall, host, comparison] = ADDRESSES.split("\n").map((path) => `${PROXY}.${path}`);
  await visit(page, wall);
  assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
  await texts(page.locator(".heat-map [aria-current]"), ["Highest"]);
  await visit(page, host);
  await texts(page.locator(".range [aria-current], .group[open] summary > b"), ["1d", "load"]);
  await visit(page, comparison);
  await texts(page.locator(".chip, .controls [aria-current]"),
    ["load_one", "cpu_user", "Stacked", "A chart each"]);
});
