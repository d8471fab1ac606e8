// Metrics in words, and those that there are, for the lists that choose among them.

import { get } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { byName, moment, plain, quantity } from "../core/format.js";

const KEEP_MS = 10000;
const METRICS_A_PAGE = 10000;
const TIMES = new Set(["boottime", "heartbeat", "sys_clock"]);

/** @param {MetricFacts} metric */
export const hasHistory = ({ type, slope }) => type !== "string" && slope !== "zero";

/** By its labels: "sda", "GPU 0" or "mlx5_0 port 1". @param {{labels: Labels}} metric */
export const deviceOf = ({ labels }) => Object.entries(labels).map(([key, value]) => (
  key === "gpu" ? `GPU ${value}` : /^\d+$/.test(value) ? `${key} ${value}` : value)).join(" ");

/** A counter is shown as its rate, as its chart is. @param {Metric} metric */
export function valueText({ name, value, rate, units, slope }) {
  if (typeof value === "string") return value;
  if (slope === "positive" || slope === "derivative") return quantity(rate, `${units}/sec`);
  return value && TIMES.has(name) ? moment(value) : quantity(value, units);
}

/** Listing them visits every series of every host, so a list serves for a while. */
export class Catalog {
  /** @type {MetricFacts[]} */
  metrics = [];
  /** @type {Set<string>} The names of those that are no numbers. */
  texts = new Set();
  /** Shows when there are more than it lists. */
  notice = el("p", { class: "notice warn", hidden: true });
  #due = 0;

  /** @param {string | null} cluster */
  async refresh(cluster) {
    if (performance.now() < this.#due) return;
    this.#due = performance.now() + KEEP_MS;
    /** @type {MetricFacts[]} */
    const all = await get("metrics", { cluster });
    this.metrics = all.filter(({ type }) => type !== "string");
    this.texts = new Set(all.filter(({ type }) => type === "string").map(({ name }) => name));
    if (!this.metrics.length) this.#due = 0;
    this.notice.hidden = all.length < METRICS_A_PAGE;
    update(this.notice, !this.notice.hidden &&
      `Only the first ${plain(all.length)} metrics are offered here. The search finds any.`);
  }

  /** @param {string} name */
  title(name) {
    return this.metrics.find((metric) => metric.name === name)?.title || name;
  }

  /** @returns {[group: string, options: [value: string, text: string][]][]} */
  options() {
    return inGroups(this.metrics).map(([group, metrics]) => (
      [group, metrics.map(({ name }) => [name, name])]));
  }
}

/**
 * @template {MetricFacts} Facts
 * @param {Facts[]} metrics
 * @returns {[string, Facts[]][]} Both by name.
 */
export function inGroups(metrics) {
  /** @type {Map<string, Facts[]>} */
  const groups = new Map();
  for (const metric of metrics.toSorted((a, b) => byName(a.name, b.name))) {
    const name = metric.group || "other";
    if (!groups.get(name)?.push(metric)) groups.set(name, [metric]);
  }
  return [...groups].sort(([a], [b]) => byName(a, b));
}
