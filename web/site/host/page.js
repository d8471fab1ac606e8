// One host: the figures that matter, the main charts with the tasks that ran, then every metric.

import { address, linkTo } from "../core/address.js";
import { get, workList } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { ago, duration, plain, quantity, split } from "../core/format.js";
import { currentSpan } from "../core/range.js";
import { alertText } from "../parts/alerts.js";
import { mainCharts } from "../parts/chart.js";
import { vitals } from "../parts/vitals.js";
import { badge, countOf, heading, rangePicker, stat } from "../parts/widgets.js";
import { Groups } from "./groups.js";
import { hottestStat, sensorCard } from "./sensors.js";
import { drawStays, stayLegend, staysOf } from "./tasks.js";

/** @param {Host} host @param {Map<string, Metric["value"]>} values @param {number} now */
function facts(host, values, now) {
  const booted = values.get("boottime");
  const system = ["os_name", "os_release", "machine_type"].map((name) => values.get(name));
  return [
    host.ip !== host.name && host.ip,
    system.filter(Boolean).join(" "),
    host.location !== "unspecified" && host.location,
    host.tags,
    host.up && typeof booted === "number" && `up for ${duration(now - booted)}`,
    `heard ${ago(now - host.reported)}`,
  ].filter(Boolean).join(" · ");
}

/** @param {import("../parts/vitals.js").Reader} read */
function diskStat(read) {
  const [total, free] = [read("disk_total"), read("disk_free")];
  return total > 0 && stat("Disk", split(total - free, "GB"),
    { note: `of ${quantity(total, "GB")}`, share: 1 - free / total });
}

/** @param {WorkerNode} node */
function workerStat({ used, slots, weight, state }) {
  const note = `of ${slots}, ${state === "up" ? `weight ${plain(weight)}` : state}`;
  return stat("Slots in use", countOf(used), { note, share: used / slots });
}

/** @param {Host} host @param {Alert[]} alerts @param {WorkerNode | undefined} node */
function warnings(host, alerts, node) {
  return [
    !host.up && el("p", "notice bad", "This host is down. The figures are the last that it sent."),
    alerts.map((alert) => el("p", "notice warn", el("b", {}, alert.name), `: ${alertText(alert)}`)),
    node?.reason && el("p", "notice warn", `Its worker is ${node.state}: ${node.reason}`),
  ];
}

/** @returns {Page} */
export function create() {
  const place = { cluster: address().get("c"), host: address().get("h") };
  const [top, notices, strip, tasks, sensors] = ["top", "stack", "strip", "stays", "stack"]
    .map((name) => el("div", name));
  const charts = mainCharts();
  const groups = new Groups();
  const [nodes, attempts] = ["nodes", "attempts"].map(workList);
  /** @type {import("./tasks.js").Stay[]} */
  let stays = [];
  /** @type {import("../parts/chart.js").Look} */
  const look = { underlay: (plot) => drawStays(plot, stays) };

  /** @param {Grid} grid */
  async function refresh(grid) {
    const span = currentSpan(grid.time);
    /** @type {[Host, Alert[], ...void[]]} */
    const [host, alerts] = await Promise.all([
      get("host", place), grid.alerts ? get("alerts", place) : [], nodes.refresh(grid),
      attempts.refresh(grid, { node: place.host, ...span.query })]);
    const node = nodes.answer.find(({ name }) => name === host.name);
    const values = new Map(host.metrics.map(({ name, value }) => [name, value]));
    /** @param {string} name */
    const read = (name) => Number(values.get(name) ?? NaN);
    stays = staysOf(attempts.answer);

    update(top, el("div", {},
      heading([[host.cluster, linkTo({ c: host.cluster })]], host.name,
        badge(host.up ? "up" : "down")),
      el("p", "facts", facts(host, values, grid.time))), rangePicker(span));
    update(notices, warnings(host, alerts, node));
    update(strip, vitals(read), diskStat(read), hottestStat(host.metrics, alerts),
      node && workerStat(node));
    update(tasks, stayLegend(stays));
    update(sensors, sensorCard(host.metrics, alerts));
    const query = { cluster: host.cluster, host: host.name, ...span.query };
    await Promise.all([charts.show(query, look), groups.show(host.metrics, query, look)]);
  }

  return {
    element: el("div", "page host", top, notices, strip, tasks, charts.element, sensors,
      groups.element),
    refresh,
  };
}
