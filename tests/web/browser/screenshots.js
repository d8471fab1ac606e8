// Usage: screenshots.js FOLDER NAME=ADDRESS...
// Takes each page in both themes and at both widths.

import { launch, PHONE, visit, WIDE } from "./chromium.js";

const [folder, ...pages] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage();
page.on("pageerror", (error) => console.error(error));

for (const [name, address] of pages.map((text) => text.split(/=(.*)/))) {
  for (const [width, viewport] of Object.entries({ wide: WIDE, phone: PHONE })) {
    for (const theme of ["dark", "light"]) {
      await page.setViewportSize(viewport);
      await visit(page, `${address}&theme=${theme}`);
      // Charts load only in sight, so the window grows to hold the page.
      const height = await page.evaluate(() => document.documentElement.scrollHeight);
      await page.setViewportSize({ ...viewport, height });
      await page.waitForFunction(() => !document.body.innerText.includes("Loading…"));
      await page.screenshot({ path: `${folder}/${name}-${width}-${theme}.png`, caret: "initial" });
    }
  }
}
await browser.close();
