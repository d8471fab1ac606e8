// What the pages about jobs share.

import { address, here, queryString } from "../core/address.js";
import { el } from "../core/dom.js";
import { ago, duration, moment, NOTHING, plain } from "../core/format.js";
import { badge, heading, segments, table } from "../parts/widgets.js";
import {
  chosenSource, getJobs, jobLink, jobTitle, progressBar, sourcesOf, tasksDone,
} from "../parts/work.js";

const TABS = { jobs: "Queue", history: "History", usage: "Use" };
const SOURCE_NAMES = { vagus: "Vagus", slurm: "Slurm" };

/** With every digit, for a `stat`. @param {number} count */
export const exactly = (count) => [plain(count)];

/** A whole number from the address, or 0. @param {string} name */
export const numberIn = (name) => Number(/^\d{1,15}$/.exec(address().get(name) ?? "")?.[0] ?? 0);

/** @param {Grid} grid @param {keyof typeof TABS} current */
export function tabs(grid, current) {
  const [source, q] = ["source", "q"].map((name) => address().get(name));
  return heading([], "Jobs", [
    segments("Pages of jobs", Object.entries(TABS).map(([page, text]) => (
      { text, href: queryString({ page, source, q }), current: page === current }))),
    sourcesOf(grid).length > 1 && segments("Whose jobs", sourcesOf(grid).map((one) => ({
      text: SOURCE_NAMES[one], current: one === chosenSource(grid),
      href: queryString({ page: current, source: one === "slurm" ? one : null, q }),
    })))]);
}

/** Slurm is asked only now and then. @param {Grid} grid @param {Maybe | undefined} asOf */
export function slurmsAge(grid, asOf) {
  if (asOf === undefined) return false;
  const problems = grid.problems.filter((problem) => problem.includes("Slurm's jobs"));
  const age = asOf === null ? "Slurm has not answered yet."
    : `As Slurm told it ${ago(grid.time - asOf)}.`;
  return problems.length ? el("p", "notice warn", `${age} gmetad says: ${problems.join("; ")}`)
    : el("p", "facts", age);
}

/**
 * Links to other parts of a list.
 * @param {string} label
 * @param {Record<string, Query | false>} steps By their texts; false for one that leads nowhere.
 */
export function pager(label, steps) {
  const choices = Object.entries(steps).flatMap(([text, changes]) => (
    changes ? [{ text, href: here(changes), current: false }] : []));
  return choices.length > 0 && segments(label, choices);
}

/** One page of a list of jobs, whose place is a parameter of the address. */
export class JobPager {
  #name;
  #filter = "";

  /** @param {string} name Of that parameter. */
  constructor(name) {
    this.#name = name;
  }

  /** @param {Query} query @param {number} limit */
  fetch(query, limit) {
    // A new search starts at the newest job.
    const filter = JSON.stringify(query);
    if (this.#filter && filter !== this.#filter) {
      history.replaceState(history.state, "", here({ [this.#name]: null }));
    }
    this.#filter = filter;
    return getJobs({ ...query, before: numberIn(this.#name) || null }, limit);
  }

  /** @param {string} label @param {JobPage} page */
  links(label, { next }) {
    return pager(label, {
      Newest: numberIn(this.#name) > 0 && { [this.#name]: null },
      Older: Boolean(next) && { [this.#name]: next },
    });
  }
}

/** @param {Job} job */
const took = ({ started, ended }) => duration(started && ended && ended - started);

/** @type {Record<string, (job: Job) => Child>} */
const CELLS = {
  Job: (job) => el("a", { href: jobLink(job.id, job.source) }, jobTitle(job.id, job.name)),
  User: (job) => job.user,
  State: (job) => badge(job.state),
  Progress: progressBar,
  ">Done": tasksDone,
  ">Failed": (job) => (job.failed ? el("b", "bad", plain(job.failed)) : NOTHING),
  ">Running": (job) => plain(job.running),
  ">Tasks": (job) => plain(job.tasks),
  ">Took": took,
  Submitted: (job) => moment(job.submitted),
  Ended: (job) => (job.ended ? moment(job.ended) : NOTHING),
};

/** It fills a cell of the table, and a phone leaves it out. @param {string} text */
const filler = (text) => el("span", "filler", text);

/**
 * On a phone the table has no heading, so figures carry theirs.
 * @param {string} column
 * @param {Child} content
 */
function labelled(column, content) {
  if (content === NOTHING) return filler(NOTHING);
  return ["Job", "User", "State", "Progress"].includes(column)
    ? content : el("span", { "data-label": column.replace(">", "").toLowerCase() }, content);
}

/**
 * @param {string} label
 * @param {Job[]} jobs
 * @param {string[]} columns Of CELLS.
 * @param {[title: string, text: (job: Job) => string]} remark The last column.
 */
export function jobTable(label, jobs, columns, [title, text]) {
  return el("div", "job-list", table(label, [...columns, title], jobs.map((job) => [
    ...columns.map((name) => labelled(name, CELLS[name](job))),
    text(job) === job.state ? filler(job.state) : text(job)])));
}

/** @param {string} label @param {Job[]} jobs */
export const endedTable = (label, jobs) => jobTable(label, jobs,
  ["Job", "User", "State", ">Done", ">Failed", ">Took", "Ended"], ["Reason", (job) => job.reason]);
