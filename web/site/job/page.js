// One job: where its tasks ran and why, what they used, and what its nodes were doing.

import { address, queryString } from "../core/address.js";
import { attempt, get, Refusal } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { duration, minute, moment, plain } from "../core/format.js";
import { exactly, slurmsAge } from "../jobs/parts.js";
import { badge, heading, stat } from "../parts/widgets.js";
import { chosenSource, isActive, jobTitle, progressBar } from "../parts/work.js";
import { attemptCard, attemptQuery } from "./attempts.js";
import { measureCard } from "./measures.js";
import { Hosts, NodeCharts, shareCard } from "./nodes.js";
import { taskCard } from "./task.js";
import { Timeline, zoom } from "./timeline.js";
import { chosenTask, taskTime } from "./words.js";

const MOST_ATTEMPTS = 3000;

/** Going through a job takes the dispatcher's time, so a large one is asked about less often. */
const REST_MS_A_TASK = 0.6;
const LONGEST_REST_MS = 5000;

/** gmetad shares its answers for a moment, so just after a job's end one may be from before. */
const SHARED_SECONDS = 2;

/** @param {Job} job @param {number} now */
function figures(job, now) {
  const left = job.seconds_left;
  const stopped = job.kind === "gang" && job.state === "failed" ? "aborted" : "cancelled";
  /** @param {[count: number, what: string][]} counts */
  const some = (...counts) => counts.filter(([count]) => count > 0)
    .map(([count, what]) => `${plain(count)} ${what}`).join(", ");
  return [
    stat(job.kind === "gang" ? "Ranks done" : "Tasks done", exactly(job.succeeded + job.failed),
      { note: `of ${plain(job.tasks)}` }),
    isActive(job) &&
      stat("Running", exactly(job.running), { note: `${plain(job.waiting)} waiting` }),
    stat("Failed", exactly(job.failed), {
      note: some([job.retried, "retried"], [job.requeued, "requeued"]),
      tone: job.failed ? "bad" : "",
    }),
    (job.cancelled > 0 || (!isActive(job) && job.waiting > 0)) &&
      stat("Not finished", exactly(job.cancelled + (isActive(job) ? 0 : job.waiting)),
        { note: some([job.cancelled, stopped], [isActive(job) ? 0 : job.waiting, "never ran"]) }),
    job.kind !== "gang" &&
      stat("A task takes", taskTime(job.task_seconds), { note: "on average" }),
    stat(isActive(job) ? "So far" : "Took",
      duration(job.started && (job.ended ?? now) - job.started).split(" "),
      { note: job.started !== null && `from ${moment(job.started)}` }),
    isActive(job) && left !== null && !job.reason && stat("Left",
      duration(Math.ceil(left)).split(" "), { note: `until about ${minute(now + left)}` }),
  ];
}

/** @param {Job} job */
function title(job) {
  const facts = job.source ? [job.user, `partition ${job.partition}`]
    : [job.user, job.kind, `policy ${job.policy}`];
  return el("div", {},
    heading([["Jobs", queryString({ page: "jobs", source: job.source })]],
      jobTitle(job.id, job.name, job.source), badge(job.state)),
    el("p", "facts", [...facts, `submitted ${moment(job.submitted)}`].join(" · ")),
    job.command && el("pre", "command", job.command));
}

/** @param {string} route @param {Query} query */
async function optional(route, query) {
  const answer = await attempt(route, query);
  return answer instanceof Refusal ? undefined : answer;
}

/** @typedef {{version: string, restMs: number}} Pace */

/** @param {Job} job @param {number} now @returns {Pace} */
function paceOf(job, now) {
  const isSettled = job.ended !== null && now - job.ended > SHARED_SECONDS;
  return {
    version: JSON.stringify([job.state, job.ended && job.cpu_seconds]),
    restMs: isSettled ? Infinity : Math.min(job.tasks * REST_MS_A_TASK, LONGEST_REST_MS),
  };
}

