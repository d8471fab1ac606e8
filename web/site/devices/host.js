// A host's GPUs, disks, file systems and links: what each reads now, and a chart for each family.

import { address, hostLink, linkTo } from "../core/address.js";
import { get } from "../core/api.js";
import { el, setChildren, update } from "../core/dom.js";
import { byName, counted, NOTHING } from "../core/format.js";
import { currentSpan } from "../core/range.js";
import { ChartGrid } from "../parts/chart.js";
import { deviceOf, hasHistory, valueText } from "../parts/metrics.js";
import { badge, empty, heading, rangePicker, table } from "../parts/widgets.js";
import { KINDS, kindOf, selectorOf } from "./kinds.js";

/** @typedef {import("./kinds.js").Kind} Kind */

/** @param {string[]} names */
const distinct = (names) => [...new Set(names)].sort(byName);

/** @param {Metric | undefined} metric */
function reading(metric) {
  if (!metric) return NOTHING;
  return metric.stale ? [valueText(metric), " ", badge("stale")] : valueText(metric);
}

class Section {
  #head = el("header");
  #table = el("div", "card");
  #charts = new ChartGrid("charts small");
  element = el("section", "stack devices", this.#head, this.#table, this.#charts.element);

  /** @param {Kind} kind @param {Metric[]} metrics @param {Query} query */
  show({ title, noun }, metrics, query) {
    const families = distinct(metrics.map(({ family }) => family));
    const devices = distinct(metrics.map(deviceOf));
    const byCell = new Map(metrics.map((one) => [`${deviceOf(one)}\n${one.family}`, one]));
    update(this.#head, el("h2", {}, title), el("span", "muted", counted(devices.length, noun)));
    update(this.#table, table(title, ["Device", ...families.map((family) => `>${family}`)],
      devices.map((device) => [el("b", {}, device),
        ...families.map((family) => reading(byCell.get(`${device}\n${family}`)))])));
    return this.#charts.show(distinct(metrics.filter(hasHistory).map(({ family }) => family))
      .map((family) => ({
        key: family, heading: { title: family }, query: { ...query, select: selectorOf(family) },
        look: { name: (series) => deviceOf(series) || series.label },
      })));
  }
}

/** @returns {Page} */
export function create() {
  const place = { cluster: address().get("c"), host: address().get("h") };
  const [top, notice, list] = ["top", "stack", "stack"].map((name) => el("div", name));
  const sections = new Map(KINDS.map((kind) => [kind, new Section()]));

  /** @param {Grid} grid */
  async function refresh(grid) {
    const span = currentSpan(grid.time);
    /** @type {Host} */
    const host = await get("host", place);
    const labelled = host.metrics.filter(deviceOf);
    const present = [...sections].map(([kind, section]) => (
      { kind, section, metrics: labelled.filter((metric) => kindOf(metric) === kind) }))
      .filter(({ metrics }) => metrics.length);

    update(top, heading([[host.cluster, linkTo({ page: "devices", c: host.cluster })],
      [host.name, hostLink(host.cluster, host.name)]], "Devices", !host.up && badge("down")),
    rangePicker(span));
    update(notice, !present.length && empty("This host reports no devices.",
      "They are the metrics that have labels, which Vagus's gmond sends and Ganglia's does not."));
    setChildren(list, present.map(({ section }) => section.element));
    await Promise.all(present.map(({ kind, section, metrics }) =>
      section.show(kind, metrics, { cluster: host.cluster, host: host.name, ...span.query })));
  }

  return { element: el("div", "page", top, notice, list), refresh, isOfCharts: true };
}
