// Usage: open-page.js LOADS ADDRESS SELECTOR...
// Opens a page with an empty cache, and prints for each load when each selector first matched.

import { setTimeout as pause } from "node:timers/promises";

import { DASHBOARD, launch, WIDE } from "../../tests/web/browser/chromium.js";
import { watch } from "./milestones.js";

const BROWSER_START_MS = 4000;

/** Longer than gmetad shares an answer. */
const PAUSE_MS = 1000;

const [count, address, ...selectors] = process.argv.slice(2);
const browser = await launch();
const profile = await browser.newContext({ viewport: WIDE });
const cache = await profile.newCDPSession(await profile.newPage());
await pause(BROWSER_START_MS);
const loads = [];
while (loads.length < Number(count)) {
  await cache.send("Network.clearBrowserCache");
  const page = await profile.newPage();
  await page.addInitScript(watch, selectors);
  await pause(PAUSE_MS);
  await page.goto(DASHBOARD + address, { waitUntil: "commit" });
  loads.push(await page.evaluate(() => globalThis.milestones));
  await page.close();
}
await browser.close();
console.log(JSON.stringify(loads));
