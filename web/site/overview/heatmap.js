// Every host, coloured by one metric.

import { address, go, here, hostLink } from "../core/address.js";
import { attempt, Refusal } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { byName } from "../core/format.js";
import { Catalog } from "../parts/metrics.js";
import { Scale } from "../parts/scale.js";
import { orderChoice, Tiles } from "../parts/tiles.js";
import { memoryUsed } from "../parts/vitals.js";
import { boundInput, card, empty, fillSelect } from "../parts/widgets.js";
import { jobTitle } from "../parts/work.js";
import { hostKey } from "./attention.js";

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

const chosenMetric = () => address().get("m") || "cpu_report";

/** @param {Running[]} work */
function workNotes(work) {
  return {
    note: `${work[0].user} #${work[0].job}${work.length > 1 ? ` +${work.length - 1}` : ""}`,
    details: work.map(({ user, job, name, source }) => `${user}'s ${jobTitle(job, name, source)}`),
  };
}

export class HeatMap {
  #select = el("select", { "aria-label": "Metric of the heat map" });
  #filter = boundInput("host_regex", "Filter by pattern");
  #order = el("div");
  #tiles = new Tiles("host", ({ cluster, name }) => hostLink(cluster, name));
  #catalog = new Catalog();
  element = card("Hosts", [this.#filter.element, this.#select, this.#order], this.#tiles.elements,
    this.#catalog.notice);

  /** @type {Values | Refusal | undefined} */
  #answer;
  /** @type {Measure | undefined} */
  #measure;
  /** @type {{names: string, places: number[]}} Sorting thousands of names is worth keeping. */
  #byName = { names: "", places: [] };

  constructor() {
    this.element.classList.add("heat-map");
    this.#select.addEventListener("change", () => go(here({ m: this.#select.value })));
  }

  /** @param {string | null} cluster */
  async fetch(cluster) {
    const measure = MEASURES.get(chosenMetric());
    this.#answer = await attempt("values",
      { cluster, host_regex: this.#filter.sync(), metric: measure?.metrics ?? chosenMetric() });
    this.#measure = measure;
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
    update(this.#order, orderChoice());
  }

  /**
   * @param {Values} table
   * @param {Map<string, string>} troubles
   * @param {Map<string, Running[]>} work
   * @returns {import("../parts/tiles.js").Cell[]}
   */
  #cells({ hosts, clusters, cluster, up, metrics }, troubles, work) {
    const names = hosts.join("\n");
    if (names !== this.#byName.names) {
      const places = [...hosts.keys()]
        .sort((a, b) => (cluster[a] === cluster[b] ? byName(hosts[a], hosts[b])
          : byName(clusters[cluster[a]], clusters[cluster[b]]) || cluster[a] - cluster[b]));
      this.#byName = { names, places };
    }
    const columns = new Map(metrics.map(({ name, values, rates }) => [name, rates ?? values]));
    const stale = new Set(metrics.flatMap((metric) => metric.stale));
    return this.#byName.places.map((i) => {
      /** @param {string} name */
      const read = (name) => (stale.has(i) ? NaN : columns.get(name)?.[i] ?? NaN);
      const running = work.get(hosts[i]);
      return {
        name: hosts[i],
        cluster: clusters[cluster[i]],
        up: up[i],
        value: this.#measure?.percent(read) ?? read(metrics[0].name),
        text: stale.has(i) ? "stale" : metrics[0].texts?.[i] ?? undefined,
        trouble: troubles.size && troubles.get(hostKey(clusters[cluster[i]], hosts[i])) || "",
        note: "",
        ...(running && workNotes(running)),
      };
    });
  }

  /** @param {Map<string, string>} troubles By hostKey. @param {Map<string, Running[]>} work */
  show(troubles, work) {
    const answer = this.#answer;
    this.#showChoices();
    this.#filter.element.ariaInvalid = String(answer instanceof Refusal);
    if (answer instanceof Refusal) {
      this.#tiles.showInstead(empty(answer.message));
    } else if (answer?.hosts.length) {
      const cells = this.#cells(answer, troubles, work);
      const { units, rates } = answer.metrics[0];
      this.#tiles.show(cells, Scale.fit(cells.map(({ value }) => value),
        this.#measure ? "%" : units + (rates ? "/sec" : "")));
    } else {
      this.#tiles.showInstead(this.#filter.element.value ? empty("No host matches this pattern.")
        : empty("No host has reported yet.",
          "Start a gmond that sends here, or run vagus doctor to learn why none is heard."));
    }
  }
}
