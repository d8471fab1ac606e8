// The cards under a job's timeline: the chosen task, the nodes' shares, and what went wrong.

import { address, here, hostLink } from "../core/address.js";
import { el } from "../core/dom.js";
import { byName, counted, duration, moment, NOTHING, plain, quantity } from "../core/format.js";
import { badge, card, meter, table } from "../parts/widgets.js";

const MOST_ROWS = 100;

export function chosenTask() {
  const text = address().get("task") ?? "";
  return /^\d+$/.test(text) ? Number(text) : null;
}

/** @param {string} name */
const nodeAnchor = (name) => el("a", { href: hostLink(null, name) }, name);

/** @param {Attempt} attempt */
export const ending = ({ outcome, detail }) => (detail ? `${outcome}; ${detail}` : outcome);

/**
 * "" for one that was not measured.
 * @param {Attempt} attempt
 */
export function used({ cpu_seconds: cpu, peak_memory: memory }) {
  return [cpu !== null && `${duration(cpu)} of CPU`,
    memory !== null && `up to ${quantity(memory, "bytes")} of memory`].filter(Boolean).join(", ");
}

/** @param {Attempt} attempt */
function attemptItem(attempt) {
  const { state, node, start, seconds, why } = attempt;
  return el("li", {},
    el("div", "words", badge(state), nodeAnchor(node),
      el("span", "muted", `${moment(start)}, for ${duration(seconds)}`),
      el("b", {}, ending(attempt))),
    used(attempt) && el("div", {}, el("span", "muted", "Used: "), used(attempt)),
    el("div", {}, el("span", "muted", "Why there: "), why));
}

/** @param {string} label @param {string} text */
function printed(label, text) {
  return text && [el("h3", {}, label),
    el("pre", { class: "printed", tabindex: 0, role: "group", "aria-label": label }, text)];
}

/**
 * @param {JobDetails} job
 * @param {number} task
 * @param {string[]} reasons
 * @param {TaskOutput | undefined} output
 */
export function taskCard(job, task, reasons, output) {
  const attempts = job.attempts.filter((attempt) => attempt.task === task);
  const close = el("a", { href: here({ task: null }) }, "Close");
  const element = card(`Task ${task}`, close,
    attempts.length
      ? el("ol", "attempts", attempts.map(attemptItem))
      : el("p", {}, reasons.join(" ") || "This job has no such task."),
    output && [printed("Output", output.output), printed("Error output", output.errors),
      output.truncated && el("p", "muted", "This is only the start; vagus logs prints it all.")]);
  element.classList.add("task");
  element.tabIndex = 0;
  return element;
}

/** @param {JobDetails} job */
export function nodeCard(job) {
  const all = job.nodes.reduce((sum, node) => sum + node.tasks, 0);
  const most = job.nodes.reduce((sofar, node) => Math.max(sofar, node.tasks), 0);
  const rows = job.nodes.toSorted((a, b) => b.tasks - a.tasks || byName(a.name, b.name))
    .slice(0, MOST_ROWS).map(({ name, tasks, failed, seconds }) => [
      nodeAnchor(name), el("span", "gauge", meter(tasks / most), quantity(100 * tasks / all, "%")),
      plain(tasks), failed ? el("b", "bad", plain(failed)) : NOTHING,
      tasks ? duration(seconds / tasks) : NOTHING]);
  return rows.length > 0 && card("Who ran what", null,
    table("Nodes of this job", ["Node", "Share", ">Tasks", ">Failures", ">A task took"], rows));
}

/** @param {JobDetails} job */
export function failureCard(job) {
  const bad = job.attempts.filter(({ state }) => state === "failed" || state === "retried");
  const rows = bad.slice(-MOST_ROWS).reverse().map((attempt) => [
    el("a", { href: here({ task: attempt.task }) }, `Task ${attempt.task}`), badge(attempt.state),
    ending(attempt), nodeAnchor(attempt.node), moment(attempt.start + attempt.seconds)]);
  const note = bad.length > rows.length &&
    `the last ${rows.length} of ${counted(bad.length, "attempt")}`;
  return job.attempts.length > 0 && card("Failures and retries", el("span", "muted", note),
    rows.length ? table("Failures and retries", ["Task", "State", "Reason", "Node", "Ended"], rows)
      : el("p", "calm", "No task has failed or been retried."));
}
