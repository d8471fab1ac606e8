// Any metrics across any hosts.

import { address, go, here, hostLink } from "../core/address.js";
import { el, setChildren, update } from "../core/dom.js";
import { plain, quantity } from "../core/format.js";
import { currentSpan } from "../core/range.js";
import { seriesColor } from "../core/theme.js";
import { Chart } from "../parts/chart.js";
import { Catalog } from "../parts/metrics.js";
import { boundInput, choice, fillSelect, heading, rangePicker, table } from "../parts/widgets.js";

const MOST_METRICS = 12;

function chosenMetrics() {
  const named = [...new Set(address().getAll("m").filter(Boolean))].slice(0, MOST_METRICS);
  return named.length ? named : ["load_one"];
}

/** @param {string[]} metrics */
function chips(metrics) {
  return metrics.map((name) => (metrics.length === 1 ? el("span", "chip fixed", name) : el("a", {
    class: "chip", href: here({ m: metrics.filter((other) => other !== name) }),
    "aria-label": `Remove ${name}`,
  }, name)));
}

/** @param {Series[]} all */
function statistics(all) {
  const rows = all.map((series, place) => {
    const known = series.values.filter((value) => value !== null);
    const mean = known.reduce((sum, value) => sum + value, 0) / known.length;
    const figures = [Math.min(...known), mean, Math.max(...known), known.at(-1)];
    return { series, mean, figures, style: `color: ${seriesColor(place)}` };
  }).sort((a, b) => (b.mean || 0) - (a.mean || 0));
  return table("Figures of each curve", ["Curve", ">Lowest", ">Mean", ">Highest", ">Last"],
    rows.map(({ series, figures, style }) => [
      [el("i", { style }),
        el("a", { href: hostLink(series.cluster, series.host ?? "") }, series.label)],
      ...figures.map((figure) => quantity(figure, series.units))]));
}

/** A chart with its figures beside it. */
class Comparison {
  #chart = new Chart();
  #figures = el("div", "card figures");
  element = el("div", "comparison", this.#chart.element, this.#figures);

  /** @param {string} title @param {Query} query @param {boolean} stacked */
  async show(title, query, stacked) {
    await this.#chart.show({ title }, query, { stacked });
    const { series = [], matched = 0 } = this.#chart.data ?? {};
    this.#figures.hidden = !series.length;
    update(this.#figures, matched > series.length && el("p", "notice warn",
      `These are the first ${series.length} of ${plain(matched)}. A pattern picks others.`),
    statistics(series));
  }
}

/** @returns {Page} */
export function create() {
  const cluster = address().get("c");
  const catalog = new Catalog();
  const hosts = boundInput("host_regex", "Hosts, by pattern");
  const [adder, clusters] = ["Add a metric", "Cluster"]
    .map((label) => el("select", { "aria-label": label }));
  const [top, chosen, styles, list] = ["top", "words", "words", "stack"]
    .map((name) => el("div", name));
  /** @type {Map<string, Comparison>} */
  let comparisons = new Map();

  adder.addEventListener("change", () => go(here({ m: [...chosenMetrics(), adder.value] })));
  clusters.addEventListener("change", () => go(here({ c: clusters.value })));

  /** @param {Grid} grid */
  function showControls(grid) {
    /** @type {[string, string][]} */
    const names = grid.members.filter(({ kind }) => kind === "cluster")
      .map(({ name }) => [name, name]);
    clusters.hidden = names.length < 2;
    fillSelect(clusters, [["", [["", "All clusters"], ...names]]], cluster ?? "");
    adder.disabled = chosenMetrics().length === MOST_METRICS;
    fillSelect(adder, [["", [["", "Add a metric"]]], ...catalog.options()], "");
    update(chosen, chips(chosenMetrics()));
    update(styles, choice("Style", "gtype", { line: "Lines", stack: "Stacked" }),
      chosenMetrics().length > 1 &&
        choice("Layout", "layout", { apart: "A chart each", together: "One chart" }));
  }

  /** @param {Grid} grid */
  async function refresh(grid) {
    const span = currentSpan(grid.time);
    const query = { cluster, host_regex: hosts.sync() || ".", ...span.query };
    const sets = address().get("layout") === "together" ? [chosenMetrics()]
      : chosenMetrics().map((name) => [name]);
    await catalog.refresh(cluster);
    update(top, heading([], "Compare"), rangePicker(span));
    showControls(grid);
    comparisons = new Map(sets.map(String)
      .map((key) => [key, comparisons.get(key) ?? new Comparison()]));
    setChildren(list, [...comparisons.values()].map(({ element }) => element));
    await Promise.all(sets.map((metric) => comparisons.get(String(metric))?.show(
      metric.map((name) => catalog.title(name)).join(", "), { ...query, metric },
      address().get("gtype") === "stack")));
  }

  return {
    element: el("div", "page", top,
      el("div", "controls", chosen, adder, el("span", "muted", "across"), hosts.element, clusters,
        styles),
      el("h2", "unseen", "Charts"), list),
    refresh,
  };
}
