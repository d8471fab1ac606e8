// One tab that is never reloaded, while test_live_pages.py changes the cluster under it.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";

import { visit } from "./chromium.js";
import { audit, eventually, figure, pageTest, pointIn, texts } from "./session.js";

/** Tells the driver that the page is ready for its next step. */
const ask = (step) => writeFileSync(step, "");

pageTest("the pages follow the cluster, and say when they cannot", async (page) => {
  await visit(page, "?m=load_one");
  await page.evaluate(() => { globalThis.neverReloaded = true; });
  await page.getByText("No host has reported yet.").waitFor();
  ask("host");
  await texts(page.locator(".tile b"), ["1"]);
  await page.locator(".tile").click();
  await texts(figure(page, "Load"), ["1"]);

  ask("plugin");
  await texts(figure(page, "Load"), ["7"]);
  await page.locator("summary", { hasText: "gpu" }).click();
  await page.locator(".group .chart").scrollIntoViewIfNeeded();
  await texts(page.locator(".group h3, .group .legend b"), ["GPU power", "250 W"]);

  ask("freeze");
  await texts(page.getByRole("status"), ["Stale"]);
  await page.getByRole("alert").getByText("has sent nothing since").waitFor();
  ask("stop");
  await texts(page.getByRole("status"), ["Disconnected"]);
  await texts(figure(page, "Load"), ["7"]);
  ask("restart");
  await texts(figure(page, "Load"), ["8"]);
  await texts(page.getByRole("alert"), [""]);

  ask("crowd");
  await page.getByRole("link", { name: "Overview" }).click();
  const mosaic = page.getByRole("img", { name: "Heat map of 300 hosts" });
  await page.mouse.move(...await pointIn(mosaic, 0.001, 0.01));
  await texts(page.locator(".tip b"), ["n1"]);
  await page.mouse.move(0, 0);
  await audit(page);
  for (const key of ["ArrowRight", "ArrowRight", "Enter"]) await mosaic.press(key);
  await eventually(() => page.title(), "n2 · Vagus");
  assert.ok(await page.evaluate(() => globalThis.neverReloaded));
}, { refusals: true });
