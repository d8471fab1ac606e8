// What the pages say of the jobs that test_stopped_pages.py has run.

import { visit } from "./chromium.js";
import { column, note, table } from "./lists.js";
import { figure, pageTest, texts } from "./session.js";

pageTest("a move is no failure, and shows both nodes", async (page) => {
  await visit(page, `?job=${process.env.MOVED}`);
  await texts(figure(page, "Failed"), ["0"]);
  await texts(note(page, "Failed"), ["1 requeued"]);
  await texts(column(page, "Attempts", 2), ["requeued", "succeeded"]);
  await texts(column(page, "Attempts", 3), ["loaded", "spare"]);
  await table(page, "Attempts")
    .getByText("moved to another node; load on its node starved it of CPU").waitFor();
});

pageTest("a halt fails only the task that failed", async (page) => {
  await visit(page, `?job=${process.env.HALTED}`);
  await texts(figure(page, "Failed"), ["1"]);
  await texts(column(page, "Attempts", 2), ["failed", "cancelled", "cancelled"]);
});
