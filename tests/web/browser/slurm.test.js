// Slurm's jobs on the pages of a monitor that has no dispatcher, and knows hosts by longer names.

import assert from "node:assert/strict";

import { visit } from "./chromium.js";
import { column, table } from "./lists.js";
import { audit, chart, figure, pageTest, texts } from "./session.js";

const { ARRAY, WIDE, HELD, SMALL, LARGE, CONTROLLER } = process.env;
const hostOf = (node) => `${node}.hpc.example.edu`;

pageTest("the overview and the queue have them", async (page) => {
  await visit(page, "?");
  await texts(page.locator(".tile .work"), [`root #${WIDE}`, `root #${WIDE}`]);
  await page.getByRole("navigation").getByRole("link", { name: "Jobs" }).click();
  await texts(figure(page, "Nodes in use"), ["2"]);
  await texts(column(page, "Waiting", 1), [`#${HELD} held`]);
  await table(page, "Waiting").getByText("it is held by its user").waitFor();
  await page.getByText(/^As Slurm told it/).waitFor();
  await audit(page);
});

pageTest("an array has its tasks, their use and the advice", async (page) => {
  await visit(page, "?");
  await page.getByRole("combobox", { name: /^Search/ }).fill("SWEEP");
  await page.getByRole("option", { name: "sweep" }).click();
  await texts(page.locator("h1"), [`Slurm #${ARRAY} sweep`]);
  await texts(column(page, "Attempts", 1), ["Task 3", "Task 1", "Task 2"]);
  await page.getByRole("columnheader", { name: "Memory, of 500 MiB" }).waitFor();
  await page.getByText(/^Asked for 500M, the largest used/).waitFor();
  await page.getByRole("link", { name: "Task 3" }).click();
  await texts(page.locator(".attempts b"), ["exit code 1"]);
  await audit(page);
});

pageTest("a job has its nodes' metrics, and they have the job", async (page) => {
  await visit(page, `?job=${WIDE}&source=slurm`);
  await page.locator(".track").getByTitle(LARGE).waitFor();
  await chart(page, "Load").scrollIntoViewIfNeeded();
  await chart(page, "Load").locator(".legend button").nth(1).waitFor();
  await page.locator(".track a").last().click();
  await texts(page.locator("h1"), [hostOf(SMALL)]);
  assert.match(await page.locator(".stay a").last().textContent(), new RegExp(`^Slurm #${WIDE} a`));
});

pageTest("their use is summed", async (page) => {
  await visit(page, "?page=usage");
  await table(page, "Most wasteful jobs").getByText(`Slurm #${ARRAY} sweep`).waitFor();
  await page.getByText(/attempts? not measured/).waitFor();
});

pageTest("when Slurm hangs, the page says how old it is", async (page) => {
  await visit(page, "?page=jobs");
  process.kill(Number(CONTROLLER), "SIGSTOP");
  try {
    await page.locator(".notice.warn").getByText(/As Slurm told it .* ago.*out of date/).waitFor();
    await texts(figure(page, "Jobs running"), ["1"]);
  } finally {
    process.kill(Number(CONTROLLER), "SIGCONT");
  }
});
