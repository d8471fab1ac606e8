// A job's nodes: who ran how much, who got nothing, and their metrics over the job's time.

import { here, linkTo } from "../core/address.js";
import { get } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { byName, counted, NOTHING, plain, quantity } from "../core/format.js";
import { shortNames } from "../core/names.js";
import { numberIn, pager } from "../jobs/parts.js";
import { Chart } from "../parts/chart.js";
import { card, meter, table } from "../parts/widgets.js";
import { withoutDomain } from "../parts/work.js";
import { askedOf, taskTime, unitOf } from "./words.js";

const MOST_ROWS = 500;
const NAME_LETTERS = 20;
const NODES_A_CHART = 8;
const MARGIN_SECONDS = 30;
const CHARTS = { cpu_user: "CPU in user code", load_one: "Load", mem_free: "Free memory",
  bytes_in: "Network in" };
const GPU_CHARTS = { "avg(gpu_use)": "GPU use", "sum(gpu_memory_used)": "GPU memory" };

/** By name. @param {JobDetails} job */
export const allNodes = (job) =>
  [...job.nodes, ...job.passed_over ?? []].sort((a, b) => byName(a.name, b.name));

/** Links from nodes to their hosts' pages, over the job's time. */
export class Hosts {
  /** @type {Map<string, string> | undefined} By the names that Slurm has for them. */
  #longNames;
  #shorten = shortNames([], NAME_LETTERS);
  span = { start: 0, end: 0 };

  /** @param {Job} job @param {number} now */
  async follow(job, now) {
    /** @param {number} time */
    const later = (time) => Math.ceil(time / 10) * 10;
    this.span = {
      start: Math.floor(job.started ?? now) - MARGIN_SECONDS,
      end: later(Math.min((job.ended ?? now) + MARGIN_SECONDS, now)),
    };
    if (!job.source || this.#longNames) return;
    /** @type {Values} */
    const { hosts } = await get("values", { metric: "cpu_num" });
    this.#longNames = new Map([...hosts.map(withoutDomain), ...hosts]
      .map((name, place) => [name, hosts[place % hosts.length]]));
  }

  /** @param {JobDetails} job */
  learn(job) {
    this.#shorten = shortNames(allNodes(job).map(({ name }) => name), NAME_LETTERS);
  }

  /** @param {string} node */
  anchor(node) {
    const host = this.#longNames?.get(node) ?? node;
    const href = linkTo({ h: host, cs: this.span.start, ce: this.span.end });
    return el("a", { href, title: node }, this.#shorten(node));
  }

  /** @param {Attempt} attempt */
  placeOf({ node, nodes, node_list: list }) {
    return nodes && nodes.length > 1 ? list : node ? this.anchor(node) : NOTHING;
  }
}

/** @param {JobNode} node */
function otherLoad({ samples, slots }) {
  const highest = Math.max(...samples.map(([, , foreign]) => foreign ?? 0));
  return `other load of up to ${plain(highest)} on ${counted(slots, "slot")}`;
}

/** @param {JobDetails} job @param {Hosts} hosts */
export function shareCard(job, hosts) {
  const shares = job.farm_shares?.length ? job.farm_shares : job.nodes;
  const unit = shares === job.nodes && unitOf(job) === "rank" ? "Rank" : "Task";
  const all = shares.reduce((sum, node) => sum + node.tasks, 0);
  const rows = shares.toSorted((a, b) => b.tasks - a.tasks || byName(a.name, b.name))
    .slice(0, MOST_ROWS).map(({ name, tasks, failed, task_seconds: seconds }) => [
      hosts.anchor(name), el("span", "gauge", meter(tasks / all), quantity(100 * tasks / all, "%")),
      plain(tasks),
      failed ? el("a", { href: here({ node: name, state: "failed", offset: null }) },
        el("b", "bad", plain(failed))) : NOTHING,
      taskTime(seconds).join(" ")]);
  const note = shares.length > rows.length && `${rows.length} of ${counted(shares.length, "node")}`;
  return rows.length > 0 && card("Who ran what", el("span", "muted", note),
    table("Nodes of this job",
      ["Node", "Share", `>${unit}s done`, ">Failed", `>A ${unit.toLowerCase()} took`], rows),
    job.passed_over?.map((node) =>
      el("p", "passed-over", hosts.anchor(node.name), ` got no task: it had ${otherLoad(node)}.`)));
}

export class NodeCharts {
  #header = el("div", "top");
  #grid = el("div", "charts");
  element = el("section", { class: "stack", hidden: true }, this.#header, this.#grid);
  /** @type {Map<string, Chart>} */
  #charts = new Map();

  /** @param {JobDetails} job @param {Hosts} hosts */
  async show(job, hosts) {
    const nodes = allNodes(job).map(({ name }) => name);
    const first = numberIn("charted") < nodes.length ? numberIn("charted") : 0;
    const shown = nodes.slice(first, first + NODES_A_CHART);
    this.element.hidden = !shown.length;
    if (!shown.length) return;

    update(this.#header, el("h2", {}, "Its nodes, with all else that ran there"),
      nodes.length > shown.length && el("div", "words",
        el("span", "muted",
          `${first + 1}–${first + shown.length} of ${counted(nodes.length, "node")}`),
        pager("More nodes", {
          Previous: first > 0 && { charted: Math.max(first - NODES_A_CHART, 0) },
          Next: first + shown.length < nodes.length && { charted: first + shown.length },
        })));
    const end = job.source ? "(\\.|$)" : "$";
    const patterns = shown.map((node) => `^${node.replace(/\W/g, "\\$&")}${end}`);
    await Promise.all(Object.entries({ ...CHARTS, ...(askedOf(job).gpu && GPU_CHARTS) })
      .map(([metric, title]) =>
        this.#chartOf(metric).show({ title }, { host_regex: patterns, metric, ...hosts.span })));
  }

  /** @param {string} metric */
  #chartOf(metric) {
    const chart = this.#charts.get(metric) ?? new Chart();
    if (!this.#charts.has(metric)) this.#grid.append(chart.element);
    this.#charts.set(metric, chart);
    return chart;
  }
}
