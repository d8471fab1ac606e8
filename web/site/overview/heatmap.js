// Every host, coloured by one metric: as named tiles while they fit, and as a mosaic beyond.

import { address, go, here, hostLink } from "../core/address.js";
import { attempt, Refusal } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { byName, counted, quantity } from "../core/format.js";
import { Catalog } from "../parts/metrics.js";
import { Scale } from "../parts/scale.js";
import { memoryUsed } from "../parts/vitals.js";
import { boundInput, card, choice, empty, fillSelect } from "../parts/widgets.js";
import { jobTitle } from "../parts/work.js";
import { Mosaic } from "./mosaic.js";

const MOST_TILES = 160;
const MOST_LARGE_TILES = 48;

/**
 * @typedef {object} Cell
 * @property {string} name
 * @property {string} cluster
 * @property {boolean} up
 * @property {number} value NaN if the host has none.
 * @property {boolean} alerted
 * @property {Running[]} work
 */

/**
 * @typedef {object} Measure
 * @property {string} title
 * @property {string[]} metrics
 * @property {(read: import("../parts/vitals.js").Reader) => number} percent
 */

/** What people want first, and Ganglia has no single metric for. @type {Map<string, Measure>} */
const MEASURES = new Map([
  ["cpu_report", { title: "CPU use", metrics: ["cpu_idle"],
    percent: (read) => 100 - read("cpu_idle") }],
  ["load_report", { title: "Load for its CPUs", metrics: ["load_one", "cpu_num"],
    percent: (read) => 100 * read("load_one") / read("cpu_num") }],
  ["mem_report", { title: "Memory use",
    metrics: ["mem_total", "mem_free", "mem_cached", "mem_buffers"],
    percent: (read) => 100 * memoryUsed(read) / read("mem_total") }],
]);
const ORDERS = { "by name": "Name", descending: "Highest", ascending: "Lowest" };

const chosenMetric = () => address().get("m") || "cpu_report";

/** @param {Cell[]} cells By name. */
function sorted(cells) {
  const order = address().get("s");
  const sign = order === "descending" ? -1 : order === "ascending" ? 1 : 0;
  /** @param {Cell} cell */
  const rank = (cell) => (!cell.up ? 0 : Number.isNaN(cell.value) ? 2 : 1);
  return sign ? cells.sort((a, b) => rank(a) - rank(b) || sign * (a.value - b.value) || 0) : cells;
}

/** @param {Cell} cell @param {Scale} scale */
function tile({ name, cluster, up, value, alerted, work }, scale) {
  const rounded = scale.units === "%" ? Math.round(value) : value;
  const jobs = work.map((some) => `${some.user}'s ${jobTitle(some.job, some.name)}`);
  return el("a", {
    class: `tile${up ? "" : " down"}${alerted ? " alerted" : ""}`,
    href: hostLink(cluster, name),
    style: up && !Number.isNaN(value) && scale.style(value),
    title: [`${name} in ${cluster}${alerted ? ", with an alert" : ""}`, ...jobs].join("\n"),
  },
  el("span", "name", name), el("b", {}, up ? quantity(rounded, scale.units) : "down"),
  el("span", "work", work.length > 0 && `${work[0].user} #${work[0].job}`,
    work.length > 1 && ` +${work.length - 1}`));
}

