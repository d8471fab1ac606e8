// How jobs appear, wherever they do.

import { jobLink } from "../core/address.js";
import { get } from "../core/api.js";
import { el } from "../core/dom.js";
import { counted, duration, plain } from "../core/format.js";

/** @param {number} id @param {string} name */
export const jobTitle = (id, name) => `#${id} ${name}`.trim();

/** @param {number} id @param {string} name */
export const jobAnchor = (id, name) => el("a", { href: jobLink(id) }, jobTitle(id, name));

/** @param {Job} job */
export const isActive = (job) => job.state === "waiting" || job.state === "running";

/**
 * The newest `limit` of the jobs that run, and of those that wait. They are asked for apart, since
 * in a long queue all the newest wait.
 * @param {number} limit
 * @returns {Promise<JobPage>}
 */
export async function getQueue(limit) {
  /** @type {JobPage[]} */
  const [running, waiting] = await Promise.all(
    ["running", "waiting"].map((state) => get("jobs", { state, limit, page: "true" })));
  // A job that starts between the two answers may be in both.
  const jobs = new Map([...waiting.jobs, ...running.jobs].map((job) => [job.id, job]));
  return { jobs: [...jobs.values()], running: running.running, waiting: running.waiting };
}

/** @param {Job} job */
export function progressBar(job) {
  const parts = /** @type {const} */ (["succeeded", "failed", "running"]);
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
  if (job.state !== "running") return job.reason || job.state;
  return job.seconds_left === null ? "running" : `${duration(Math.ceil(job.seconds_left))} left`;
}

/**
 * What runs on each node, the largest share first.
 * @param {Running[]} running
 */
export function workByNode(running) {
  /** @type {Map<string, Running[]>} */
  const nodes = new Map();
  for (const work of running.toSorted((a, b) => b.tasks - a.tasks || a.job - b.job)) {
    nodes.set(work.node, [...(nodes.get(work.node) ?? []), work]);
  }
  return nodes;
}
