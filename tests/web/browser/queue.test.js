// One job that runs, and behind it more that wait than a page lists.

import { visit } from "./chromium.js";
import { figure, pageTest, texts } from "./session.js";

pageTest("a long queue is counted whole, and does not hide what runs", async (page) => {
  await visit(page, "?");
  await page.locator(".side").getByRole("link", { name: "#1 oldest" }).waitFor();
  await page.getByRole("link", { name: /^All 1,?201$/ }).click();
  await texts(figure(page, "Jobs running"), ["1"]);
  await page.getByText(/^1,?200 waiting$/).waitFor();
  await page.getByText("at least 500 waiting").waitFor();
  await page.getByText(/^501 of 1,?201 jobs$/).waitFor();
  const queue = page.getByRole("group", { name: "Queue", exact: true });
  await texts(queue.locator("td").first(), ["#1 oldest"]);
});
