// The items of ganglia-web's view_*.json, to charts and back. People write these files by hand, so
// any key may be missing or of another type.

import { get } from "../core/api.js";
import { byName } from "../core/format.js";

/** @typedef {Record<string, any>} Item */
/** @typedef {Omit<import("../parts/chart.js").Wish, "key">} Wish */

/** Ours, by ganglia-web's names. */
const REPORTS = new Map([["cpu_report", "cpu"], ["load_report", "load"], ["mem_report", "memory"],
  ["network_report", "network"]]);

/** @param {unknown} value */
const text = (value) => (typeof value === "string" || typeof value === "number" ? `${value}` : "");

/** @param {unknown} value */
const number = (value) => (Number.isFinite(parseFloat(text(value))) ? Number(value) : undefined);

/** @param {unknown} list Of {regex}. */
const patterns = (list) => [list].flat().map((one) => text(one) || text(Object(one).regex))
  .filter(Boolean);

/** @param {Item} item @param {string} view @returns {Query} */
function queryOf(item, view) {
  if (item.item_id && !item.aggregate_graph) return { view, item: text(item.item_id) };
  const place = item.aggregate_graph
    ? { host_regex: patterns(item.host_regex), metric_regex: patterns(item.metric_regex) }
    : { host: text(item.hostname) };
  const what = item.select ? { select: text(item.select) }
    : item.metric || item.aggregate_graph ? { metric: text(item.metric) }
      : { report: REPORTS.get(item.graph) ?? text(item.graph) };
  return { cluster: text(item.cluster), ...place, ...what };
}

/** @param {Item} item @param {string} view @returns {Wish} */
function wishOf(item, view) {
  const subject = text(item.alias) || text(item.select) || text(item.metric) || text(item.graph) ||
    patterns(item.metric_regex).join(", ") || text(item.item_id);
  const place = text(item.hostname) || patterns(item.host_regex).join(", ") || text(item.cluster);
  const [lowest, highest] = [number(item.lower_limit), number(item.upper_limit)];
  return {
    heading: {
      title: text(item.title) || [subject, place].filter(Boolean).join(" of "),
      hint: text(item.vertical_label),
    },
    query: queryOf(item, view),
    look: {
      style: ["stack", "percent"].includes(item.graph_type) ? item.graph_type : undefined,
      ...(lowest !== highest && { lowest, highest }),
      thresholds: { warn: number(item.warning), bad: number(item.critical) },
    },
  };
}

/**
 * In a view of the type "regex", each item stands for every host that its hostname matches.
 * @param {Item} item
 * @returns {Promise<Item[]>}
 */
async function forEachHost(item) {
  /** @type {HostFacts[]} */
  const hosts = await get("hosts", { host_regex: text(item.hostname) });
  return hosts.sort((a, b) => byName(a.name, b.name))
    .map(({ name, cluster }) => ({ ...item, hostname: name, cluster, title: "" }));
}

/** @param {SavedView} view */
export async function wishesOf({ name, content }) {
  // Once an item has been removed, ganglia-web writes the rest as an object.
  const written = Object.values(Object(content.items)).map(Object);
  const items = content.view_type === "regex"
    ? (await Promise.all(written.map(forEachHost))).flat() : written;
  return items.map((item, place) => ({ key: `${name} ${place}`, ...wishOf(item, name) }));
}

/** @param {Query[string]} value */
const listed = (value) => [value ?? []].flat().map(String).filter(Boolean);

/** @param {import("../parts/chart.js").Chart} chart @returns {Item} */
export function itemOf({ title, query, look }) {
  const [metrics, hosts] = [listed(query.metric), listed(query.host_regex)];
  const graph = [...REPORTS].find(([, ours]) => ours === query.report)?.[0] ?? query.report;
  const item = {
    title: query.host ? `${title} of ${query.host}` : title,
    cluster: query.cluster || undefined, select: query.select, graph_type: look.style,
  };
  if (!hosts.length) return { ...item, hostname: query.host, metric: metrics[0], graph };
  return {
    ...item, aggregate_graph: "true", host_regex: hosts.map((regex) => ({ regex })),
    metric_regex: metrics.map((name) => ({ regex: `^${name.replace(/[^\w]/gu, "\\$&")}$` })),
  };
}
