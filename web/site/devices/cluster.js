// Every GPU of the cluster, or every device of another kind, coloured by one family of metrics.

import { address, go, here, linkTo } from "../core/address.js";
import { attempt, Refusal } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { byName, plain, split } from "../core/format.js";
import { Catalog, deviceOf } from "../parts/metrics.js";
import { Scale } from "../parts/scale.js";
import { orderChoice, Tiles } from "../parts/tiles.js";
import { boundInput, card, countOf, empty, fillSelect, heading, stat } from "../parts/widgets.js";
import { KINDS, kindOf, selectorOf } from "./kinds.js";

/** The first of these that the cluster has is shown first. */
const FAVOURITES = ["gpu_use", "fs_used", "disk_busy", "net_rx_bytes"];

/** Families that are 1 for a GPU in trouble, the worse one last. */
const GPU_TROUBLES = { gpu_throttled: "throttled", gpu_failing: "failing" };

/** @typedef {import("../parts/tiles.js").Cell} Cell */

/** @param {Values} answer @returns {Cell[]} */
function cellsOf({ hosts, clusters, cluster, up, selections = [] }) {
  const [{ series }, ...flags] = selections;
  /** @param {Selected} one */
  const keyOf = (one) => `${one.host} ${deviceOf(one)}`;
  const troubles = new Map(flags.flatMap((flag, place) => flag.series
    .filter(({ value, stale }) => value && !stale)
    .map((one) => [keyOf(one), Object.values(GPU_TROUBLES)[place]])));
  // A GPU that is lost may have nothing left but its flag.
  const devices = new Map([
    ...flags.flatMap((flag) => flag.series.filter((one) => troubles.has(keyOf(one))))
      .map((one) => ({ ...one, value: null })),
    ...series.filter(deviceOf),
  ].map((one) => [keyOf(one), one]));
  return [...devices].map(([key, one]) => ({
    name: hosts[one.host],
    cluster: clusters[cluster[one.host]],
    device: deviceOf(one),
    up: up[one.host],
    value: one.stale ? NaN : one.value ?? NaN,
    text: troubles.get(key) === "failing" ? "failing" : one.stale ? "stale" : undefined,
    trouble: troubles.get(key) ?? "",
  })).sort((a, b) => byName(a.cluster, b.cluster) || byName(a.name, b.name) ||
    byName(a.device, b.device));
}

/** @param {Cell[]} cells @param {string} units @param {string} title */
function figures(cells, units, title) {
  const live = cells.filter(({ value }) => !Number.isNaN(value)).sort((a, b) => b.value - a.value);
  const mean = live.reduce((sum, { value }) => sum + value, 0) / live.length;
  const troubled = cells.filter(({ trouble }) => trouble).length;
  return [
    stat(`${title} reporting`, countOf(live.length),
      { note: `of ${plain(cells.length)}`, share: live.length / cells.length }),
    stat("Mean", split(mean, units)),
    live.length > 0 && stat("Highest", split(live[0].value, units),
      { note: `${live[0].device} of ${live[0].name}` }),
    troubled > 0 && stat("Throttled or failing", countOf(troubled), { tone: "warn" }),
  ];
}

/** @returns {Page} */
export function create() {
  const cluster = address().get("c");
  const catalog = new Catalog();
  const filter = boundInput("host_regex", "Filter by pattern");
  const select = el("select", { "aria-label": "Metric of the heat map" });
  const [top, strip, order] = ["top", "strip", ""].map((name) => el("div", name));
  const title = el("span");
  const tiles = new Tiles("device", (cell) =>
    linkTo({ page: "devices", c: cell.cluster, h: cell.name }));
  const map = card(title, [filter.element, select, order], tiles.elements);
  map.classList.add("heat-map");
  select.addEventListener("change", () => go(here({ m: select.value })));

  async function refresh() {
    await catalog.refresh(cluster);
    const families = new Map(catalog.metrics.filter(deviceOf)
      .map((metric) => [metric.family, kindOf(metric)]));
    const names = [...families.keys()].sort(byName);
    const family = address().get("m") || FAVOURITES.find((name) => families.has(name)) ||
      names[0] || FAVOURITES[0];
    const kind = families.get(family) ?? KINDS[KINDS.length - 1];
    const ofGpus = kind === KINDS[0];
    /** @type {Values | Refusal} */
    const answer = await attempt("values", {
      cluster, host_regex: filter.sync(),
      select: [selectorOf(family), ...(ofGpus ? Object.keys(GPU_TROUBLES) : [])],
    });
    const cells = answer instanceof Refusal ? [] : cellsOf(answer);
    const units = answer instanceof Refusal ? "" : answer.selections?.[0].units ?? "";

    update(top, heading(cluster ? [[cluster, linkTo({ c: cluster })]] : [], "Devices"));
    update(title, families.size ? kind.title : "All devices");
    update(order, orderChoice());
    select.hidden = !families.size;
    fillSelect(select, KINDS.map((one) => [one.title,
      names.filter((name) => families.get(name) === one).map((name) => [name, name])]), family);
    update(strip, cells.length > 0 && figures(cells, units, kind.title));
    const scale = Scale.fit(cells.map(({ value }) => value), units);
    if (cells.length) tiles.show(cells, scale, kind.noun);
    else if (answer instanceof Refusal) tiles.showInstead(empty(answer.message));
    else {
      tiles.showInstead(families.size ? empty(`No host that matches has ${family}.`)
        : empty("No host reports devices.", "They are the metrics that have labels, which " +
          "Vagus's gmond sends and Ganglia's does not."));
    }
  }

  return { element: el("div", "page", top, catalog.notice, strip, map), refresh };
}
