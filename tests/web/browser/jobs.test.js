// The pages of work, on the jobs that test_job_pages.py has submitted.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";

import { PHONE, visit, WIDE } from "./chromium.js";
import { column, table } from "./lists.js";
import { audit, chart, drag, eventually, figure, pageTest, parameter, texts } from "./session.js";

const { MARKUP, ENDED, RUNNING, WAITING, USER } = process.env;

pageTest("the overview says whose job is on which host", async (page) => {
  await visit(page, "?");
  await texts(page.locator(".tile .work"), [`${USER} #${RUNNING}`, ""]);
  await texts(figure(page, "Slots in use"), ["1"]);
  await page.locator(".side").getByRole("link", { name: `#${RUNNING} held` }).first().click();
  await texts(page.locator("h1"), [`#${RUNNING} held`]);
});

pageTest("the queue, the ended jobs and the nodes are listed and found", async (page) => {
  await visit(page, "?page=jobs");
  await texts(column(page, "Running", 1), [`#${RUNNING} held`]);
  await texts(column(page, "Waiting", 1), [`#${WAITING} later`]);
  await texts(column(page, "Jobs that have ended", 1), [`#${ENDED} ${MARKUP}`]);
  await texts(column(page, "Nodes", 3), ["1 / 2", "0 / 2"]);
  await audit(page);
  await page.setViewportSize(PHONE);
  assert.doesNotMatch(await table(page, "Running").innerText(), /–/);
  await page.setViewportSize(WIDE);
  assert.match(await table(page, "Running").innerText(), /–/);
  await page.getByLabel("Filter by name").fill("held");
  await texts(column(page, "Waiting", 1), []);
  await page.getByRole("combobox").fill("later");
  await page.getByRole("option", { name: "later" }).click();
  await page.getByText("No task has started.").waitFor();
  assert.equal(await parameter(page, "job"), WAITING);
});

pageTest("a job's timeline tells what failed, and why a task went where it did", async (page) => {
  await visit(page, `?job=${ENDED}`);
  await texts(page.locator(".track a"), ["n1", "n2"]);
  await texts(column(page, "Attempts", 2), ["failed", "retried", ...Array(7).fill("succeeded")]);
  await page.getByRole("link", { name: "Task 2" }).first().click();
  await texts(page.locator(".attempts b"), ["exit code 1", "exit code 1"]);
  await page.getByText(/Used: .* of CPU, up to .*B of memory/).first().waitFor();
  await texts(page.locator(".printed"), ["<img src=x>\n"]);
  await audit(page);

  const timeline = page.getByRole("group", { name: "Tasks by node" });
  await timeline.press("Escape");
  await timeline.press("ArrowRight");
  const first = await parameter(page, "task");
  await timeline.press("ArrowRight");
  assert.notEqual(await parameter(page, "task"), first);
  await timeline.press("Escape");

  await drag(page, page.locator(".track canvas").first(), 0.25, 0.75);
  const ratio = await parameter(page, "to") / await parameter(page, "from");
  assert.ok(Math.abs(ratio - 3) < 0.2, `the zoom ends ${ratio} times as late as it starts`);
  await page.getByTitle("Undo the zoom").click();
  assert.equal(await parameter(page, "from"), null);
});

pageTest("a host's charts have the jobs that ran there", async (page) => {
  await visit(page, "?h=n1&r=5m");
  await texts(page.locator(".stay a"), [`#${ENDED} ${MARKUP}`, `#${RUNNING} held`]);
  const swatch = await page.locator(".stay i").last().evaluate((mark) => mark.style.color);
  await eventually(() => chart(page, "Load").locator("canvas").evaluate((canvas, wanted) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, 16);
    return data.some((_, at) => at % 4 === 0 &&
      `rgb(${data.slice(at, at + 3).join(", ")})` === wanted);
  }, swatch), true);
});

pageTest("a running task can be pointed at, and its job ends before one's eyes", async (page) => {
  await visit(page, `?job=${RUNNING}`);
  const { attempts } = await (await page.request.get(
    new URL(`api/v1/job?job=${RUNNING}`, page.url()).href)).json();
  const track = page.locator(".track canvas");
  await track.hover({ position: { x: 600, y: 12 } });
  await page.getByRole("tooltip").getByText(attempts[0].why).waitFor();
  await track.click({ position: { x: 600, y: 12 } });
  await texts(page.locator(".task h2"), [`Task ${attempts[0].task}`]);
  writeFileSync("release", "");
  await texts(page.locator(".heading .badge"), ["done"]);
});

pageTest("without its dispatcher the overview goes on, and says what it lacks", async (page) => {
  await visit(page, "?");
  process.kill(Number(process.env.DISPATCHER), "SIGSTOP");
  await page.getByText("Unknown: the dispatcher does not answer.").waitFor();
  await texts(page.locator(".tile .name"), ["n1", "n2"]);
  await visit(page, "?");
  assert.match(await page.locator(".side").textContent(), /Jobs(Loading|Unknown)/);
}, { refusals: true });
