// The pages of a monitor without a dispatcher, on the grid of scene.py.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

import { visit } from "./chromium.js";
import {
  audit, chart, drag, eventually, figure, pageTest, parameter, pointIn, texts,
} from "./session.js";

const { MARKUP } = process.env;
const END = Number(process.env.HISTORY_END);
const PAST = `cs=${END - 900}&ce=${END}`;
const tiles = (page) => page.locator(".tile .name");

pageTest("the grid says what is wrong, and leads to a cluster and a host", async (page) => {
  await visit(page, "ganglia");
  await texts(page.locator(".heading .badge"), ["1 host down", "1 alert firing"]);
  await texts(page.locator(".side .line a"), ["gone", "n2"]);
  await texts(page.getByRole("navigation").getByRole("link"),
    ["Overview", "Alerts", "Devices", "Compare", "Network", "Views"]);
  await texts(figure(page, "Load"), ["19"]);
  await texts(figure(page, "Memory"), ["60GiB"]);
  await audit(page);

  await page.getByRole("link", { name: "R&D <b>", exact: true }).click();
  await texts(page.locator(".heading .badge"), ["All is well"]);
  await page.locator(".tile").click();
  await eventually(() => page.title(), "far · Vagus");
  await page.goBack();
  await texts(page.locator("h1"), ["R&D <b>"]);
});

pageTest("the overview's modules are all asked for at once", async (page) => {
  await visit(page, "?");
  const { loaded, named } = await page.evaluate(() => ({
    loaded: performance.getEntriesByType("resource").map(({ name }) => name)
      .filter((name) => name.endsWith(".js")),
    named: [...document.querySelectorAll("script, link[rel=modulepreload]")]
      .map(({ src, href }) => src ?? href),
  }));
  assert.deepEqual(loaded.sort(), named.sort());
});

pageTest("the heat map takes a metric, an order and a pattern from the address", async (page) => {
  await visit(page, "?c=vagus");
  await texts(page.locator(".tile:not(:first-child) .name"),
    ["caf\ufffd", "gone", "n1", "n2", "n10"]);
  await page.locator(".tile:first-child").and(page.getByTitle(MARKUP)).waitFor();
  await page.getByLabel("Metric of the heat map").selectOption("cpu_temp");
  await page.getByLabel("Filter by pattern").fill("^N\\d+");
  await texts(page.locator(".tile b"), ["50 °C", "91 °C", "50 °C"]);
  await page.getByRole("link", { name: "Highest" }).click();
  await texts(tiles(page), ["n2", "n1", "n10"]);
  await page.reload();
  await texts(tiles(page), ["n2", "n1", "n10"]);

  await visit(page, "index.php?c=vagus&m=load_one&s=ascending&r=hour&host_regex=n%5Cd&hc=4");
  await texts(tiles(page), ["n1", "n10", "n2"]);
  await texts(page.locator(".range [aria-current]"), ["1h"]);
});

pageTest("what cannot be shown says why", async (page) => {
  for (const [address, words] of [
    ["?host_regex=(", "is no regular expression"], ["?host_regex=zz", "No host matches"],
    ["?c=nowhere", "no cluster called nowhere"], ["?h=<i>", "<i>"],
    ["?page=jobs", "names no dispatcher_socket"], ["?page=network&c=R%26D+<b>", "vagus nettest"],
    ["?h=n10&cs=1000&ce=2000", "Nothing was recorded"],
  ]) {
    await visit(page, address);
    await page.locator("main").getByText(words).first().waitFor();
  }
}, { refusals: true });

pageTest("a host has its figures, sensors and folding groups", async (page) => {
  await visit(page, "?c=vagus&h=n2");
  await texts(figure(page, "CPU"), ["90%"]);
  await texts(page.locator(".sensor b"), ["91 °C", "3,200 RPM"]);
  await page.getByText("cpu_temp > 85").waitFor();
  await page.locator("summary", { hasText: "sensors" }).click();
  await texts(page.locator(".group h3"), ["CPU package", "Front fan"]);
  assert.equal(await parameter(page, "open"), "sensors");
  await chart(page, "Front fan").scrollIntoViewIfNeeded();
  await texts(chart(page, "Front fan").locator(".legend b"), ["3,200 RPM"]);
  await audit(page);
});

