// Any metrics across any hosts.

import { address, go, here, hostLink } from "../core/address.js";
import { attempt, Refusal } from "../core/api.js";
import { el, setChildren, update } from "../core/dom.js";
import { byName, moment, plain, quantity } from "../core/format.js";
import { namesakes } from "../core/names.js";
import { currentSpan } from "../core/range.js";
import { Chart } from "../parts/chart.js";
import { Catalog } from "../parts/metrics.js";
import {
  boundInput, card, choice, empty, fillSelect, heading, onPick, rangePicker, table,
} from "../parts/widgets.js";

const MOST_HOSTS_OF_A_TEXT = 40;
const MOST_TEXTS = 200;
const STYLES = { line: "Lines", stack: "Stacked", percent: "Shares" };
const MOST_METRICS = 12;

const namedMetrics = () => [...new Set(address().getAll("m").filter(Boolean))];

function chosenMetrics() {
  const named = namedMetrics().slice(0, MOST_METRICS);
  return named.length ? named : ["load_one"];
}

/** @param {string[]} metrics */
function chips(metrics) {
  return metrics.map((name) => (metrics.length === 1 ? el("span", "chip fixed", name) : el("a", {
    class: "chip", href: here({ m: metrics.filter((other) => other !== name) }),
    "aria-label": `Remove ${name}`,
  }, name)));
}

/** @param {import("../parts/plot.js").Curve[]} curves @param {number[]} times */
function statistics(curves, times) {
  const rows = curves.map((curve) => {
    const known = curve.values.filter((value) => value !== null);
    const mean = known.reduce((sum, value) => sum + value, 0) / known.length;
    const last = curve.values.findLastIndex((value) => value !== null);
    return {
      curve, mean, figures: [Math.min(...known), mean, Math.max(...known), known.at(-1)],
      // The newest step or two may not be complete yet.
      ended: last >= 0 && last < times.length - 3 && times[last],
    };
  }).sort((a, b) => (b.mean || 0) - (a.mean || 0));
  return table("Figures of each curve", ["Curve", ">Lowest", ">Mean", ">Highest", ">Last"],
    rows.map(({ curve, figures, ended }) => [
      [el("i", { style: `color: ${curve.color}` }),
        el("a", { href: hostLink(curve.cluster, curve.host ?? ""), title: curve.label },
          curve.name),
        ended && el("div", "muted", `until ${moment(ended)}`)],
      ...figures.map((figure) => quantity(figure, curve.units))]));
}

/** A metric that is text has no history, so this tells which hosts have which value now. */
function textCard(/** @type {string} */ title, /** @type {Values | Refusal} */ answer) {
  if (answer instanceof Refusal) return card(title, null, empty(answer.message));
  const { texts = [], stale } = answer.metrics[0];
  const isStale = new Set(stale);
  const hosts = answer.hosts.map((name, i) => ({
    name, cluster: answer.clusters[answer.cluster[i]], text: texts[i], stale: isStale.has(i),
  })).sort((a, b) => byName(a.name, b.name));
  const shared = namesakes(hosts);
  /** @type {Map<string, typeof hosts>} */
  const byText = new Map();
  for (const host of hosts) {
    if (host.text && !byText.get(host.text)?.push(host)) byText.set(host.text, [host]);
  }
  const rows = [...byText].sort(([, a], [, b]) => b.length - a.length).slice(0, MOST_TEXTS)
    .map(([text, some]) => [text, plain(some.length), el("span", "words",
      some.slice(0, MOST_HOSTS_OF_A_TEXT).map((host) =>
        el("a", { href: hostLink(host.cluster, host.name) }, host.name,
          shared.has(host.name) && ` (${host.cluster})`, host.stale && " (stale)")),
      some.length > MOST_HOSTS_OF_A_TEXT && "and others")]);
  return card(title, byText.size > rows.length &&
    el("span", "muted", `The commonest ${rows.length} of ${plain(byText.size)} values`),
  el("div", "wrapped", table(`Values of ${title}`, ["Value now", ">Hosts", "Which"], rows)));
}

/** A chart with its figures beside it. */
class Comparison {
  #chart = new Chart();
  #figures = el("div", "card figures");
  element = el("div", "comparison", this.#chart.element, this.#figures);

  /** @param {string} title @param {Query} query @param {keyof STYLES} style */
  async show(title, query, style) {
    await this.#chart.show({ title }, query, { style });
    const { curves, data } = this.#chart;
    this.#figures.hidden = !curves.length;
    update(this.#figures, statistics(curves, data?.times ?? []));
  }
}

/** @returns {Page} */
export function create() {
  const cluster = address().get("c");
  const catalog = new Catalog();
  const hosts = boundInput("host_regex", "Hosts, by pattern");
  const [adder, clusters] = ["Add a metric", "Cluster"]
    .map((label) => el("select", { "aria-label": label }));
  const [top, chosen, styles, list, texts] = ["top", "words", "words", "stack", "stack"]
    .map((name) => el("div", name));
  /** @type {Map<string, Comparison>} */
  let comparisons = new Map();

  onPick(adder, (metric) => go(here({ m: [...chosenMetrics(), metric] })));
  clusters.addEventListener("change", () => go(here({ c: clusters.value })));

  /** @param {Grid} grid */
  function showControls(grid) {
    /** @type {[string, string][]} */
    const names = grid.members.filter(({ kind }) => kind === "cluster")
      .sort((a, b) => byName(a.name, b.name)).map(({ name }) => [name, name]);
    clusters.hidden = names.length < 2;
    fillSelect(clusters, [["", [["", "All clusters"], ...names]]], cluster ?? "");
    adder.disabled = chosenMetrics().length === MOST_METRICS;
    fillSelect(adder, [["", [["", "Add a metric"]]], ...catalog.options()], adder.value);
    update(chosen, chips(chosenMetrics()), namedMetrics().length > MOST_METRICS &&
      el("span", "badge warn", `the first ${MOST_METRICS} of ${namedMetrics().length}`));
    update(styles, choice("Style", "gtype", STYLES),
      chosenMetrics().length > 1 &&
        choice("Layout", "layout", { apart: "A chart each", together: "One chart" }));
  }

  /** @param {Grid} grid */
  async function refresh(grid) {
    const span = currentSpan(grid.time);
    const place = { cluster, host_regex: hosts.sync() || "." };
    await catalog.refresh(cluster);
    const numbers = chosenMetrics().filter((name) => !catalog.texts.has(name));
    const sets = address().get("layout") === "together" && numbers.length ? [numbers]
      : numbers.map((name) => [name]);
    const asked = address().get("gtype");
    const style = asked === "stack" || asked === "percent" ? asked : "line";
    update(top, heading([], "Compare"), rangePicker(span));
    showControls(grid);
    comparisons = new Map(sets.map(String)
      .map((key) => [key, comparisons.get(key) ?? new Comparison()]));
    setChildren(list, [...comparisons.values()].map(({ element }) => element));
    await Promise.all(sets.map((metric) => comparisons.get(String(metric))?.show(
      metric.map((name) => catalog.title(name)).join(", "),
      { ...place, ...span.query, metric }, style)));
    update(texts, await Promise.all(chosenMetrics().filter((name) => catalog.texts.has(name))
      .map(async (metric) => textCard(metric, await attempt("values", { ...place, metric })))));
  }

  return {
    element: el("div", "page", top,
      el("div", "controls", chosen, adder, el("span", "muted", "across"), hosts.element, clusters,
        styles),
      catalog.notice, el("h2", "unseen", "Charts"), list, texts),
    refresh,
    isOfCharts: true,
  };
}
