// What fires now, what is silenced, what has happened, and the rules.

import { address, here, hostLink, linkTo } from "../core/address.js";
import { attempt, get, Refusal } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { byName, duration, moment, NOTHING, plain } from "../core/format.js";
import { currentSpan } from "../core/range.js";
import { ALERTS_A_PAGE, besideLimits, hostsOf } from "../parts/alerts.js";
import { badge, card, choice, heading, rangePicker, table } from "../parts/widgets.js";

const MOST_IN_HISTORY = 500;
const USUAL_RANGE = "day";
const KINDS = { all: "All", alert: "Alerts", note: "Notes", drain: "Drains", silence: "Silences" };

/** @param {string} label @param {string[]} columns @param {Child[][]} rows @param {Child} none */
const tableOr = (label, columns, rows, none) =>
  (rows.length ? el("div", "wrapped", table(label, columns, rows)) : el("p", "calm", none));

/** @param {string} cluster @param {string} host @param {boolean} byCluster */
const hostCell = (cluster, host, byCluster) => [el("a", { href: hostLink(cluster, host) }, host),
  byCluster && cluster && el("div", "muted", cluster)];

/** @param {Alert[]} alerts @param {number} offset @param {boolean} byCluster */
function firing(alerts, offset, byCluster) {
  const isFull = alerts.length === ALERTS_A_PAGE;
  const pages = (offset > 0 || isFull) && [
    el("span", "muted", `${plain(offset + 1)} to ${plain(offset + alerts.length)}`),
    offset > 0 && el("a", { href: here({ offset: Math.max(offset - ALERTS_A_PAGE, 0) }) }, "Back"),
    isFull && el("a", { href: here({ offset: offset + ALERTS_A_PAGE }) }, "More")];
  const rows = alerts.toSorted((a, b) => Number(Boolean(a.silence)) - Number(Boolean(b.silence)) ||
    byName(a.name, b.name) || byName(a.host, b.host)).map((alert) => [
    [el("span", `badge ${alert.silence ? "" : alert.metric === null ? "bad" : "warn"}`, alert.name),
      alert.silence !== null && el("div", "muted", "silenced")],
    hostCell(alert.cluster, alert.host, byCluster),
    [el("code", {}, alert.condition),
      Object.entries(alert.labels).map((label) => el("div", "muted", label.join(" ")))],
    alert.metric === null || alert.value === null ? NOTHING
      : besideLimits(alert.value, alert.condition),
    moment(alert.since),
  ]);
  return card("Firing", pages, tableOr("Alerts that fire",
    ["Alert", "Host", "Condition", ">Now", "Since"], rows, "No alert is firing."));
}

/** @param {Annotation} annotation */
const words = ({ text, user }) => [text, user && el("span", "muted", `${text && " "}(${user})`)];

/** @param {Annotations} active */
function silences({ annotations }) {
  return card("Silences", null, tableOr("Silences", [">Id", "Alerts", "Hosts", "Until", "Why"],
    annotations.map((silence) => [silence.id, silence.name || "all", hostsOf(silence),
      silence.end === null ? NOTHING : moment(silence.end), words(silence)]),
    ["Nothing is silenced. ", el("code", {}, "vagus silence"), " quiets alerts for a time."]));
}

/** @param {Annotations} past @param {number} from @param {boolean} byCluster */
function history({ annotations, total, dropped_before: dropped }, from, byCluster) {
  const rows = annotations.map((one) => [
    moment(one.start),
    [badge(one.kind), " ", one.name],
    one.kind === "alert" || one.kind === "drain" ? hostCell(one.cluster, one.hosts, byCluster)
      : hostsOf(one),
    one.end === null ? "goes on" : one.end > one.start && duration(Math.ceil(one.end - one.start)),
    [words(one), one.kind === "alert" && one.value !== null && one.metric &&
      el("div", "muted", `${one.metric} was ${besideLimits(one.value, one.text)}`)],
  ]);
  return card("History", choice("Kind", "kind", KINDS),
    total > rows.length && el("p", "notice warn",
      `These are the latest ${rows.length} of ${plain(total)}. Choose a kind, or a shorter range.`),
    dropped !== null && dropped > from &&
      el("p", "notice warn", `Some from before ${moment(dropped)} are no longer kept.`),
    tableOr("History", ["When", "What", "Hosts", "Lasted", "Detail"], rows,
      ["Nothing happened in this range. ", el("code", {}, "vagus note"), " marks the charts."]));
}

/** @param {Rule[]} all */
function rules(all) {
  return card("Rules", null, tableOr("Rules", ["Name", "Condition", ">Firing"],
    all.map((rule) => [
      [rule.name, " ", rule.default && badge("default"), " ", rule.drains && badge("drains")],
      [el("code", {}, rule.condition),
        !rule.matches && el("div", "muted", "No host has what it needs, so it cannot fire.")],
      plain(rule.firing)]), "gmetad.conf has no alert."));
}

/** @returns {Page} */
export function create() {
  const place = { cluster: address().get("c"), host: address().get("h") };
  const [top, cards] = ["top", "stack"].map((name) => el("div", name));

  /** @param {Grid} grid */
  async function refresh(grid) {
    const span = currentSpan(grid.time, USUAL_RANGE);
    const offset = Number(address().get("offset")) || 0;
    /** @type {[Alert[] | Refusal, Annotations, Annotations, Rule[]]} */
    const [alerts, active, past, all] = await Promise.all([
      attempt("alerts", { ...place, offset }),
      get("annotations", { ...place, kind: "silence", range: 1 }),
      get("annotations",
        { ...place, ...span.query, kind: address().get("kind"), limit: MOST_IN_HISTORY }),
      get("rules")]);
    // A host that is no longer live has only a history.
    if (alerts instanceof Refusal && alerts.status !== 404) throw alerts;
    const byCluster = !place.cluster && grid.members.length > 1;
    const where = place.host ?? place.cluster;

    update(top, heading(where ? [[where, linkTo({ c: place.cluster, h: place.host })]] : [],
      "Alerts"), rangePicker(span));
    update(cards, firing(alerts instanceof Refusal ? [] : alerts, offset, byCluster),
      silences(active), history(past, span.start, byCluster), rules(all));
  }

  return { element: el("div", "page alerts", top, cards), refresh };
}
