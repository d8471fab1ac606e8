// The site of uneven.py: nothing that a page says of it may mislead.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";

import { PHONE, visit, WIDE } from "./chromium.js";
import {
  audit, chart, eventually, figure, pageTest, parameter, pointFor, pointIn, texts,
} from "./session.js";

const END = Number(process.env.HISTORY_END);
const PAST = `cs=${END - 900}&ce=${END}`;
const STACK = `?page=compare&m=watts&host_regex=^rack&gtype=stack&${PAST}`;
const tile = (page, host) => page.locator(`.tile[href$="h=${host}"]`);
const legend = (page, title) => chart(page, title).locator(".legend b");

/** Names that their box cuts short. */
const clipped = (locator) => locator.evaluateAll((all) => all
  .filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.textContent));

/** Records what is written on canvases from the next page on, with where it ends. */
const watchCanvases = (page) => page.addInitScript(() => {
  const { fillText } = CanvasRenderingContext2D.prototype;
  globalThis.written = [];
  CanvasRenderingContext2D.prototype.fillText = function record(text, x, y) {
    const right = x + this.measureText(text).actualBoundingBoxRight;
    globalThis.written.push({ text, isCut: right > this.canvas.width });
    fillText.call(this, text, x, y);
  };
});

async function download(page, locator) {
  const [file] = await Promise.all([page.waitForEvent("download"), locator.click()]);
  return { name: file.suggestedFilename(), file, text: await readFile(await file.path(), "utf8") };
}

async function search(page, text) {
  await page.getByRole("combobox", { name: "Search" }).fill(text);
  await page.keyboard.press("Enter");
}

pageTest("CPU use is a share of all CPUs, in the strip, the table and the chart", async (page) => {
  await visit(page, "?c=vagus");
  await texts(figure(page, "CPU"), ["94.1%"]);
  await texts(legend(page, "CPU"), ["94.1%"]);
  await visit(page, "?");
  await texts(figure(page, "CPU"), ["92.8%"]);
  await texts(page.locator("td:nth-child(4) .gauge"), ["90.8%", "94.1%"]);
});

pageTest("a chart says where it has only Ganglia's mean over hosts", async (page) => {
  await visit(page, `?c=vagus&${PAST}`);
  await texts(legend(page, "CPU"), ["20%"]);
  await chart(page, "CPU").getByText("some hosts count alike").waitFor();
});

pageTest("what is cut to fit says so", async (page) => {
  await visit(page, `?page=compare&${[..."abcdefghijklm"].map((name) => `m=${name}`).join("&")}`);
  await page.getByText("the first 12 of 13").waitFor();
  await page.getByRole("combobox", { name: "Search" }).fill("blade");
  await page.getByText("And 114 more").waitFor();
});

pageTest("the first screen names what is down, overloaded or just over a limit", async (page) => {
  await visit(page, "?");
  await texts(page.locator(".heading .badge"),
    ["1 host down", "1 host overloaded", "1 alert firing"]);
  await texts(page.locator(".side .line a"), ["dead", "crowded", "node1"]);
  await page.getByText("lab: load 160 on 16 CPUs").waitFor();
  await page.getByText("cpu_temp > 85, now 85.04,").waitFor();
  assert.match(await tile(page, "crowded").getAttribute("class"), /alerted/);
  assert.ok(await page.locator(".troubles").evaluate((list) =>
    list.scrollHeight <= list.clientHeight));
  await audit(page);
});

pageTest("long names keep what differs, and namesakes their cluster", async (page) => {
  for (const viewport of [PHONE, WIDE]) {
    await page.setViewportSize(viewport);
    await visit(page, "?host_regex=.");
    const names = await page.locator(".tile .name").allTextContents();
    assert.deepEqual(names.slice(-3).map((name) => name.slice(-3)), ["008", "-27", "-28"]);
    assert.deepEqual(await clipped(page.locator(".tile .name")), []);
    await texts(page.locator(".tile .where"), ["lab", "vagus"]);
  }
  await visit(page, "?page=compare&m=cpu_user&host_regex=001|example");
  await texts(page.locator(".legend .name"),
    ["compute-001 (lab)", "compute-001 (vagus)", "compute-node-27", "compute-node-28"]);
  assert.deepEqual(await clipped(page.locator(".figures td")), []);
});

