// All of a host's metrics, in groups that fold. Only an open group has charts.

import { address, go, here } from "../core/address.js";
import { el, setChildren, update } from "../core/dom.js";
import { ago, counted } from "../core/format.js";
import { ChartGrid } from "../parts/chart.js";
import { hasHistory, inGroups, valueText } from "../parts/metrics.js";
import { badge, boundInput, empty, table } from "../parts/widgets.js";

const MOST_CHARTS = 120;
const MOST_GLIMPSES = 6;

/** @param {Metric} metric */
function row(metric) {
  return [metric.title || metric.name, el("code", {}, metric.name),
    [valueText(metric), " ", metric.stale && badge("stale")]];
}

class Group {
  #summary = el("summary");
  #grid = new ChartGrid("charts small");
  #rest = el("div");
  element = el("details", "group", this.#summary, this.#grid.element, this.#rest);

  /** @param {string} name */
  constructor(name) {
    this.name = name;
    this.#summary.addEventListener("click", (event) => {
      event.preventDefault();
      const others = address().getAll("open").filter((open) => open !== name);
      const changes = this.element.open ? { open: others, m: null } : { open: [...others, name] };
      go(here(changes), { replace: true });
    });
  }

  /**
   * @param {Metric[]} metrics
   * @param {boolean} open
   * @param {Query} query
   * @param {import("../parts/chart.js").Look} look
   */
  show(metrics, open, query, look) {
    const charted = new Set(open ? metrics.filter(hasHistory).slice(0, MOST_CHARTS) : []);
    const rest = open ? metrics.filter((metric) => !charted.has(metric)) : [];

    this.element.open = open;
    update(this.#summary, el("b", {}, this.name),
      el("span", "count", counted(metrics.length, "metric")),
      !open && metrics.slice(0, MOST_GLIMPSES).map((metric) =>
        el("span", "glimpse", `${metric.title || metric.name} `,
          el("b", {}, metric.stale ? "stale" : valueText(metric)))));
    update(this.#rest, rest.some(hasHistory) && el("p", "notice warn",
      `Only the first ${MOST_CHARTS} have charts. Find a metric to chart another.`),
    rest.length > 0 &&
      table(`Values of ${this.name}`, ["Metric", "Name", "Value"], rest.map(row)));
    return this.#grid.show([...charted].map(({ name, title, description, stale, age }) => ({
      key: name, query: { ...query, metric: name }, look,
      heading: { title: title || name, hint: description, note: stale ? `heard ${ago(age)}` : "" },
    })));
  }
}

export class Groups {
  #filter = boundInput("m", "Find a metric");
  #list = el("div", "stack");
  #nothing = el("div");
  element = el("section", "all-metrics",
    el("header", {}, el("h2", {}, "All metrics"), this.#filter.element), this.#list, this.#nothing);

  /** @type {Map<string, Group>} */
  #groups = new Map();
  #sought = "";

  /**
   * @param {Metric[]} metrics
   * @param {Query} query
   * @param {import("../parts/chart.js").Look} look
   */
  async show(metrics, query, look) {
    // ganglia-web's links name a report here when they mean no metric.
    const sought = this.#filter.sync().toLowerCase().replace(/^\w+_report$/, "");
    const found = inGroups(metrics.filter(({ name, title, group }) =>
      `${name}\n${title}\n${group}`.toLowerCase().includes(sought)));
    const open = address().getAll("open");
    this.#groups = new Map(
      found.map(([name]) => [name, this.#groups.get(name) ?? new Group(name)]));
    setChildren(this.#list, [...this.#groups.values()].map(({ element }) => element));
    update(this.#nothing, !found.length &&
      empty(sought ? "No metric has that in its name." : "This host has sent no metric yet."));

    const isNew = sought && sought !== this.#sought;
    this.#sought = sought;
    await Promise.all(found.map(([name, members]) =>
      this.#groups.get(name)?.show(members, Boolean(sought) || open.includes(name), query, look)));
    if (isNew && document.activeElement !== this.#filter.element) this.element.scrollIntoView();
  }
}
