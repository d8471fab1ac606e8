// Usage: first-view.js HOSTS
// Opens the cluster's page with an empty cache, several times, and prints the figures as JSON.

import { setTimeout as pause } from "node:timers/promises";

import { DASHBOARD, launch, WIDE } from "../../tests/web/browser/chromium.js";
import { watch } from "./milestones.js";

const LOADS = 9;
const BROWSER_START_MS = 4000;
const TAB_START_MS = 500;

function assetBytes() {
  return performance.getEntries()
    .filter(({ name, transferSize }) => transferSize && !name.includes("/api/"))
    .reduce((sum, { transferSize }) => sum + transferSize, 0);
}

const hosts = Number(process.argv[2]).toLocaleString("en");
const browser = await launch();
const profile = await browser.newContext({ viewport: WIDE });
const cache = await profile.newCDPSession(await profile.newPage());
await pause(BROWSER_START_MS);
const loads = [];
for (let load = 0; load < LOADS; load++) {
  await cache.send("Network.clearBrowserCache");
  const page = await profile.newPage();
  await page.addInitScript(watch,
    [`.mosaic [aria-label*="${hosts} hosts"]`, ".charts:not(:has(.plot:empty))"]);
  await pause(TAB_START_MS);
  await page.goto(`${DASHBOARD}?c=vagus`, { waitUntil: "commit" });
  const [map, charts] = await page.evaluate(() => globalThis.milestones);
  loads.push({ map, charts: Math.max(map, charts), bytes: await page.evaluate(assetBytes) });
  await page.close();
}
await browser.close();
console.log(JSON.stringify(loads));