pageTest("a host that was down at the restart, or is retired, has its page", async (page) => {
  await visit(page, "?h=dead");
  await texts(page.locator(".heading .badge"), ["down"]);
  await visit(page, `?h=rack-1&m=watts&${PAST}`);
  await texts(page.locator(".heading .badge"), ["retired"]);
  await texts(page.locator(".group .legend b"), ["10"]);
  await audit(page);
  await visit(page, `?c=vagus&h=compute-001&${PAST}`);
  await page.locator("summary", { hasText: "no longer sent" }).waitFor();
  await visit(page, "?c=old");
  await page.getByRole("link", { name: "veteran" }).click();
  await texts(page.locator("h1"), ["veteran"]);
}, { refusals: true });

pageTest("a sensor that stopped is marked, and units are what they say", async (page) => {
  await visit(page, "?h=node1");
  await page.getByText("1 metric overdue: inlet").waitFor();
  await texts(page.locator(".sensor.stale .name"), ["Inlet"]);
  await texts(figure(page, "Hottest"), ["85°C"]);
  await page.getByText("Link speed 940 Mbit").waitFor();
  await visit(page, "?h=node1&m=inlet&r=1m");
  await page.locator(".group .chart").scrollIntoViewIfNeeded();
  await page.locator(".group .chart .badge", { hasText: "heard" }).waitFor();
  await texts(page.locator(".group .legend b"), ["–"]);
  await visit(page, "?m=inlet");
  await texts(tile(page, "node1").locator("b"), ["stale"]);
  await visit(page, "?m=served");
  assert.match(await tile(page, "node1").locator("b").textContent(), /^[\d.]+ k?B\/s$/);
});

pageTest("a stack of twenty with a gap is readable and right", async (page) => {
  await visit(page, STACK);
  const colours = await page.locator(".legend i").evaluateAll((all) =>
    all.map(({ style }) => style.color));
  assert.equal(new Set(colours).size, 20);
  await texts(page.locator(".legend .name").nth(9), ["rack-10"]);
  await texts(page.locator(".legend .total b"), ["200"]);

  // The axis ends at 216, and in rack-2's gap rack-3 lies between 10 and 20.
  const [x, y] = await pointIn(page.locator(".u-over"), 0.5, 1 - 15 / 216);
  const opacity = await page.locator(".plot canvas").evaluate((canvas, at) => {
    const { left, top } = canvas.getBoundingClientRect();
    return canvas.getContext("2d").getImageData(at.x - left, at.y - top, 1, 1).data[3];
  }, { x, y });
  assert.ok(opacity > 50, "the layer above the gap is blank");
  await page.mouse.move(x, y);
  await texts(page.locator(".tip > *"), ["rack-3", "10 of 190"]);
  await audit(page);

  await visit(page, `?page=compare&m=rpm&${PAST}`);
  await page.getByText("the first 100 of 120 curves").waitFor();
});

pageTest("each unit has its axis, and no label is cut", async (page) => {
  await watchCanvases(page);
  await visit(page, "?page=compare&m=cpu_user&m=bytes_in&layout=together&host_regex=example");
  const written = () => page.evaluate(() => globalThis.written.splice(0));
  const labels = (await written()).map(({ text }) => text);
  assert.ok(labels.includes("100%") && labels.includes("2 MB/s"), String(labels));

  await page.setViewportSize(PHONE);
  for (const past of [0, 10, 20]) {
    const end = END - 300 + past;
    await visit(page, `?page=compare&m=watts&host_regex=rack-1$&cs=${end - 600}&ce=${end}`);
    assert.deepEqual((await written()).filter(({ isCut }) => isCut), []);
  }
  await page.setViewportSize(WIDE);
});

