// What the pages say of the jobs that test_job_scenes.py has run.

import assert from "node:assert/strict";

import { PHONE, visit, WIDE } from "./chromium.js";
import { column, cutCells, note, table } from "./lists.js";
import { audit, drag, eventually, figure, pageTest, parameter, texts } from "./session.js";

const { SOME, MANY, FARM, MPI, CANCELLED, FEW, GPU, WAITS, BIG, LOADED, LONG_NAME, MANY_ON_BIG } =
  process.env;
const link = (page, name) => page.getByRole("link", { name, exact: true });
const sum = async (cells) =>
  (await cells.allTextContents()).reduce((all, text) => all + Number(text.replaceAll(",", "")), 0);

pageTest("a farm's results are no failures, and its tasks are shared among nodes", async (page) => {
  await visit(page, `?job=${FARM}`);
  await texts(figure(page, "Tasks done"), ["999,998"]);
  await texts(figure(page, "Failed"), ["0"]);
  assert.equal(await sum(column(page, "Nodes of this job", 3)), 999998);
  await texts(column(page, "Attempts", 1).first(), ["Rank 0"]);
});

pageTest("the MPI rank that failed is named, and the others were aborted", async (page) => {
  await visit(page, `?job=${MPI}`);
  await texts(column(page, "Attempts", 2), ["failed", "aborted", "aborted", "aborted"]);
  await texts(column(page, "Attempts", 1).first(), ["Rank 2"]);
  const node = await table(page, "Attempts").locator("a[title]").first().getAttribute("title");
  await texts(page.locator(".notice"), [`rank 2 failed on ${node}: exit code 7`]);
  await texts(note(page, "Not finished"), ["3 aborted"]);
});

pageTest("all failures are listed first, and can be filtered", async (page) => {
  await visit(page, `?job=${SOME}`);
  await texts(column(page, "Attempts", 1),
    Array.from({ length: 50 }, (_, i) => `Task ${4 * i + 4}`));
  assert.equal(await sum(column(page, "Nodes of this job", 3)), 200);
  await link(page, "50 retried").click();
  await texts(column(page, "Attempts", 2), Array(50).fill("retried"));
  await link(page, "All 250").click();
  await link(page, "Last").click();
  await page.getByText("201–250 of 250 attempts").waitFor();
  await page.getByText(/^Asked for 1.0G, the largest used/).waitFor();
  await page.getByRole("img", { name: /^Memory of 200 tasks, from / }).waitFor();
  await audit(page);
});

pageTest("a task's card has its argument and its last words, in sight on a phone", async (page) => {
  await page.setViewportSize(PHONE);
  await visit(page, `?job=${SOME}`);
  await link(page, "Task 8").click();
  await texts(page.locator(".task .command"), ["8"]);
  const { y, height } = await page.locator(".task").boundingBox();
  assert.ok(y >= 0 && y + height <= PHONE.height, `the card is at ${y}, and ${height} high`);
  const errors = page.getByRole("group", { name: "End of the error output" });
  assert.match(await errors.textContent(), /30000\nsample 8 is corrupt\n$/);
  assert.ok(await errors.evaluate((box) => {
    const text = new Range();
    text.selectNodeContents(box);
    return text.getBoundingClientRect().bottom <= box.getBoundingClientRect().bottom;
  }), "its end is scrolled out of sight");
  await page.setViewportSize(WIDE);
});

pageTest("a large job says what is a sample, and the rest is exact", async (page) => {
  await visit(page, `?job=${MANY}&task=19999`);
  await texts(page.locator(".task .badge"), ["succeeded"]);
  await texts(column(page, "Attempts", 1).first(), ["Task 12345"]);
  await page.getByText("This is a sample: 3,000 of 20,000 attempts").waitFor();
  await link(page, "Close").click();
  for (let times = 0; times < 2; times++) {
    const before = await parameter(page, "from");
    await drag(page, page.locator(".track canvas").first(), 0.4, 0.5);
    await eventually(async () => await parameter(page, "from") !== before, true);
    await page.getByText("3,000 of 20,000 attempts").waitFor({ state: "detached" });
  }
  await page.getByText("This is a sample").waitFor({ state: "detached" });

  await visit(page, `?h=${BIG}&r=hour`);
  await texts(page.locator(".stay", { hasText: `#${MANY} many` }).locator(".muted"),
    [`root, ${Number(MANY_ON_BIG).toLocaleString("en")} attempts`]);
});

pageTest("cancelled tasks have not failed", async (page) => {
  await visit(page, `?job=${CANCELLED}`);
  await texts(figure(page, "Failed"), ["0"]);
  await texts(note(page, "Not finished"), ["4 cancelled, 4 never ran"]);
  await texts(column(page, "Attempts", 2), [...Array(4).fill("cancelled"), "succeeded"]);
});

pageTest("a node that its load kept from a job is on that job's page", async (page) => {
  await visit(page, `?job=${FEW}`);
  await texts(page.locator(".passed-over"),
    [`${LOADED} got no task: it had other load of up to 12 on 2 slots.`]);
  await texts(page.locator(".track", { hasText: LOADED }).locator(".muted"), ["passed over"]);
});

pageTest("a task's use of its GPU stands beside what it asked for", async (page) => {
  await visit(page, `?job=${GPU}`);
  await page.getByRole("columnheader", { name: "GPUs, of 1" }).waitFor();
  await page.locator(".measure", { hasText: "GPUs" }).getByText("1 asked").waitFor();
});

pageTest("a job that has started and waits says why, whole", async (page) => {
  await visit(page, `?job=${WAITS}`);
  const reason = (await page.locator(".notice").textContent()).replace("It waits: ", "");
  assert.match(reason, /gpu/);
  await visit(page, "?page=jobs");
  await table(page, "Running").getByText(reason).waitFor();
  for (const viewport of [PHONE, WIDE]) {
    await page.setViewportSize(viewport);
    assert.deepEqual(await cutCells(page), []);
  }
});

pageTest("the history is searched and filtered", async (page) => {
  await visit(page, "?page=jobs");
  await link(page, "History").click();
  await link(page, "Failed").click();
  await eventually(() => column(page, "History", 1).count(), 3);
  await page.getByLabel("Name, user, state or #number").fill("COHORT");
  await texts(column(page, "History", 1), [`#${SOME} ${LONG_NAME}`]);
  await audit(page);
});

pageTest("use is summed over a period, with the jobs that wasted most", async (page) => {
  await visit(page, "?page=usage");
  await texts(column(page, "Use by user", 1), ["root"]);
  await table(page, "Most wasteful jobs").getByText(`#${FEW} few`).waitFor();
  await audit(page);
  await link(page, "Node").click();
  await table(page, "Use by node").getByText(BIG).waitFor();
  await page.getByLabel("to", { exact: true }).fill("2020-02-29");
  await page.getByText("Nothing ran in this period.").waitFor();
  await page.getByLabel("From").fill("2020-03-01");
  await page.getByText("The period ends before it starts.").waitFor();
});

pageTest("our jobs and Slurm's of the same number are kept apart", async (page) => {
  await visit(page, "?page=history");
  await link(page, "Slurm").click();
  await link(page, "#3 sweep").click();
  await texts(page.locator("h1"), ["Slurm #3 sweep"]);
  await page.getByRole("combobox", { name: /^Search/ }).fill("#3");
  await page.getByRole("option", { name: "Slurm #3 sweep" }).waitFor();
  await page.getByRole("option", { name: "#3 primes" }).click();
  await texts(page.locator("h1"), ["#3 primes"]);
});