pageTest("hostile names stay text on a host's page", async (page) => {
  await visit(page, `?${new URLSearchParams([["h", MARKUP], ["open", MARKUP],
    ["open", "__proto__"]])}`);
  await texts(page.locator("h1"), [MARKUP]);
  await page.getByRole("cell", { name: `</script>${MARKUP}` }).waitFor();
  await texts(page.locator(".group h3"), ['=HYPERLINK("x"),1', MARKUP]);
  await audit(page);
});

pageTest("charts share a cursor, show gaps, zoom, and give their CSV", async (page) => {
  await visit(page, `?h=n1&${PAST}`);
  const [load, memory] = [chart(page, "Load"), chart(page, "Memory")];
  const plot = load.locator(".u-over");
  for (const [across, value] of [[0.15, "2"], [0.5, "–"], [0.85, "6"]]) {
    await page.mouse.move(...await pointIn(plot, across));
    await texts(load.locator(".legend b").first(), [value]);
  }
  const shown = await load.locator(".time").textContent();
  const inTokyo = new Date((END - 135 + 9 * 3600) * 1000).toISOString().slice(11, 16);
  assert.ok(shown.includes(inTokyo), `${shown} is not at ${inTokyo}`);
  await texts(memory.locator(".time"), [shown]);

  await page.mouse.move(0, 0);
  await texts(memory.locator(".time"), [""]);
  await load.getByRole("img").press("ArrowLeft");
  await texts(memory.locator(".legend b").first(), ["700 KiB"]);
  assert.notEqual(await memory.locator(".time").textContent(), "");

  await drag(page, plot, 0.7, 0.9);
  const [start, end] = [await parameter(page, "cs"), await parameter(page, "ce")];
  assert.ok(Math.abs(END - 270 - start) < 6 && Math.abs(END - 90 - end) < 6, `${start} to ${end}`);
  const link = load.getByRole("link", { name: "Download" });
  await eventually(async () => (await link.getAttribute("href")).includes(start), true);
  const [download] = await Promise.all([page.waitForEvent("download"), link.click()]);
  const rows = (await readFile(await download.path(), "utf8")).trim().split("\n");
  assert.deepEqual([...new Set(rows.map((row) => row.split(",")[1]))], ["n1 1 min", "6"]);

  await page.getByRole("link", { name: "1y" }).click();
  assert.deepEqual([await parameter(page, "r"), await parameter(page, "cs")], ["year", null]);
});

pageTest("metrics are compared across hosts", async (page) => {
  await visit(page, `?page=compare&${PAST}`);
  await page.getByLabel("Hosts, by pattern").fill("^n[12]$");
  await texts(page.locator(".figures td"), ["n1", "2", "4", "6", "6", "n2", "3", "3", "3", "3"]);
  const picture = () => page.locator(".plot canvas").evaluate((canvas) => canvas.toDataURL());
  const lines = await picture();
  await page.getByRole("link", { name: "Stacked" }).click();
  await eventually(async () => await picture() === lines, false);

  await page.getByLabel("Add a metric").selectOption("mem_free");
  await texts(page.locator(".chart h3"), ["One Minute Load Average", "Free Memory"]);
  await page.getByLabel("Remove load_one").click();
  await page.getByLabel("Add a metric").selectOption(MARKUP);
  await page.getByLabel("Hosts, by pattern").fill("");
  // A link has the new address only once the page has been drawn again.
  await page.locator(".legend").first().getByTitle(MARKUP).waitFor();
  await page.getByRole("link", { name: "One chart" }).click();
  await page.locator(".legend").getByTitle(`${MARKUP} ${MARKUP}`).waitFor();
  await audit(page);
});

pageTest("the network test is a matrix", async (page) => {
  await visit(page, "?page=network");
  await texts(page.locator(".matrix td"), ["–", "1 GB/s", "200 MB/s", "900 MB/s", "–", "–"]);
  await texts(page.locator(".stat .note").first(), ["n1 → n10"]);
  await audit(page);
  await page.getByRole("link", { name: "Latency", exact: true }).click();
  await texts(figure(page, "Median"), ["50µs"]);
});

pageTest("the keyboard searches and switches the theme", async (page) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await visit(page, "?");
  const theme = () => page.locator("html").getAttribute("data-theme");
  assert.equal(await theme(), "dark");
  await page.keyboard.press("t");
  await page.reload();
  await eventually(theme, "light");

  await page.keyboard.press("/");
  await page.keyboard.insertText("onerror");
  await texts(page.locator("#results .name"), [MARKUP, MARKUP]);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await texts(page.locator(".chip"), [MARKUP]);
});