pageTest("dates in the address are the browser's, on any day of the year", async (page) => {
  const span = async () => {
    const link = new URL(await page.locator(".download").first().evaluate(({ href }) => href));
    return ["start", "end"].map((name) => Number(link.searchParams.get(name)));
  };
  await visit(page, "?page=compare&m=row&cs=2025-03-09&ce=2025-03-10");
  await texts(page.locator(".range .chip"), ["9 Mar 2025, 00:00 – 10 Mar 2025, 00:00"]);
  assert.deepEqual(await span(), [1741507200, 1741507200 + 23 * 3600]);
  await visit(page, "?page=compare&cs=-2h");
  assert.ok(Math.abs((await span()).reduce((start, end) => end - start) - 7200) <= 1);
  await visit(page, "?cs=soon");
  await page.getByText('cs: "soon" is no time').waitFor();
});

pageTest("the search takes the exact match, even on a quick Enter", async (page) => {
  await visit(page, "?");
  await page.getByRole("combobox", { name: "Search" }).fill("crowded");
  await texts(page.locator("#results .name"), ["crowded"]);
  for (const [text, title] of [["node1", "node1"], ["öLOF", "Ölof"], ["rack-1", "rack-1"]]) {
    await search(page, text);
    await texts(page.locator("h1"), [title]);
  }
  await search(page, "Bytes Rec");
  await texts(page.locator(".chip"), ["bytes_in"]);
  await search(page, "os_release");
  await texts(page.locator(".wrapped td:nth-child(-n + 2)"), ["6.1", "22", "5.10", "1"]);
  await audit(page);
}, { refusals: true });

pageTest("the address keeps the theme and hidden curves, and Back the place", async (page) => {
  await visit(page, `${STACK}&theme=dark`);
  await page.locator(".legend").getByRole("button", { name: "rack-20" }).click();
  await page.reload();
  await texts(page.locator(".legend .total"), ["Total of those shown190"]);

  await page.setViewportSize(PHONE);
  await page.getByRole("link", { name: "Overview" }).click();
  const lab = page.locator("td").getByRole("link", { name: "lab" });
  await lab.scrollIntoViewIfNeeded();
  await eventually(() => page.getByText("Loading…").count(), 0);
  await lab.click();
  await texts(page.locator("h1"), ["lab"]);
  assert.equal(await parameter(page, "theme"), "dark");
  await page.goBack();
  await eventually(() => page.evaluate(() => scrollY > 800), true);
  await page.setViewportSize(WIDE);
});

pageTest("a finger zooms", async (page) => {
  await visit(page, STACK);
  const touch = await page.context().newCDPSession(page);
  for (const [type, across] of [["Start", 0.2], ["Move", 0.3], ["Move", 0.6], ["End"]]) {
    const [x, y] = await pointIn(page.locator(".u-over"), across ?? 0);
    await touch.send("Input.dispatchTouchEvent",
      { type: `touch${type}`, touchPoints: across ? [{ x, y }] : [] });
  }
  await eventually(async () => Math.abs(await parameter(page, "cs") - (END - 720)) < 6, true);
  assert.ok(Math.abs(await parameter(page, "ce") - (END - 360)) < 6);
});

pageTest("keys add one metric, and a download says what it holds", async (page) => {
  await visit(page, "?page=compare&host_regex=^node1");
  await page.getByLabel("Add a metric").pressSequentially("cpu_u");
  await page.keyboard.press("Enter");
  await texts(page.locator(".chip"), ["load_one", "cpu_user"]);
  const { name, text } = await download(page, chart(page, "CPU User").locator(".download"));
  assert.match(name, /^node1-cpu_user-\w+\.csv$/);
  assert.equal(text.split("\n")[0], "time,node1 cpu_user (%)");
});

