// The metrics that there are, for the lists that choose among them.

import { get } from "../core/api.js";
import { byName } from "../core/format.js";

const KEEP_MS = 10000;

/** Listing them visits every series of every host, so a list serves for a while. */
export class Catalog {
  /** @type {MetricFacts[]} */
  metrics = [];
  #due = 0;

  /** @param {string | null} cluster */
  async refresh(cluster) {
    if (performance.now() < this.#due) return;
    this.#due = performance.now() + KEEP_MS;
    /** @type {MetricFacts[]} */
    const all = await get("metrics", { cluster });
    this.metrics = all.filter(({ type }) => type !== "string");
    if (!this.metrics.length) this.#due = 0;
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
