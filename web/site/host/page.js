// One host: the figures that matter, the main charts with the tasks that ran, then every metric.

import { address, here, linkTo } from "../core/address.js";
import { workerNodes } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { ago, counted, duration, plain, quantity, split, wasHeard } from "../core/format.js";
import { currentSpan } from "../core/range.js";
import { alertText, allAlerts } from "../parts/alerts.js";
import { mainCharts } from "../parts/chart.js";
import { vitals } from "../parts/vitals.js";
import { badge, countOf, heading, rangePicker, stat } from "../parts/widgets.js";
import { Groups } from "./groups.js";
import { hottestStat, sensorCard } from "./sensors.js";
import { HostSource } from "./source.js";
import { Stays } from "./tasks.js";

const DAY = 86400;
const MOST_NAMED = 6;

/**
 * @param {Host & {retired: boolean}} host
 * @param {Map<string, Metric["value"]>} values
 * @param {number} now
 */
function facts(host, values, now) {
  const booted = values.get("boottime");
  const system = ["os_name", "os_release", "machine_type"].map((name) => values.get(name));
  return [
    host.ip !== host.name && host.ip,
    system.filter(Boolean).join(" "),
    host.location !== "unspecified" && host.location,
    host.tags,
    host.up && typeof booted === "number" && `up for ${duration(now - booted)}`,
    !wasHeard(host) ? "never heard"
      : `${host.retired ? "last stored" : "heard"} ${ago(now - host.reported)}`,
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

/** @param {Host & {retired: boolean}} host */
function freshness(host) {
  if (host.retired) {
    const lastDay = here({ cs: host.reported - DAY, ce: host.reported });
    return el("p", "notice", "gmetad no longer lists this host, and keeps its history. ",
      el("a", { href: lastDay }, "See its last day"));
  }
  if (!host.up) {
    return el("p", "notice bad", wasHeard(host)
      ? "This host is down. The figures are the last that it sent."
      : "This host is expected, and has never been heard.");
  }
  const stale = host.metrics.filter((metric) => metric.stale).map(({ name }) => name);
  return stale.length > 0 && el("p", "notice warn", `${counted(stale.length, "metric")} overdue: `,
    stale.slice(0, MOST_NAMED).join(", "), stale.length > MOST_NAMED && " and others");
}

/** @param {Alert[]} alerts @param {WorkerNode | undefined} node */
function warnings(alerts, node) {
  return [
    alerts.map((alert) => el("p", "notice warn", el("b", {}, alert.name), `: ${alertText(alert)}`)),
    node?.reason && el("p", "notice warn", `Its worker is ${node.state}: ${node.reason}`),
  ];
}

/** @returns {Page} */
export function create() {
  const place = { cluster: address().get("c"), host: address().get("h") };
  const [top, notices, strip, sensors] = ["top", "stack", "strip", "stack"]
    .map((name) => el("div", name));
  const charts = mainCharts();
  const groups = new Groups();
  const source = new HostSource(place);
  const [nodes, stays] = [workerNodes(), new Stays()];
  /** @type {import("../parts/chart.js").Look} */
  const look = { underlay: (plot) => stays.draw(plot) };

  /** @param {Grid} grid */
  async function refresh(grid) {
    const span = currentSpan(grid.time);
    const [host] = await Promise.all([
      source.fetch(grid.time), nodes.refresh(grid),
      stays.refresh(grid, { node: place.host, ...span.query })]);
    /** @type {Alert[]} */
    const alerts = grid.alerts && !host.retired ? await allAlerts(place) : [];
    const node = nodes.answer.find(({ name }) => name === host.name);
    const values = new Map(host.metrics.filter(({ stale }) => !stale || !host.up)
      .map(({ name, value }) => [name, value]));
    const hasDevices = host.metrics.some(({ labels }) => Object.keys(labels).length);
    /** @param {string} name */
    const read = (name) => Number(values.get(name) ?? NaN);

    update(top, el("div", {},
      heading([[host.cluster, linkTo({ c: host.cluster })]], host.name,
        [badge(host.retired ? "retired" : host.up ? "up" : "down"), hasDevices &&
          el("a", { href: linkTo({ page: "devices", c: host.cluster, h: host.name }) },
            "Its devices")]),
      el("p", "facts", facts(host, values, grid.time))), rangePicker(span));
    update(notices, freshness(host), warnings(alerts, node));
    update(strip, !host.retired && vitals(read), diskStat(read), hottestStat(host.metrics, alerts),
      node && workerStat(node));
    update(sensors, sensorCard(host.metrics, alerts));
    const query = { cluster: host.cluster, host: host.name, ...span.query };
    await Promise.all([charts.show(query, look),
      groups.show([...host.metrics, ...host.archived], query, look)]);
  }

  return {
    element: el("div", "page host", top, notices, strip, stays.element, charts.element, sensors,
      groups.element),
    refresh,
    isOfCharts: true,
  };
}
