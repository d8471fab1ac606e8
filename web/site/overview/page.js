// The grid, or one cluster: is it well, which host is not, and whose job is on it.

import { address, hostLink, linkTo } from "../core/address.js";
import { get, Refusal, Work, workerNodes } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { byName, counted, plain, quantity } from "../core/format.js";
import { currentSpan } from "../core/range.js";
import { allAlerts } from "../parts/alerts.js";
import { mainCharts } from "../parts/chart.js";
import { memoryUsed, readSums, vitals } from "../parts/vitals.js";
import {
  badge, card, countOf, heading, meter, rangePicker, stat, table,
} from "../parts/widgets.js";
import { getQueue, getRunning, hasJobs, workByNode } from "../parts/work.js";
import { attention, hostKey, jobsInBrief, listTroubles } from "./attention.js";
import { HeatMap } from "./heatmap.js";

const MOST_QUEUED = 100; // of each state, among which the busiest are shown

/** @param {Member[]} members @param {"hosts_up" | "hosts_down"} which */
const count = (members, which) => members.reduce((total, member) => total + member[which], 0);

/**
 * @param {number} up
 * @param {{down: number, overloaded: number, alerts: number, problems: number}} counts
 */
function verdict(up, { down, overloaded, alerts, problems }) {
  if (!up && !down) return el("span", "badge", "No hosts yet");
  if (!(down + overloaded + alerts + problems)) return el("span", "badge good", "All is well");
  return [down > 0 && el("span", "badge bad", `${counted(down, "host")} down`),
    overloaded > 0 && el("span", "badge warn", `${counted(overloaded, "host")} overloaded`),
    alerts > 0 && el("span", "badge warn", `${counted(alerts, "alert")} firing`),
    problems > 0 && el("span", "badge warn", `${counted(problems, "problem")} in gmetad`)];
}

/**
 * A grid of one cluster goes by that cluster's name.
 * @param {Grid} grid
 * @param {string | null} cluster
 * @param {Child} beside
 */
function title({ name, members }, cluster, beside) {
  const gridName = name === "unspecified" ? "All clusters" : name;
  if (members.length === 1 && members[0].kind === "cluster") {
    return heading([], members[0].name, beside);
  }
  return heading(cluster ? [[gridName, linkTo({})]] : [], cluster ?? gridName, beside);
}

/** @param {WorkerNode[]} nodes */
function slotsStat(nodes) {
  const slots = nodes.reduce((total, node) => total + (node.state === "up" ? node.slots : 0), 0);
  const used = Math.ceil(nodes.reduce((total, node) => total + node.used_exact, 0));
  return stat("Slots in use", countOf(used), { note: `of ${plain(slots)}`, share: used / slots });
}

/** @param {Member} member */
function memberRow(member) {
  const read = readSums([member]);
  const [cpu, memory] = [1 - read("cpu_idle") / 100, memoryUsed(read) / read("mem_total")];
  return [
    [el("a", { href: linkTo({ c: member.name }) }, member.name), " ",
      member.kind === "grid" && badge("grid")],
    plain(member.hosts_up),
    member.hosts_down ? el("b", "bad", plain(member.hosts_down)) : "0",
    el("span", "gauge", meter(cpu), quantity(cpu * 100, "%")),
    el("span", "gauge", meter(memory), quantity(memory * 100, "%")),
    quantity(read("load_one")),
    quantity(read("bytes_in"), "bytes/sec"),
    quantity(read("bytes_out"), "bytes/sec"),
  ];
}

/** @param {Member[]} members */
function memberTable(members) {
  return card("Clusters", null, table("Clusters",
    ["Name", ">Up", ">Down", "CPU", "Memory", ">Load", ">In", ">Out"],
    members.toSorted((a, b) => byName(a.name, b.name)).map(memberRow)));
}