export class HeatMap {
  #select = el("select", { "aria-label": "Metric of the heat map" });
  #filter = boundInput("host_regex", "Filter by pattern");
  #order = el("div");
  #tiles = el("div");
  #mosaic = new Mosaic();
  #foot = el("footer");
  #catalog = new Catalog();
  element = card("Hosts", [this.#filter.element, this.#select, this.#order],
    this.#tiles, this.#mosaic.element, this.#foot);

  /** @type {Values | Refusal | undefined} */
  #answer;
  /** @type {Measure | undefined} */
  #measure;
  /** @type {{names: string, places: number[]}} Sorting thousands of names is worth keeping. */
  #byName = { names: "", places: [] };

  /** @type {HostFacts[]} All that are down, whatever the filter. */
  down = [];

  constructor() {
    this.element.classList.add("heat-map");
    this.#select.addEventListener("change", () => go(here({ m: this.#select.value })));
  }

  /** @param {string | null} cluster */
  async fetch(cluster) {
    const measure = MEASURES.get(chosenMetric());
    const query = { cluster, host_regex: this.#filter.sync() };
    const [answer, down] = await Promise.all([
      attempt("values", { ...query, metric: measure?.metrics ?? chosenMetric() }),
      attempt("hosts", { cluster, state: "down" })]);
    this.#answer = answer;
    this.#measure = measure;
    this.down = down instanceof Refusal ? [] : down;
  }

  /** @param {string | null} cluster */
  async listMetrics(cluster) {
    await this.#catalog.refresh(cluster);
    this.#showChoices();
  }

  #showChoices() {
    const chosen = chosenMetric();
    const isListed = MEASURES.has(chosen) || this.#catalog.metrics.some((m) => m.name === chosen);
    /** @type {[string, string][]} */
    const first = [...MEASURES].map(([name, { title }]) => [name, title]);
    if (!isListed) first.push([chosen, chosen]);
    fillSelect(this.#select, [["", first], ...this.#catalog.options()], chosen);
    update(this.#order, choice("Order of hosts", "s", ORDERS));
  }

  /**
   * @param {Values} table
   * @param {Alert[]} alerts
   * @param {Map<string, Running[]>} work
   * @returns {Cell[]}
   */
  #cells({ hosts, clusters, cluster, up, metrics }, alerts, work) {
    const names = hosts.join("\n");
    if (names !== this.#byName.names) {
      const places = [...hosts.keys()]
        .sort((a, b) => cluster[a] - cluster[b] || byName(hosts[a], hosts[b]));
      this.#byName = { names, places };
    }
    const columns = new Map(metrics.map(({ name, values }) => [name, values]));
    const alerted = new Set(alerts.map((alert) => `${alert.cluster}\n${alert.host}`));
    return this.#byName.places.map((i) => ({
      name: hosts[i],
      cluster: clusters[cluster[i]],
      up: up[i],
      value: this.#measure?.percent((name) => columns.get(name)?.[i] ?? NaN)
        ?? metrics[0].values[i] ?? NaN,
      alerted: alerted.size > 0 && alerted.has(`${clusters[cluster[i]]}\n${hosts[i]}`),
      work: work.get(hosts[i]) ?? [],
    }));
  }

  /** @param {Alert[]} alerts @param {Map<string, Running[]>} work */
  show(alerts, work) {
    const answer = this.#answer;
    this.#showChoices();
    this.#filter.element.ariaInvalid = String(answer instanceof Refusal);
    if (!answer || answer instanceof Refusal || !answer.hosts.length) {
      this.#showNothing(answer instanceof Refusal ? answer : undefined);
      return;
    }
    const cells = sorted(this.#cells(answer, alerts, work));
    const scale = this.#measure ? new Scale(0, 100, "%")
      : Scale.fit(cells.map(({ up, value }) => (up ? value : NaN)), answer.metrics[0].units);
    const fits = cells.length <= MOST_TILES;
    this.#tiles.className = cells.length > MOST_LARGE_TILES ? "tiles small" : "tiles";
    update(this.#tiles, fits && cells.map((cell) => tile(cell, scale)));
    this.#mosaic.show(fits ? [] : cells, scale);
    update(this.#foot, el("span", {}, counted(cells.length, "host")),
      el("span", "keys", el("span", "key down", "down"), el("span", "key alerted", "alert"),
        scale.key()));
  }

  /** @param {Refusal} [refusal] */
  #showNothing(refusal) {
    this.#tiles.className = "";
    update(this.#tiles, refusal ? empty(refusal.message)
      : this.#filter.element.value ? empty("No host matches this pattern.")
        : empty("No host has reported yet.",
          "Start a gmond that sends here, or run vagus doctor to learn why none is heard."));
    this.#mosaic.show([], new Scale(0, 1, ""));
    update(this.#foot);
  }
}
