// The queue, the jobs that have just ended, and the nodes that run them.

import { hostLink, queryString } from "../core/address.js";
import { get } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { byName, counted, plain, quantity } from "../core/format.js";
import { badge, boundInput, card, empty, meter, stat, table } from "../parts/widgets.js";
import { chosenSource, getJobs, jobAnchor, outlook, workByNode } from "../parts/work.js";
import { endedTable, exactly, JobPager, jobTable, slurmsAge, tabs } from "./parts.js";

const JOBS_A_PAGE = 50;
const LATELY_ENDED = 10;
const MOST_ROWS = 200;
const SOURCES = new Map([["none", "no metrics, so its weight is its capacity"],
  ["tunnelled", "metrics come through its worker"]]);

/** @template Item @param {Item[]} items @param {(item: Item) => number} figure */
const total = (items, figure) => items.reduce((sum, item) => sum + figure(item), 0);

/** @param {JobPage} counts @param {Running[]} work @param {WorkerNode[] | undefined} nodes */
function figures({ running, waiting }, work, nodes) {
  const jobs = [stat("Jobs running", exactly(running)), stat("Jobs waiting", exactly(waiting))];
  if (!nodes) {
    return [jobs, stat("Nodes in use", exactly(new Set(work.map(({ node }) => node)).size))];
  }
  const up = nodes.filter(({ state }) => state === "up");
  const used = Math.ceil(total(nodes, (node) => node.used_exact));
  const slots = total(up, (node) => node.slots);
  return [jobs,
    stat("Tasks running", exactly(total(work, (some) => some.tasks))),
    stat("Slots in use", exactly(used), { note: `of ${plain(slots)}`, share: used / slots }),
    stat("Nodes up", exactly(up.length),
      { note: `of ${plain(nodes.length)}`, share: up.length / nodes.length }),
  ];
}

/**
 * @param {"Running" | "Waiting"} title
 * @param {JobPage} page
 * @param {JobPager} pager
 * @param {boolean} isFiltered
 */
function queueCard(title, page, pager, isFiltered) {
  const all = title === "Running" ? page.running : page.waiting;
  const columns = title === "Running"
    ? ["Job", "User", "Progress", ">Done", ">Failed", ">Running", "Submitted"]
    : ["Job", "User", ">Tasks", "Submitted"];
  const note = page.jobs.length < all && `${plain(page.jobs.length)} of ${counted(all, "job")}`;
  return all > 0 &&
    card(title, [el("span", "muted", note), pager.links(`More ${title.toLowerCase()}`, page)],
      page.jobs.length
        ? jobTable(title, page.jobs, columns, [title === "Running" ? "Outlook" : "Why", outlook])
        : el("p", "calm", isFiltered ? "None of them matches." : "There are no older ones."));
}

/** @param {Source} source */
const emptyQueue = (source) => card("Queue", null, empty("Nothing is running or waiting.",
  source === "vagus" && ["Try ", el("code", {}, "vagus run --help")]));

/** @param {WorkerNode[]} nodes @param {Map<string, Running[]>} work */
function nodeTable(nodes, work) {
  /** @param {WorkerNode} node */
  const rank = (node) => (node.state === "up" ? 1 : 0);
  const rows = nodes.toSorted((a, b) => rank(a) - rank(b) || byName(a.name, b.name))
    .slice(0, MOST_ROWS).map((node) => [
      el("a", { href: hostLink(null, node.name) }, node.name), badge(node.state),
      el("span", "gauge", meter(node.used_exact / node.slots),
        `${plain(node.used_exact)} / ${node.slots}`),
      plain(node.weight), quantity(node.foreign),
      el("span", "words", work.get(node.name)?.map((some) => jobAnchor(some.job, some.name))),
      node.reason || SOURCES.get(node.metrics),
    ]);
  const note = nodes.length > rows.length && `${rows.length} of ${counted(nodes.length, "node")}`;
  return card("Nodes", el("span", "muted", note), rows.length
    ? table("Nodes", ["Node", "State", "Slots", ">Weight", ">Other load", "Jobs", "Note"], rows)
    : empty("No node has joined.", ["Add one with ", el("code", {}, "vagus join")]));
}

/** @returns {Page} */
export function create() {
  const filter = boundInput("q", "Filter by name, user or state");
  const [top, notices, strip, lists] = ["", "stack", "strip", "stack"]
    .map((name) => el("div", name));
  const pagers = ["running_before", "waiting_before"].map((name) => new JobPager(name));

  /** @param {Grid} grid */
  async function refresh(grid) {
    const query = { source: chosenSource(grid), q: filter.sync() };
    /** @type {[JobPage, JobPage, JobPage, Running[], WorkerNode[] | undefined]} */
    const [running, waiting, ended, work, nodes] = await Promise.all([
      pagers[0].fetch({ ...query, state: "running" }, JOBS_A_PAGE),
      pagers[1].fetch({ ...query, state: "waiting" }, JOBS_A_PAGE),
      getJobs({ ...query, state: "ended" }, LATELY_ENDED),
      get("running", { source: query.source }),
      query.source === "vagus" ? get("nodes") : undefined]);
    const history = el("a", { href: queryString({ page: "history", ...query }) }, "All of them");

    update(top, tabs(grid, "jobs"));
    update(notices, slurmsAge(grid, running.as_of));
    update(strip, figures(running, work, nodes));
    update(lists, running.running + waiting.waiting === 0 && emptyQueue(query.source),
      queueCard("Running", running, pagers[0], Boolean(query.q)),
      queueCard("Waiting", waiting, pagers[1], Boolean(query.q)),
      ended.jobs.length > 0 &&
        card("Ended", ended.next ? history : null, endedTable("Jobs that have ended", ended.jobs)),
      nodes && nodeTable(nodes, workByNode(work)));
  }

  return {
    element: el("div", "page", el("div", "top", top, filter.element), notices, strip, lists),
    refresh,
  };
}
