// The matrix of each link's last network test.

import { address, hostLink, linkTo } from "../core/address.js";
import { attempt, Refusal } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { ago, byName, counted, NOTHING, quantity, split } from "../core/format.js";
import { Scale } from "../parts/scale.js";
import { boundInput, card, choice, empty, heading, stat } from "../parts/widgets.js";

const MOST_NODES = 64;
const PIXELS_A_FIGURE = 76;
// One test publishes all its figures within this many seconds.
const ONE_TEST_SECONDS = 3;
const MEASURES = new Map([
  ["bandwidth", "Bandwidth"], ["latency", "Latency"], ["loaded_latency", "Latency under load"]]);

/** @typedef {Reading & {value: number}} Known */

/** A later test may have covered only some nodes. @param {Known[]} readings */
function ages(readings) {
  const newest = readings.reduce((least, { age }) => Math.min(least, age), Infinity);
  const oldest = readings.reduce((most, { age }) => Math.max(most, age), 0);
  return { newest, oldest, differ: oldest - newest > ONE_TEST_SECONDS };
}

/** @param {Known[]} readings Of one measure. */
function figures(readings) {
  const { differ } = ages(readings);
  const worstFirst = readings.toSorted((a, b) => b.value - a.value);
  if (readings[0].measure === "bandwidth") worstFirst.reverse();
  /** @param {Known} link */
  const named = (link) => `${link.from} → ${link.to}${differ ? `, ${ago(link.age)}` : ""}`;
  /** @param {string} label @param {Known} link @param {string} [note] */
  const figure = (label, link, note = named(link)) =>
    stat(label, split(link.value, link.units), { note });
  return [
    figure("Worst link", worstFirst[0]),
    figure("Median", worstFirst[readings.length >> 1], `of ${counted(readings.length, "link")}`),
    figure("Best link", worstFirst[readings.length - 1]),
  ];
}

/**
 * @param {Known | undefined} link
 * @param {Scale} scale
 * @param {ReturnType<typeof ages>} measured
 */
function cell(link, scale, measured) {
  if (!link) return el("td", {}, el("span", "muted", NOTHING));
  const text = quantity(link.value, link.units);
  const isOlder = link.age - measured.newest > ONE_TEST_SECONDS;
  const border = "outline: 2px dashed; outline-offset: -4px";
  return el("td", isOlder ? "older" : "", el("a", {
    href: linkTo({ c: link.cluster, h: link.from, m: `net_${link.measure}_to_${link.to}` }),
    style: `${scale.style(link.value)}; ${isOlder ? border : ""}`,
    title: `${link.from} → ${link.to}: ${text}, ${ago(link.age)}`,
  }, el("span", {}, text, measured.differ && [el("br"), el("small", {}, ago(link.age))])));
}

/** @param {Known[]} readings Of one measure. */
function matrix(readings) {
  /** @param {"from" | "to"} end */
  const names = (end) => [...new Set(readings.map((link) => link[end]))].sort(byName);
  const [senders, receivers] = [names("from"), names("to")];
  const [rows, columns] = [senders.slice(0, MOST_NODES), receivers.slice(0, MOST_NODES)];
  const links = new Map(readings.map((link) => [`${link.from}\n${link.to}`, link]));
  const { measure, units } = readings[0];
  const most = readings.reduce((sofar, { value }) => Math.max(sofar, value), 0);
  // The worst links get the strongest colour.
  const scale = measure === "bandwidth" ? new Scale(most, 0, units) : new Scale(0, most, units);
  const measured = ages(readings);
  const isCut = senders.length > MOST_NODES || receivers.length > MOST_NODES;
  const hasRoom = (columns.length + 1) * PIXELS_A_FIGURE < innerWidth;
  return [
    el("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "Matrix of links" },
      el("table", hasRoom ? "matrix" : "matrix dense",
        el("thead", {}, el("tr", {}, el("th", { scope: "col" }, "From ↓ to →"),
          columns.map((name) => el("th", { scope: "col" }, el("span", {}, name))))),
        el("tbody", {}, rows.map((from) => el("tr", {},
          el("th", { scope: "row" }, el("a", { href: hostLink(null, from) }, from)),
          columns.map((to) => cell(links.get(`${from}\n${to}`), scale, measured))))))),
    el("footer", {},
      el("span", {}, `Measured ${ago(measured.newest)}`,
        measured.differ ? `; dashed links are older, up to ${ago(measured.oldest)}.` : ".",
        isCut && ` These are the first ${MOST_NODES} nodes; filter to see others.`),
      scale.key()),
  ];
}

/** @param {Refusal | undefined} refusal @param {string} pattern */
function nothing(refusal, pattern) {
  if (refusal) return empty(refusal.message);
  if (pattern) return empty("No tested node matches this pattern.");
  return empty("This has not been measured yet.",
    ["Run ", el("code", {}, "vagus nettest"), ", and the results appear here."]);
}

/** @returns {Page} */
export function create() {
  const filter = boundInput("host_regex", "Filter by pattern");
  const [strip, measures, body] = [el("div", "strip"), el("div"), el("div")];

  async function refresh() {
    const pattern = filter.sync();
    /** @type {Reading[] | Refusal} */
    const answer = await attempt("network", { cluster: address().get("c"), host_regex: pattern });
    const asked = address().get("measure") ?? "";
    const measure = MEASURES.has(asked) ? asked : "bandwidth";
    const all = answer instanceof Refusal ? [] : answer;
    const senders = new Set(all.map(({ from }) => from));
    const readings = /** @type {Known[]} */ (all.filter((link) => link.measure === measure &&
      link.value !== null && (!pattern || senders.size === 1 || senders.has(link.to))));
    update(measures, choice("Measure", "measure", Object.fromEntries(MEASURES)));
    update(strip, readings.length > 0 && figures(readings));
    update(body, readings.length ? matrix(readings)
      : nothing(answer instanceof Refusal ? answer : undefined, pattern));
  }

  return {
    element: el("div", "page", el("div", "top", heading([], "Network"), measures), strip,
      card("Links between nodes", filter.element, body)),
    refresh,
  };
}
