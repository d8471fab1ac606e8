// A site with more metrics and alerts than one answer holds. Its dispatcher never answers.

import { visit } from "./chromium.js";
import { pageTest } from "./session.js";

pageTest("each list of metrics says that it is cut", async (page) => {
  for (const address of ["?", "?page=compare", "?page=devices"]) {
    await visit(page, address);
    await page.getByText("Only the first 10,000 metrics").waitFor();
  }
}, { refusals: true });

pageTest("all alerts are counted, and can be reached", async (page) => {
  await visit(page, "?");
  await page.getByText("And 951 more").waitFor();
  await visit(page, "?page=alerts");
  await page.getByRole("link", { name: "More", exact: true }).click();
  await page.getByText("1,001 to 1,001").waitFor();
}, { refusals: true });

pageTest("a group of metrics says that not all have charts", async (page) => {
  await visit(page, "?h=a&m=net_latency_to_12");
  await page.getByText("Only the first 120 have charts").waitFor();
}, { refusals: true });

pageTest("a chart of more curves than were counted says so", async (page) => {
  await visit(page, "?vn=all");
  await page.getByText(/These are the first 100 of [\d,]+ or more curves/).waitFor();
}, { refusals: true });
