// One job that has ended, one that runs, and behind it more that wait than a page lists.

import { visit } from "./chromium.js";
import { column } from "./lists.js";
import { figure, pageTest, texts } from "./session.js";

pageTest("a long queue is counted whole, and hides nothing that runs or ran", async (page) => {
  await visit(page, "?");
  await page.locator(".side").getByRole("link", { name: "#2 oldest" }).waitFor();
  await page.getByRole("link", { name: /^All 1,?201$/ }).click();
  await texts(figure(page, "Jobs running"), ["1"]);
  await texts(figure(page, "Jobs waiting"), ["1,200"]);
  await page.getByText("50 of 1,200 jobs").waitFor();
  await texts(column(page, "Running", 1), ["#2 oldest"]);
  await texts(column(page, "Jobs that have ended", 1), ["#1 gone"]);
});

pageTest("the server pages and searches it", async (page) => {
  await visit(page, "?page=jobs");
  await page.getByRole("link", { name: "Older" }).click();
  await texts(column(page, "Waiting", 1).first(), ["#1152 true"]);
  await page.getByLabel("Filter by name").fill("#1200");
  await texts(column(page, "Waiting", 1), ["#1200 true"]);
  await page.getByRole("combobox").fill("#1");
  await page.getByRole("option", { name: "#1 gone" }).waitFor();
});