/**
 * Asks again when the question or the job's version is new, or the answer old.
 * @returns {(pace: Pace, query: Query, ask: (query: Query) => Promise<any>) => Promise<any>}
 */
function resting() {
  /** @type {{asked: string, due: number, answer: unknown} | undefined} */
  let last;
  return async ({ version, restMs }, query, ask) => {
    const asked = JSON.stringify([query, version]);
    if (last?.asked !== asked || performance.now() >= last.due) {
      const answer = await ask(query);
      last = { asked, answer, due: performance.now() + restMs };
    }
    return last.answer;
  };
}

/** @param {Grid} grid @param {Job} job @param {Query} query */
async function getTask(grid, job, query) {
  /** @type {JobDetails | undefined} */
  const details = await optional("job", query);
  const own = details && !job.source && { job: job.id, task: query.task };
  const [why, output] = await Promise.all([
    own && !details.attempts.length ? optional("why", own) : undefined,
    own && grid.show_commands && details.attempts.length ? optional("output", own) : undefined]);
  return { number: Number(query.task), details, reasons: why?.lines, output };
}

/** From the listing, which answers at once for a job of any size. @param {Query} query */
async function getSummary({ source, job }) {
  /** @type {Job[]} */
  const [found] = /^[1-9]\d*$/.test(String(job))
    ? await get("jobs", { source, state: "all", q: `#${job}` }) : [];
  return found ?? /** @type {Job} */ (await get("job", { source, job, attempts: 0 }));
}

/** @returns {Page} */
export function create() {
  const [top, notices, strip, progress, measures, attempts, shares, chosen] =
    ["top", "stack", "strip", "job-progress", "stack", "stack", "stack", "chosen"]
      .map((name) => el("div", name));
  const [hosts, charts] = [new Hosts(), new NodeCharts()];
  const timeline = new Timeline(hosts);
  const [lastDetails, lastAttempts, lastTask] = [resting(), resting(), resting()];
  /** @type {JobDetails | undefined} Once nothing about it can change. */
  let final;

  /** @param {Grid} grid */
  async function refresh(grid) {
    const query = { source: chosenSource(grid), job: address().get("job") };
    const job = final ?? await getSummary(query);
    const [now, task, zoomed] = [job.as_of ?? grid.time, chosenTask(), zoom()];
    update(top, title(job));
    update(notices, job.reason && el("p", `notice ${isActive(job) ? "" : "warn"}`,
      isActive(job) && !job.running && job.waiting > 0 && "It waits: ", job.reason),
    isActive(job) && slurmsAge(grid, job.as_of));
    update(strip, figures(job, now));
    update(progress, progressBar(job));

    const pace = paceOf(job, grid.time);
    const during = zoomed && job.started &&
      { from: job.started + zoomed.from, to: job.started + zoomed.to };
    /** @type {[JobDetails, AttemptPage, import("./task.js").Task | false, any, void]} */
    const [details, page, opened, why] = await Promise.all([
      lastDetails(pace, { ...query, attempts: MOST_ATTEMPTS, ...during },
        (all) => get("job", all)),
      lastAttempts(pace, { ...query, ...attemptQuery() }, (all) => get("job_attempts", all)),
      task !== null && lastTask(pace, { ...query, task }, (all) => getTask(grid, job, all)),
      !job.started && !job.source && optional("why", { job: job.id }),
      hosts.follow(job, grid.time)]);
    if (details.ended && !details.source) final = details;
    hosts.learn(details);
    timeline.show(details, now, why ? why.lines : []);
    update(measures, measureCard(details));
    update(attempts, attemptCard(details, page, hosts));
    update(shares, shareCard(details, hosts));
    update(chosen, opened && taskCard(job, opened, hosts));
    await charts.show(details, hosts);
  }

  return {
    element: el("div", "page job", top, notices, strip, progress, timeline.element, measures,
      attempts, shares, charts.element, chosen),
    refresh,
  };
}
