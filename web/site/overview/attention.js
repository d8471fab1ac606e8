// The cards beside the heat map: what is wrong, and what is running.

import { hostLink, linkTo } from "../core/address.js";
import { el } from "../core/dom.js";
import { byName, counted, moment, plain, wasHeard } from "../core/format.js";
import { alertText } from "../parts/alerts.js";
import { card } from "../parts/widgets.js";
import { jobAnchor, outlook, progressBar, tasksDone } from "../parts/work.js";

const MOST_TROUBLES = 50;
const FEW_TROUBLES = 4;
const MOST_JOBS = 3;
const MOST_JOBS_OF_A_HOST = 2;
const TONES = ["bad", "warn", ""];

/** @param {string} cluster @param {string} name */
export const hostKey = (cluster, name) => `${cluster}\n${name}`;

/** @typedef {{cluster: string, name: string, label: string, tone: string, text: string}} Trouble */

/**
 * The worst first. What an alert already says is not said again.
 * @param {HostFacts[]} down
 * @param {HostFacts[]} overloaded
 * @param {Alert[]} alerts
 * @returns {Trouble[]}
 */
export function listTroubles(down, overloaded, alerts) {
  /** @param {HostFacts[]} hosts @param {(alert: Alert) => boolean} saysSo */
  const unsaid = (hosts, saysSo) => {
    const said = new Set(alerts.filter(saysSo).map(({ cluster, host }) => hostKey(cluster, host)));
    return hosts.filter(({ cluster, name }) => !said.has(hostKey(cluster, name)));
  };
  return [
    ...unsaid(down, ({ metric }) => metric === null).map((host) => ({
      ...host, label: "down", tone: "bad",
      text: wasHeard(host) ? `last heard ${moment(host.reported)}` : "never heard",
    })),
    ...unsaid(overloaded, ({ condition }) => condition.includes("load_")).map((host) => ({
      ...host, label: "overloaded", tone: "warn",
      text: `load ${plain(host.load ?? 0)} on ${counted(host.cpus ?? 0, "CPU")}`,
    })),
    ...alerts.map((alert) => ({
      cluster: alert.cluster, name: alert.host, label: alert.name,
      tone: alert.silence ? "" : alert.metric === null ? "bad" : "warn",
      text: alertText(alert) + (alert.silence ? ", silenced" : ""),
    })),
  ].sort((a, b) => TONES.indexOf(a.tone) - TONES.indexOf(b.tone) || byName(a.name, b.name));
}

/** @param {Running[]} jobs */
function jobsOnHost(jobs) {
  const more = jobs.length - MOST_JOBS_OF_A_HOST;
  return [
    jobs.slice(0, MOST_JOBS_OF_A_HOST).map((job) => el("div", "muted", `${job.user}'s `,
      jobAnchor(job.job, job.name, job.source), `, ${counted(job.tasks, "task")}`)),
    more > 0 && el("div", "muted", `and ${counted(more, "more job")}`),
  ];
}

/**
 * @param {Trouble[]} troubles
 * @param {boolean} byCluster
 * @param {Map<string, Running[]>} work
 */
export function attention(troubles, byCluster, work) {
  const total = troubles.length;
  const items = troubles.slice(0, MOST_TROUBLES).map(({ cluster, name, label, tone, text }) =>
    el("li", {},
      el("div", "line", el("a", { href: hostLink(cluster, name) }, name),
        el("span", `badge ${tone}`, label)),
      el("div", "muted", byCluster && `${cluster}: `, text),
      jobsOnHost(work.get(name) ?? [])));
  const list = el("ul", {
    class: `list troubles${total > FEW_TROUBLES ? " long" : ""}`, tabindex: 0,
    "aria-label": "Hosts that need attention",
  }, items, total > items.length && el("li", "muted", `And ${plain(total - items.length)} more`));
  return card("Needs attention", total > 0 && el("span", "muted", plain(total)),
    total ? list : el("p", "calm", "No host is down or overloaded, and no alert is firing."));
}

/** @param {import("../core/api.js").Work<JobPage>} active */
export function jobsInBrief({ answer: { jobs, running, waiting }, refusal, answered }) {
  if (!answered) return card("Jobs", null, el("p", "muted", "Loading…"));
  if (refusal) return card("Jobs", null, el("p", "notice warn", `Unknown: ${refusal.message}.`));
  const first = jobs.toSorted((a, b) => b.running - a.running || a.id - b.id).slice(0, MOST_JOBS);
  const all = el("a", { href: linkTo({ page: "jobs" }) },
    running + waiting > first.length ? `All ${plain(running + waiting)}` : "All");
  return card("Jobs", all, jobs.length
    ? el("ul", "list", first.map((job) => el("li", {},
      el("div", "line", el("span", {}, jobAnchor(job.id, job.name, job.source), " ",
        el("span", "muted", job.user)),
      el("span", "muted", tasksDone(job))),
      progressBar(job), el("div", "muted note", outlook(job)))))
    : el("p", "calm", "Nothing is running or waiting."));
}
