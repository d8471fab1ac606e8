// Debian's Chromium, or the one that CHROMIUM names, under Playwright.
// With BROWSER=firefox it is Debian's Firefox, for screenshots.

import { execFileSync } from "node:child_process";

import { chromium, firefox } from "playwright-core";

export const DASHBOARD = "http://127.0.0.1:8650/";
export const WIDE = { width: 1440, height: 900 };
export const PHONE = { width: 390, height: 844 };

const pathOf = (program) =>
  execFileSync("sh", ["-c", `command -v ${program}`], { encoding: "utf8" }).trim();

export function launch() {
  if (process.env.BROWSER === "firefox") {
    return firefox.launch({ channel: "moz-firefox", executablePath: pathOf("firefox-esr") });
  }
  const executablePath = process.env.CHROMIUM ?? pathOf("chromium");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** Resolves once the page has shown its first answers. A .php page comes whole. */
export async function visit(page, address) {
  await page.goto(new URL(address, DASHBOARD).href);
  if (!address.includes(".php")) await page.locator("#view[aria-busy=false]").waitFor();
}
