// One tab for a file of tests, and the checks that every page must pass.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import axe from "axe-core";

import { launch, PHONE, WIDE } from "./chromium.js";

const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60000);
const browser = await launch();
const tab = await browser.newPage(
  { viewport: WIDE, timezoneId: process.env.BROWSER_ZONE ?? "Asia/Tokyo" });
const errors = [];
tab.setDefaultTimeout(PATIENCE_MS);
tab.on("pageerror", (error) => errors.push(error.stack));
tab.on("dialog", (dialog) => errors.push(`a dialog: ${dialog.message()}`));
tab.on("console", (message) => {
  // Chromium may fetch a page's icon after the tab has gone blank, and then blocks its own request.
  const isLateIcon = /icon\.svg.*(from origin 'null'|ERR_FAILED)/
    .test(`${message.location().url} ${message.text()}`);
  if (message.type() === "error" && !isLateIcon) errors.push(message.text());
});
after(() => browser.close());

/**
 * A test that fails at any error in the console, or any dialog.
 * `refusals` allows the errors that a browser itself logs for a failed request.
 */
export function pageTest(name, body, { refusals = false } = {}) {
  test(name, async () => {
    try {
      await body(tab);
    } finally {
      await tab.evaluate(() => localStorage.clear());
      await tab.goto("about:blank");
      assert.deepEqual(errors.splice(0)
        .filter((text) => !refusals || !text.startsWith("Failed to load resource")), []);
    }
  });
}

/** Waits until `read` gives `expected`. */
export async function eventually(read, expected) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      assert.deepEqual(await read(), expected);
      return;
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await new Promise((resolve) => { setTimeout(resolve, 50); });
  }
}

export const texts = (locator, expected) => eventually(() => locator.allTextContents(), expected);
export const parameter = (page, name) =>
  page.evaluate((key) => new URLSearchParams(location.search).get(key), name);
export const figure = (page, label) =>
  page.locator(`.stat:has(.label:text-is("${label}")) .figure`);
export const chart = (page, title) =>
  page.locator(".chart", { has: page.getByRole("heading", { name: title, exact: true }) });

/** The point that is these shares of the way across and down an element. */
export async function pointIn(locator, across, down = 0.5) {
  await locator.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await locator.boundingBox();
  return [x + across * width, y + down * height];
}

/** Points there until the tooltip has these headings. A scroll that comes late would hide it. */
export const pointFor = (page, locator, [across, down], headings) => eventually(async () => {
  await page.mouse.move(...await pointIn(locator, across, down));
  return (await page.locator(".tip:visible b").allTextContents()).sort();
}, headings);

export async function drag(page, locator, from, to) {
  await page.mouse.move(...await pointIn(locator, from));
  await page.mouse.down();
  await page.mouse.move(...await pointIn(locator, to), { steps: 3 });
  await page.mouse.up();
}

async function seriousFindings(page) {
  const { violations } = await page.evaluate(() => globalThis.axe.run(
    { resultTypes: ["violations"], preload: false }));
  return violations.filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
}

/** Checks the page as it stands, wide in one theme and on a phone in the other. */
export async function audit(page) {
  await page.evaluate(axe.source);
  for (const viewport of [PHONE, WIDE]) {
    await page.setViewportSize(viewport);
    await page.getByRole("button", { name: "Switch between light and dark" }).click();
    await eventually(() => page.evaluate(() => document.documentElement.scrollWidth),
      viewport.width);
    assert.deepEqual(await seriousFindings(page), []);
  }
  assert.equal(await page.locator("main img, main script").count(), 0, "a name became markup");
}
