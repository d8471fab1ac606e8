// Temperatures and fans, known by their units whichever plugin sends them.

import { here } from "../core/address.js";
import { el } from "../core/dom.js";
import { ago, byName, quantity, split } from "../core/format.js";
import { card, meter, stat } from "../parts/widgets.js";

const BOILING = 100;

/** @param {Metric[]} metrics @param {RegExp} units */
function measuredIn(metrics, units) {
  return metrics
    .filter((metric) => typeof metric.value === "number" && units.test(metric.units.trim()))
    .map((metric) => ({ ...metric, value: Number(metric.value) }))
    .sort((a, b) => byName(a.name, b.name));
}

/** @param {Metric[]} metrics */
const temperatures = (metrics) => measuredIn(metrics, /^(°? ?c|celsius|deg(rees)? ?c)$/i);

/** @param {string} name @param {Alert[]} alerts */
const toneOf = (name, alerts) => (alerts.some(({ metric }) => metric === name) ? "warn" : "");

/** @param {Metric[]} metrics @param {Alert[]} alerts */
export function hottestStat(metrics, alerts) {
  const [hottest] = temperatures(metrics).filter(({ stale }) => !stale)
    .sort((a, b) => b.value - a.value);
  return hottest && stat("Hottest", split(hottest.value, "C"), {
    note: hottest.title || hottest.name, share: hottest.value / BOILING,
    tone: toneOf(hottest.name, alerts),
  });
}

/** @param {Metric[]} metrics @param {Alert[]} alerts */
export function sensorCard(metrics, alerts) {
  /** @param {Metric & {value: number}} metric @param {string} units @param {number} most */
  const sensor = ({ name, title, value, stale, age }, units, most) =>
    el("a", { class: `sensor ${stale ? "stale" : toneOf(name, alerts)}`, href: here({ m: name }) },
      el("span", "name", title || name), el("b", {}, quantity(value, units)),
      stale ? el("span", "badge warn", `heard ${ago(age)}`) : meter(value / most));
  const fans = measuredIn(metrics, /^rpm$/i);
  const fastest = Math.max(...fans.map(({ value }) => value));
  const sensors = [...temperatures(metrics).map((metric) => sensor(metric, "C", BOILING)),
    ...fans.map((metric) => sensor(metric, "RPM", fastest))];
  return sensors.length > 0 && card("Temperatures and fans", null, el("div", "sensors", sensors));
}
