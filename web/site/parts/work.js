// How jobs appear, wherever they do. They come from the dispatcher, from Slurm, or from both.

import { address, queryString } from "../core/address.js";
import { get } from "../core/api.js";
import { el } from "../core/dom.js";
import { counted, duration, plain } from "../core/format.js";

/** @param {Grid} grid @returns {Source[]} */
export const sourcesOf = (grid) => /** @type {Source[]} */ (
  [grid.dispatcher && "vagus", grid.slurm && "slurm"].filter(Boolean));

/** @param {Grid} grid */
export const hasJobs = (grid) => sourcesOf(grid).length > 0;

/** The one that this page is about. @param {Grid} grid @returns {Source} */
export const chosenSource = (grid) =>
  (address().get("source") === "slurm" ? "slurm" : sourcesOf(grid)[0] ?? "vagus");

/** @param {number} id @param {string} name @param {Source} [source] */
export const jobTitle = (id, name, source) =>
  `${source === "slurm" ? "Slurm " : ""}#${id} ${name}`.trim();

/** @param {number} id @param {Source} [source] */
export const jobLink = (id, source) =>
  queryString({ job: id, source: source === "slurm" ? source : null });

/** @param {number} id @param {string} name @param {Source} [source] */
export const jobAnchor = (id, name, source) =>
  el("a", { href: jobLink(id, source) }, jobTitle(id, name, source));

/** @param {Job} job */
export const isActive = (job) => job.state === "waiting" || job.state === "running";

/**
 * The newest `limit` jobs that match. The server may answer with less before it is through.
 * @param {Query} query
 * @param {number} limit
 * @returns {Promise<JobPage>}
 */
export async function getJobs(query, limit) {
  /** @type {JobPage} */
  const page = await get("jobs", { ...query, limit, page: "true" });
  if (!page.next || page.jobs.length === limit) return page;
  const rest = await getJobs({ ...query, before: page.next }, limit - page.jobs.length);
  return { ...rest, jobs: [...page.jobs, ...rest.jobs] };
}

/**
 * The newest `limit` of the jobs that run, and of those that wait. They are asked for apart, since
 * in a long queue all the newest wait.
 * @param {Grid} grid
 * @param {number} limit
 * @returns {Promise<JobPage>}
 */
export async function getQueue(grid, limit) {
  const queue = { jobs: /** @type {Job[]} */ ([]), running: 0, waiting: 0 };
  await Promise.all(sourcesOf(grid).map(async (source) => {
    /** @type {JobPage[]} */
    const [running, waiting] = await Promise.all(["running", "waiting"].map((state) =>
      get("jobs", { source, state, limit, page: "true" })));
    // A job that starts between the two answers may be in both.
    const jobs = new Map([...waiting.jobs, ...running.jobs].map((job) => [job.id, job]));
    queue.jobs.push(...jobs.values());
    queue.running += running.running;
    queue.waiting += running.waiting;
  }));
  return queue;
}

/** @param {Grid} grid @returns {Promise<Running[]>} */
export const getRunning = async (grid) =>
  (await Promise.all(sourcesOf(grid).map((source) => get("running", { source })))).flat();

/**
 * For a number, that job comes first.
 * @param {Source} source
 * @param {string} text
 * @param {number} limit
 */
export async function findJobs(source, text, limit) {
  const searches = /^\d+$/.test(text) ? [`#${text}`, text] : [text];
  const pages = await Promise.all(searches.map((q) => getJobs({ source, state: "all", q }, limit)));
  const jobs = new Map(pages.flatMap((page) => page.jobs).map((job) => [job.id, job]));
  return [...jobs.values()].slice(0, limit);
}

/** @param {Job} job */
export function progressBar(job) {
  const parts = /** @type {const} */ (["succeeded", "failed", "cancelled", "running"]);
  const label = `Of ${counted(job.tasks, "task")}, ` +
    parts.map((part) => `${job[part]} ${part}`).join(", ");
  return el("span", { class: "progress", role: "img", "aria-label": label, title: label },
    parts.map((part) => job[part] > 0 &&
      el("span", { class: part, style: `width: ${100 * job[part] / job.tasks}%` })));
}

/** @param {Job} job */
export const tasksDone = (job) => `${plain(job.succeeded + job.failed)} / ${plain(job.tasks)}`;

/** @param {Job} job */
export function outlook(job) {
  if (job.reason || job.state !== "running") return job.reason || job.state;
  return job.seconds_left === null ? "running" : `${duration(Math.ceil(job.seconds_left))} left`;
}

/** Slurm may know a host by the first part of its name. @param {string} host */
export const withoutDomain = (host) => host.replace(/\..*/, "");

/** @extends {Map<string, Running[]>} */
class WorkByHost extends Map {
  /** @param {string} host */
  get(host) {
    const slurms = host.includes(".")
      ? super.get(withoutDomain(host))?.filter(({ source }) => source) ?? [] : [];
    return slurms.length ? [...super.get(host) ?? [], ...slurms] : super.get(host);
  }
}

/**
 * What runs on each node, the largest share first.
 * @param {Running[]} running
 * @returns {Map<string, Running[]>}
 */
export function workByNode(running) {
  /** @type {Map<string, Running[]>} */
  const nodes = new Map();
  for (const work of running.toSorted((a, b) => b.tasks - a.tasks || a.job - b.job)) {
    nodes.set(work.node, [...(nodes.get(work.node) ?? []), work]);
  }
  return new WorkByHost(nodes);
}
