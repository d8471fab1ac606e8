// Usage: change.js TRIALS
// Loads one core of this machine, several times, and prints the milliseconds until the open
// overview showed it each time, as JSON.

import { spawn } from "node:child_process";
import { setTimeout as pause } from "node:timers/promises";
import { availableParallelism } from "node:os";

import { launch, visit, WIDE } from "../../tests/web/browser/chromium.js";

const TRIALS = Number(process.argv[2]);
const ONE_CORE = 100 / availableParallelism();

/** Resolves to the time at which the node's tile was painted with a figure in a range. */
function shownBetween([low, high]) {
  return new Promise((resolve) => {
    const timer = setInterval(() => {
      const shown = parseFloat(document.querySelector(".tile b")?.textContent);
      if (!(shown >= low && shown <= high)) return;
      clearInterval(timer);
      requestAnimationFrame(() => setTimeout(() => resolve(Date.now())));
    }, 20);
  });
}

const browser = await launch();
const page = await browser.newPage({ viewport: WIDE });
await visit(page, "?");
const delays = [];
for (let trial = 0; trial < TRIALS; trial++) {
  await page.evaluate(shownBetween, [0, ONE_CORE * 0.4]);
  // Spreads the trials over the daemons' periods.
  await pause(1000 + 1000 * trial / TRIALS);
  await page.evaluate(shownBetween, [0, ONE_CORE * 0.4]);
  const began = Date.now();
  const hog = spawn("timeout", ["20", "sha256sum", "/dev/zero"]);
  delays.push(await page.evaluate(shownBetween, [ONE_CORE * 0.6, 100]) - began);
  hog.kill();
}
await browser.close();
console.log(JSON.stringify(delays));
