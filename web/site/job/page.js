// One job: where its tasks ran and why, beside what each node could give at the time.

import { address, linkTo } from "../core/address.js";
import { attempt, get, Refusal } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { duration, minute, moment, plain, split } from "../core/format.js";
import { badge, countOf, heading, stat } from "../parts/widgets.js";
import { isActive, jobTitle, progressBar } from "../parts/work.js";
import { chosenTask, failureCard, nodeCard, taskCard } from "./cards.js";
import { Timeline } from "./timeline.js";

const MOST_ATTEMPTS = 5000;

/** Listing attempts takes the dispatcher's time, so a long list is asked for less often. */
const REST_MS_AN_ATTEMPT = 0.6;

/** @param {Job} job @param {number} now */
function figures(job, now) {
  const done = job.succeeded + job.failed;
  const left = job.seconds_left;
  const requeued = job.requeued ? `, ${plain(job.requeued)} requeued` : "";
  return [
    stat("Tasks done", countOf(done), { note: `of ${plain(job.tasks)}` }),
    isActive(job) &&
      stat("Running", countOf(job.running), { note: `${plain(job.waiting)} waiting` }),
    stat("Failed", countOf(job.failed),
      { note: `${plain(job.retried)} retried${requeued}`, tone: job.failed ? "bad" : "" }),
    stat("A task takes", split(job.task_seconds, "s"), { note: "on average" }),
    stat(isActive(job) ? "So far" : "Took",
      duration(job.started && (job.ended ?? now) - job.started).split(" "),
      { note: job.started !== null && `from ${moment(job.started)}` }),
    isActive(job) && stat("Left", duration(left && Math.ceil(left)).split(" "),
      { note: left !== null && `until about ${minute(now + left)}` }),
  ];
}

/** @param {Job} job */
function title(job) {
  return el("div", {},
    heading([["Jobs", linkTo({ page: "jobs" })]], jobTitle(job.id, job.name), badge(job.state)),
    el("p", "facts", `${job.user} · ${job.kind} · policy ${job.policy} · `,
      `submitted ${moment(job.submitted)}`),
    job.command && el("pre", "command", job.command));
}

/** @param {string} route @param {Query} query */
async function optional(route, query) {
  const answer = await attempt(route, query);
  return answer instanceof Refusal ? undefined : answer;
}

/** @returns {Page} */
export function create() {
  const id = address().get("job");
  const [top, notices, strip, progress, chosen, cards] =
    ["top", "stack", "strip", "job-progress", "stack", "pair"].map((name) => el("div", name));
  const timeline = new Timeline();
  /** @type {JobDetails | undefined} */
  let known;
  let due = 0;

  async function fetchJob() {
    /** @type {JobDetails} */
    const job = await get("job", { job: id, attempts: MOST_ATTEMPTS });
    known = job;
    due = job.ended ? Infinity : performance.now() + job.attempts.length * REST_MS_AN_ATTEMPT;
    return job;
  }

  /** @param {Grid} grid */
  async function refresh(grid) {
    const task = chosenTask();
    const job = known && performance.now() < due ? known : await fetchJob();
    /** @type {[{lines: string[]} | undefined, TaskOutput | undefined]} */
    const [why, output] = await Promise.all([
      task !== null || !job.attempts.length ? optional("why", { job: id, task }) : undefined,
      task !== null && grid.show_commands ? optional("output", { job: id, task }) : undefined]);

    update(top, title(job));
    update(notices, job.reason && el("p", `notice ${isActive(job) ? "" : "warn"}`, job.reason));
    update(strip, figures(job, grid.time));
    update(progress, progressBar(job));
    timeline.show(job, grid.time, task === null ? why?.lines : undefined);
    update(chosen, task !== null && taskCard(job, task, why?.lines ?? [], output));
    update(cards, nodeCard(job), failureCard(job));
  }

  return {
    element: el("div", "page job", top, notices, strip, progress, timeline.element, chosen, cards),
    refresh,
  };
}
