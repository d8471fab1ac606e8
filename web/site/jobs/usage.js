// What was held and used in a period, by user, name or node, and the jobs that wasted the most.

import { address, go, here, hostLink, queryString } from "../core/address.js";
import { apiLink, get } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { counted, duration, NOTHING, plain, quantity } from "../core/format.js";
import { card, choice, empty, meter, segments, stat, table } from "../parts/widgets.js";
import { chosenSource, jobAnchor } from "../parts/work.js";
import { exactly, tabs } from "./parts.js";

const MOST_ROWS = 500;
const MOST_WASTEFUL = 20;
const REST_MS = 15000;
const PERIODS = { "1d": "Day", "7d": "Week", "30d": "30 days", "365d": "Year", all: "All" };
const USUAL_PERIOD = "7d";
const GROUPINGS = { user: "User", name: "Name", node: "Node" };

/** Time on cores is counted in hours, however much it is. @param {Maybe | undefined} seconds */
const hours = (seconds) => (typeof seconds === "number" && seconds >= 3600
  ? `${plain(seconds / 3600)} h` : duration(seconds));

/** @param {Maybe | undefined} share */
const gauge = (share) => (typeof share === "number"
  ? el("span", "gauge", meter(share), quantity(100 * share, "%")) : NOTHING);

/**
 * The start of a date of the address, in the browser's zone.
 * @param {string} name
 * @param {number} daysLater
 */
function dateIn(name, daysLater) {
  const [, year, month, day] = /^(\d{4})-(\d\d)-(\d\d)$/.exec(address().get(name) ?? "") ?? [];
  return year ? Math.max(new Date(+year, +month - 1, +day + daysLater).getTime() / 1000, 1) : null;
}

/** `name` is null where dates give it. */
function chosenPeriod() {
  const [since, until] = [dateIn("since", 0), dateIn("until", 1)];
  if (since || until) return { name: null, query: { since, until } };
  const asked = address().get("period") ?? "";
  const name = Object.hasOwn(PERIODS, asked) ? asked : USUAL_PERIOD;
  return { name, query: { since: name === "all" ? null : `-${name}`, until: null } };
}

/** @param {string} name @param {string} label */
function dateField(name, label) {
  const input = el("input", { type: "date" });
  input.addEventListener("change", () => go(here({ [name]: input.value }), { replace: true }));
  const sync = () => {
    if (document.activeElement !== input) input.value = address().get(name) ?? "";
  };
  return { element: el("label", "date", label, input), sync };
}

/** @param {UsageRow} total */
function figures(total) {
  const unmeasured = total.unmeasured > 0 && `${counted(total.unmeasured, "attempt")} not measured`;
  return [
    stat("Jobs", exactly(total.jobs), { note: counted(total.attempts, "attempt") }),
    stat("CPUs held", hours(total.slot_seconds).split(" ")),
    stat("CPU used", hours(total.cpu_seconds).split(" "), { note: unmeasured }),
    stat("Efficiency", [quantity(total.efficiency && 100 * total.efficiency, "%")],
      { note: "of what was measured", share: total.efficiency }),
    typeof total.gpu_seconds === "number" && stat("GPUs busy", hours(total.gpu_seconds).split(" "),
      { note: `${quantity(100 * (total.gpu_efficiency ?? NaN), "%")} of their time` }),
  ];
}

/** @param {UsageRow} row @param {Source} source */
function rowAnchor({ user, name, node }, source) {
  const href = node ? hostLink(null, node)
    : queryString({ page: "history", source, user, q: name });
  return el("a", { href }, user ?? name ?? node);
}

/** @param {UsageReport} report @param {string} title Of the first column. @param {Source} source */
function usageTable({ rows, total }, title, source) {
  const hasGpus = typeof total.gpu_seconds === "number";
  return table(`Use by ${title.toLowerCase()}`,
    [title, "Share", ">Jobs", ">CPUs held", ">CPU used", "Efficiency", ">Most memory", ">Failures",
      ...(hasGpus ? [">GPUs busy", "GPU efficiency"] : [])],
    rows.slice(0, MOST_ROWS).map((row) => [rowAnchor(row, source),
      gauge(row.slot_seconds / total.slot_seconds), plain(row.jobs), hours(row.slot_seconds),
      hours(row.cpu_seconds), gauge(row.efficiency), quantity(row.peak_memory, "bytes"),
      row.failed ? plain(row.failed) : NOTHING,
      ...(hasGpus ? [hours(row.gpu_seconds), gauge(row.gpu_efficiency)] : [])]));
}

/** @param {UsageReport} report @param {Source} source */
function wasteCard({ wasteful, total }, source) {
  const title = "Most wasteful jobs";
  return card(title, el("span", "muted", "by the time that their CPUs stood idle"), wasteful.length
    ? table(title, ["Job", "User", ">Idle", ">CPUs held", "Efficiency"], wasteful.map((job) => [
      jobAnchor(job.job, job.name, source), job.user, hours(job.idle_seconds),
      hours(job.slot_seconds), gauge(job.efficiency)]))
    : el("p", "calm", total.cpu_seconds === null ? "No job's CPU time is known." : "None."));
}

/** @returns {Page} */
export function create() {
  const [top, periods, strip, cards] = ["", "", "strip", "stack"].map((name) => el("div", name));
  const dates = [dateField("since", "From"), dateField("until", "to")];
  let [shown, due] = ["", 0];

  /** @param {Grid} grid */
  async function refresh(grid) {
    const asked = location.search;
    if (shown === asked && performance.now() < due) return;
    const [source, period] = [chosenSource(grid), chosenPeriod()];
    const groupings = Object.entries(GROUPINGS)
      .filter(([key]) => key !== "node" || source === "vagus");
    const [by, title] = groupings.find(([key]) => key === address().get("by")) ?? groupings[0];
    const query = { source, by, ...period.query };

    dates.forEach(({ sync }) => sync());
    update(top, tabs(grid, "usage"));
    update(periods, segments("Period", Object.entries(PERIODS).map(([name, text]) => ({
      text, href: here({ period: name, since: null, until: null }), current: name === period.name,
    }))));
    if (query.until && Number(query.since) >= query.until) {
      update(strip);
      update(cards, el("p", "notice warn", "The period ends before it starts."));
      return;
    }

    /** @type {UsageReport} */
    const report = await get("usage", { ...query, wasteful: MOST_WASTEFUL });
    [shown, due] = [asked, performance.now() + REST_MS];
    update(strip, figures(report.total));
    update(cards, card(`Use by ${by}`, [
      report.rows.length > MOST_ROWS &&
        el("span", "muted", `the first ${MOST_ROWS} of ${plain(report.rows.length)}`),
      choice("Grouped by", "by", Object.fromEntries(groupings)),
      el("a", { class: "download", href: apiLink("usage", { ...query, format: "csv" }) }, "CSV")],
    report.rows.length ? usageTable(report, title, source) : empty("Nothing ran in this period.")),
    report.rows.length > 0 && wasteCard(report, source));
  }

  return {
    element: el("div", "page",
      el("div", "top", top, el("div", "range", dates.map(({ element }) => element), periods)),
      strip, cards),
    refresh,
  };
}
