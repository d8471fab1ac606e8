// Reading the tables of the pages about jobs.

export const table = (page, name) =>
  page.getByRole("group", { name, exact: true }).locator("table");
export const column = (page, name, place) => table(page, name).locator(`td:nth-child(${place})`);
export const note = (page, label) => page.locator(`.stat:has(.label:text-is("${label}")) .note`);

/** The texts of the cells that do not show all that they hold. */
export const cutCells = (page) => page.locator(".job-list td, .attempt-list td, .track .label a")
  .evaluateAll((cells) => cells.filter((cell) => cell.scrollWidth > cell.clientWidth + 1)
    .map((cell) => cell.textContent));
