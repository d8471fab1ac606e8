// The queue, the jobs that have ended, and the nodes that run them.

import { hostLink } from "../core/address.js";
import { get } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { byName, counted, duration, moment, NOTHING, plain, quantity } from "../core/format.js";
import {
  badge, boundInput, card, countOf, empty, heading, meter, stat, table,
} from "../parts/widgets.js";
import {
  getQueue, isActive, jobAnchor, jobTitle, outlook, progressBar, tasksDone, workByNode,
} from "../parts/work.js";

const MOST_ROWS = 200;
const MOST_QUEUED = 500; // of each state
const SOURCES = new Map([["none", "no metrics, so its weight is its capacity"],
  ["tunnelled", "metrics come through its worker"]]);

/** @template Item @param {Item[]} items @param {(item: Item) => number} figure */
const total = (items, figure) => items.reduce((sum, item) => sum + figure(item), 0);

/** @param {JobPage} active @param {WorkerNode[]} nodes @param {Running[]} work */
function figures({ jobs, running, waiting }, nodes, work) {
  const up = nodes.filter(({ state }) => state === "up");
  const used = Math.ceil(total(nodes, (node) => node.used_exact));
  const slots = total(up, (node) => node.slots);
  const atLeast = jobs.length < running + waiting ? "at least " : "";
  return [
    stat("Jobs running", countOf(running), { note: `${plain(waiting)} waiting` }),
    stat("Tasks running", countOf(total(work, (some) => some.tasks)),
      { note: `${atLeast}${plain(total(jobs, (job) => job.waiting))} waiting` }),
    stat("Slots in use", countOf(used), { note: `of ${plain(slots)}`, share: used / slots }),
    stat("Nodes up", countOf(up.length),
      { note: `of ${plain(nodes.length)}`, share: up.length / nodes.length }),
  ];
}

/** @param {Job} job */
function commonCells(job) {
  return [jobAnchor(job.id, job.name), job.user, badge(job.state), progressBar(job), tasksDone(job),
    job.failed ? el("b", "bad", plain(job.failed)) : NOTHING];
}

/** @param {string} label @param {string[]} columns The last ones. @param {Child[][]} rows */
const jobTable = (label, columns, rows) => el("div", "job-list",
  table(label, ["Job", "User", "State", "Progress", ">Tasks", ">Failed", ...columns], rows));

/** @param {JobPage} active @param {(job: Job) => boolean} matches */
function queue({ jobs, running, waiting }, matches) {
  const rows = jobs.filter(matches)
    .toSorted((a, b) => Number(b.running > 0) - Number(a.running > 0) || a.id - b.id)
    .map((job) => [...commonCells(job), plain(job.running), moment(job.submitted), outlook(job)]);
  const note = jobs.length < running + waiting &&
    `${plain(jobs.length)} of ${counted(running + waiting, "job")}`;
  return card("Queue", el("span", "muted", note), rows.length
    ? jobTable("Queue", [">Running", "Submitted", "Outlook"], rows)
    : jobs.length ? empty("No job in the queue matches.")
      : empty("Nothing is running or waiting.", ["Try ", el("code", {}, "vagus run --help")]));
}

/** @param {Job[]} jobs */
function ended(jobs) {
  const rows = jobs.map((job) => [...commonCells(job),
    duration(job.ended && job.started && job.ended - job.started),
    job.ended ? moment(job.ended) : NOTHING, job.reason]);
  return rows.length > 0 && card("Ended", null,
    jobTable("Jobs that have ended", [">Took", "Ended", "Reason"], rows));
}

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
  const [strip, lists] = [el("div", "strip"), el("div", "stack")];

  async function refresh() {
    /** @type {[JobPage, Job[], WorkerNode[], Running[]]} */
    const [active, latest, nodes, running] = await Promise.all([
      getQueue(MOST_QUEUED), get("jobs", { state: "all", limit: MOST_ROWS }), get("nodes"),
      get("running")]);
    const text = filter.sync().toLowerCase();
    /** @param {Job} job */
    const matches = (job) =>
      `${jobTitle(job.id, job.name)} ${job.user} ${job.state}`.toLowerCase().includes(text);
    update(strip, figures(active, nodes, running));
    update(lists, queue(active, matches),
      ended(latest.filter((job) => !isActive(job) && matches(job))),
      nodeTable(nodes, workByNode(running)));
  }

  return {
    element: el("div", "page", el("div", "top", heading([], "Jobs"), filter.element), strip, lists),
    refresh,
  };
}
