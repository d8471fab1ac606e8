// All the attempts of a job, which the server filters, sorts and pages.

import { address, here } from "../core/address.js";
import { el } from "../core/dom.js";
import { counted, moment, NOTHING, plain } from "../core/format.js";
import { numberIn, pager } from "../jobs/parts.js";
import { badge, card, meter, segments, table } from "../parts/widgets.js";
import { MEASURES } from "./measures.js";
import { argumentsOf } from "./task.js";
import { askedOf, ending, nameOf, unitOf } from "./words.js";

const ROWS_A_PAGE = 50;
const STATES = ["failed", "retried", "requeued", "aborted", "cancelled", "unknown", "running",
  "succeeded"];
const ORDERS = { trouble: "Failures first", task: "Number", seconds: "Time", cores: "Cores",
  memory: "Memory", gpu: "GPUs" };

/** What the address asks of the list. */
export function attemptQuery() {
  const [state, order, node] = ["state", "order", "node"].map((name) => address().get(name) ?? "");
  return {
    state: STATES.includes(state) ? state : "all",
    order: Object.hasOwn(ORDERS, order) ? order : "trouble",
    node, offset: Math.min(numberIn("offset"), 2 ** 31), limit: ROWS_A_PAGE,
  };
}

/** @param {Attempt} attempt @returns {Record<import("./measures.js").Measure, Maybe>} */
function measuresOf({ seconds, cpu_seconds: cpu, peak_memory: memory, gpu_seconds: gpu = null }) {
  /** @param {Maybe} busy */
  const rate = (busy) => (busy === null || !seconds ? null : busy / seconds);
  return { seconds, cores: rate(cpu), memory, gpu: rate(gpu) };
}

/** @param {JobDetails} job @param {Attempt[]} attempts @param {import("./nodes.js").Hosts} hosts */
function attemptTable(job, attempts, hosts) {
  const asked = askedOf(job);
  const measures = /** @type {import("./measures.js").Measure[]} */ (Object.keys(MEASURES))
    .filter((measure) => attempts.some((attempt) => measuresOf(attempt)[measure] !== null));
  const hasArguments = attempts.some(argumentsOf);
  const rows = attempts.map((attempt) => [
    el("a", { href: here({ task: attempt.task }) }, nameOf(job, attempt)), badge(attempt.state),
    ...(hasArguments ? [`${argumentsOf(attempt)}${attempt.arguments_cut ? "…" : ""}`] : []),
    hosts.placeOf(attempt), moment(attempt.start),
    ...measures.map((measure) => {
      const [value, request] = [measuresOf(attempt)[measure], asked[measure]];
      return el("span", "gauge", value !== null && request && meter(value / request),
        MEASURES[measure].text(value));
    }),
    ending(attempt) ?? NOTHING]);
  return el("div", "attempt-list", table("Attempts",
    [unitOf(job) === "rank" ? "Rank" : "Task", "State", ...(hasArguments ? ["Argument"] : []),
      "Node", "Started",
      ...measures.map((measure) => MEASURES[measure].title +
        (asked[measure] ? `, of ${MEASURES[measure].text(asked[measure])}` : "")),
      "Outcome"], rows));
}

/** @param {JobDetails} job @param {AttemptPage} page @param {import("./nodes.js").Hosts} hosts */
export function attemptCard(job, { attempts, total, counts }, hosts) {
  const { state, order, node, offset } = attemptQuery();
  const all = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const last = Math.floor((total - 1) / ROWS_A_PAGE) * ROWS_A_PAGE;
  if (!all && !node) return false;

  const states = ["all", ...STATES.filter((name) => counts[name] || name === state)];
  const orders = Object.entries(ORDERS).filter(([name]) => name !== "gpu" || job.spread.gpu);
  return card("Attempts", [
    node && el("a",
      { class: "chip", href: here({ node: null, offset: null }), title: "Show all nodes" }, node),
    segments("State", states.map((name) => ({
      text: name === "all" ? `All ${plain(all)}` : `${plain(counts[name] ?? 0)} ${name}`,
      href: here({ state: name, offset: null }), current: name === state,
    }))),
    segments("Order", orders.map(([name, text]) => (
      { text, href: here({ order: name, offset: null }), current: name === order })))],
  attempts.length ? attemptTable(job, attempts, hosts) : el("p", "calm", "There are none."),
  total > attempts.length && el("footer", {},
    el("span", {}, attempts.length > 0 &&
      `${plain(offset + 1)}–${plain(offset + attempts.length)} of ${counted(total, "attempt")}`),
    pager("More attempts", {
      First: offset > 0 && { offset: null },
      Previous: offset > 0 && { offset: Math.max(offset - ROWS_A_PAGE, 0) },
      Next: offset < last && { offset: offset + ROWS_A_PAGE },
      Last: offset < last && { offset: last },
    })));
}