/** @param {Member} grid One below ours, of which only the sums are known here. */
function lowerGridNotice({ url }) {
  // Its address came over the network, and must not be a script.
  const link = /^https?:\/\//i.test(url) && [": ", el("a", { href: url }, url)];
  return el("p", "notice", "This grid's hosts are on its own dashboard", link || ".");
}

/** @returns {Page} */
export function create() {
  const cluster = address().get("c") || null;
  const [top, notices, strip, side, members] = ["top", "stack", "strip", "side", "stack"]
    .map((name) => el("div", name));
  const map = new HeatMap();
  const hosts = el("div", "hosts-row", map.element, side);
  const charts = mainCharts();
  const [running, nodes] = [new Work(getRunning, []), workerNodes()];
  const jobs = new Work((grid) => getQueue(grid, MOST_QUEUED),
    { jobs: [], running: 0, waiting: 0 });

  /** @param {Grid} grid @param {Member[]} shown @param {import("../core/range.js").Span} span */
  async function showPresent(grid, shown, span) {
    const lowerGrid = cluster && shown[0].kind === "grid" ? shown[0] : undefined;
    const [up, down] = [count(shown, "hosts_up"), count(shown, "hosts_down")];
    /** @type {[Alert[], HostFacts[], HostFacts[], ...void[]]} */
    const [alerts, silent, overloaded] = await Promise.all([
      grid.alerts ? allAlerts({ cluster }) : [],
      down ? get("hosts", { cluster, state: "down" }) : [],
      get("hosts", { cluster, state: "overloaded" }),
      map.fetch(cluster), running.refresh(grid), jobs.refresh(grid), nodes.refresh(grid)]);
    const troubles = listTroubles(silent, overloaded, alerts);
    const work = workByNode(running.answer);

    update(top, title(grid, cluster, verdict(up, {
      down, overloaded: overloaded.length, alerts: alerts.length, problems: grid.problems.length,
    })), rangePicker(span));
    update(notices, grid.problems.map((problem) => el("p", "notice warn", problem)),
      lowerGrid && lowerGridNotice(lowerGrid));
    update(strip,
      stat("Hosts up", countOf(up), { note: `of ${plain(up + down)}`, share: up / (up + down) }),
      vitals(readSums(shown)), nodes.answer.length > 0 && slotsStat(nodes.answer));
    hosts.hidden = Boolean(lowerGrid);
    map.show(new Map(troubles.filter(({ tone }) => tone !== "bad")
      .map((trouble) => [hostKey(trouble.cluster, trouble.name), trouble.label])), work);
    update(side, attention(troubles, shown.length > 1, work),
      hasJobs(grid) && jobsInBrief(jobs));
    update(members, !cluster && (shown.length > 1 || shown[0]?.kind === "grid") &&
      memberTable(shown));
    await map.listMetrics(cluster);
  }

  /** A cluster of which only RRDs are left. @param {import("../core/range.js").Span} span */
  async function showRetired(span) {
    /** @type {StoredHost[]} */
    const stored = await get("archive", { cluster });
    if (!stored.length) throw new Refusal(404, `There is no cluster called ${cluster}.`);
    hosts.hidden = true;
    update(top, heading([], cluster, badge("retired")), rangePicker(span));
    update(notices, el("p", "notice", "gmetad no longer hears this cluster. Its history is kept."));
    update(strip);
    update(members, card("Hosts", null, el("div", "words", stored.map(({ name }) => name)
      .sort(byName).map((name) => el("a", { href: hostLink(cluster, name) }, name)))));
  }

  /** @param {Grid} grid */
  async function refresh(grid) {
    const shown = grid.members.filter(({ name }) => !cluster || name === cluster);
    const span = currentSpan(grid.time);
    await Promise.all([
      cluster && !shown.length ? showRetired(span) : showPresent(grid, shown, span),
      charts.show({ cluster, ...span.query })]);
  }

  return {
    element: el("div", "page overview", top, notices, strip, hosts, charts.element, members),
    refresh,
  };
}
