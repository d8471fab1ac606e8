// All jobs, searched and paged by the server.

import { address, here } from "../core/address.js";
import { el, update } from "../core/dom.js";
import { boundInput, card, choice, empty } from "../parts/widgets.js";
import { chosenSource } from "../parts/work.js";
import { endedTable, JobPager, slurmsAge, tabs } from "./parts.js";

const JOBS_A_PAGE = 100;
const STATES = { all: "All", done: "Done", failed: "Failed", cancelled: "Cancelled" };

/** A search may read every job, so an answer lasts this many times as long as it took. */
const REST_FACTOR = 20;

/** @returns {Page} */
export function create() {
  const search = boundInput("q", "Name, user, state or #number");
  const [top, notices, list] = ["", "stack", "stack"].map((name) => el("div", name));
  const pager = new JobPager("before");
  let [shown, due] = ["", 0];

  /** @param {Grid} grid */
  async function refresh(grid) {
    const [q, began] = [search.sync(), performance.now()];
    if (shown === location.search && began < due) return;
    const [state, user] = ["state", "user"].map((name) => address().get(name) ?? "");
    const asked = location.search;
    const page = await pager.fetch(
      { source: chosenSource(grid), state: Object.hasOwn(STATES, state) ? state : "all", user, q },
      JOBS_A_PAGE);
    [shown, due] = [asked, began + REST_FACTOR * (performance.now() - began)];

    update(top, tabs(grid, "history"));
    update(notices, slurmsAge(grid, page.as_of));
    update(list, card("History", [
      user && el("a", { class: "chip", href: here({ user: null }), title: "Show all users" }, user),
      choice("State", "state", STATES)],
    page.jobs.length ? endedTable("History", page.jobs) : empty("No job matches."),
    el("footer", {}, pager.links("More jobs", page))));
  }

  return {
    element: el("div", "page", el("div", "top", top, search.element), notices, list),
    refresh,
  };
}
