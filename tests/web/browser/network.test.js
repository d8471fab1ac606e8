// The network page after the two tests that test_real_sites.py has run: of a, b and slow, and later
// of a and b.

import assert from "node:assert/strict";

import { visit } from "./chromium.js";
import { audit, eventually, pageTest } from "./session.js";

pageTest("each link has its own age", async (page) => {
  await visit(page, "?page=network");
  await eventually(() => page.locator(".matrix td small").count(), 6);
  const older = await page.locator(".matrix .older a")
    .evaluateAll((links) => links.map(({ title }) => title.split(":")[0]));
  assert.deepEqual(older, ["a → slow", "b → slow", "slow → a", "slow → b"]);
  const [renewed, old] = await page.locator(".matrix td small").allTextContents();
  assert.match(old, / ago$/);
  assert.notEqual(renewed, old);
  assert.match(await page.locator("main footer").textContent(), /dashed links are older, up to/);
  assert.match(await page.locator(".stat .note").first().textContent(), /^slow → [ab], .* ago$/);
  await audit(page);

  await visit(page, "?page=network&host_regex=^[ab]$");
  await eventually(() => page.locator(".matrix td a").count(), 2);
  assert.equal(await page.locator(".matrix small, .matrix .older").count(), 0);
  assert.match(await page.locator("main footer").textContent(), /^Measured [^;]*\./);
});
