// A host as gmetad knows it: what is live, and what has only its RRDs left.

import { attempt, get, Refusal } from "../core/api.js";

const KEEP_MS = 30000;

/** @param {StoredMetric} metric @param {number} now @returns {Metric} */
const fromArchive = ({ name, written }, now) => ({
  name, family: name, labels: {}, title: "", description: "", group: "no longer sent", units: "",
  type: "double", slope: "both", value: null, rate: null, age: now - written, stale: true,
});

export class HostSource {
  /** @type {StoredHost[]} */
  #stored = [];
  #due = 0;
  #wasLive = true;
  #place;

  /** @param {{cluster: string | null, host: string | null}} place */
  constructor(place) {
    this.#place = place;
  }

  /**
   * @param {number} now
   * @returns {Promise<Host & {retired: boolean, archived: Metric[]}>}
   */
  async fetch(now) {
    /** @type {Host | Refusal} */
    const live = await attempt("host", this.#place);
    const isLive = !(live instanceof Refusal);
    if (!isLive && live.status !== 404) throw live;
    if (performance.now() >= this.#due || isLive !== this.#wasLive) {
      const cluster = isLive ? live.cluster : this.#place.cluster;
      this.#stored = await get("archive", { ...this.#place, cluster });
      this.#due = performance.now() + KEEP_MS;
      this.#wasLive = isLive;
    }

    const [stored] = this.#stored;
    const names = new Set(isLive ? live.metrics.map(({ name }) => name) : []);
    const left = (stored?.metrics ?? []).filter(({ name }) => !names.has(name));
    const archived = left.map((metric) => fromArchive(metric, now));
    if (isLive) return { ...live, retired: false, archived };
    if (!stored) throw live;
    return {
      ...stored, ip: "", location: "", tags: "", up: false, metrics: [], retired: true, archived,
      reported: left.reduce((latest, { written }) => Math.max(latest, written), 0),
    };
  }
}