pageTest("every GPU is on one map, and leads to its host's devices", async (page) => {
  await visit(page, "?page=devices&s=descending");
  await eventually(() => page.locator(".tile").count(), 32);
  await texts(page.locator(".tile.alerted > *"), ["gpu-node11", "GPU 2", "failing"]);
  await texts(figure(page, "Mean"), ["47.5%"]);
  await audit(page);
  await page.getByLabel("Metric of the heat map").selectOption("fs_used");
  await texts(page.locator(".tile:first-child > *"), ["gpu-node10", "/boot", "70%"]);

  await page.locator(".tile").first().click();
  await texts(page.locator(".devices h2"), ["GPUs", "Disks", "File systems", "Links"]);
  await texts(legend(page, "gpu_use"), ["10%", "35%", "60%", "85%"]);
  await chart(page, "fs_used").scrollIntoViewIfNeeded();
  await texts(chart(page, "fs_used").locator(".legend .name"), ["/boot", "/"]);
  await audit(page);
});

pageTest("alerts have their history and silences, and mark the charts", async (page) => {
  await visit(page, "?page=alerts");
  const cells = (name) => page.getByRole("group", { name, exact: true }).locator("td");
  await texts(cells("Alerts that fire").nth(3), ["85.04"]);
  await texts(cells("Silences").nth(2), ["gpu-node[10-11]"]);
  await cells("History").getByText("new <b>kernel</b>").waitFor();
  await audit(page);
  await page.getByRole("link", { name: "Notes" }).click();
  await texts(cells("History").locator(".badge"), ["note", "note"]);

  await visit(page, `?page=compare&m=watts&host_regex=rack-1$&${PAST}`);
  await pointFor(page, page.locator(".u-over"), [750 / 900], ["new PDU: left side"]);
  await visit(page, "?h=node1&r=1m");
  await pointFor(page, chart(page, "CPU").locator(".u-over"), [0.99, 0.98], ["alert: hot"]);
});

pageTest("ganglia-web's views are shown as they are, and in turn", async (page) => {
  await visit(page, `index.php?vn=racks&${PAST}`);
  await texts(page.locator(".chart h3"),
    ["Power", "watts of rack-1", "cpu_report of vagus", "power_report of rack-3", "Two racks"]);
  await texts(legend(page, "Power").first(), ["200"]);
  await texts(legend(page, "power_report of rack-3"), ["0.01 kW"]);
  await texts(chart(page, "Two racks").locator(".legend .name"), ["Rack 1", "Rack 2"]);
  await audit(page);

  await visit(page, "?page=views");
  await page.getByText("view_broken.json:2:").waitFor();
  await page.getByRole("link", { name: "hpc / cpu / big" }).click();
  await texts(page.locator(".legend b"), ["128", "128"]);
  await visit(page, "?page=views&rotate=2");
  for (const name of ["racks", "hpc / cpu / big", "racks"]) await texts(page.locator("h1"), [name]);
});

pageTest("the page of all periods has the theme, and leads to the dashboard", async (page) => {
  await visit(page, "graph_all_periods.php?c=vagus&h=rack-1&m=watts&theme=dark");
  await page.locator("html[data-theme=dark]").waitFor();
  await page.getByRole("img", { name: "The last 2 hours" }).waitFor();
  await page.getByRole("link", { name: "To the dashboard" }).click();
  await figure(page, "CPU").waitFor();
});

pageTest("any page offers itself as a file that shows it again", async (page) => {
  for (const [address, view, shown, expected] of [
    [STACK, "Compare", ".legend .total b", ["200"]],
    ["?page=devices&m=fs_used&host_regex=10", "Devices", ".tile b", ["40%", "70%"]],
  ]) {
    await visit(page, address);
    const { name, file } = await download(page, page.getByLabel("Save this page as a view"));
    await file.saveAs(`${process.env.VIEWS}/${name}`);
    await eventually(async () => (await (await page.request.get(
      new URL("api/v1/views", page.url()).href)).text()).includes(name), true);
    await visit(page, `?vn=${view}&${PAST}`);
    await texts(page.locator(shown), expected);
  }
});
