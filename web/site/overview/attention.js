// The cards beside the heat map: what is wrong, and what is running.

import { hostLink, linkTo } from "../core/address.js";
import { el } from "../core/dom.js";
import { counted, moment, plain } from "../core/format.js";
import { alertText } from "../parts/alerts.js";
import { badge, card } from "../parts/widgets.js";
import { jobAnchor, outlook, progressBar, tasksDone } from "../parts/work.js";

const MOST_TROUBLES = 50;
const MOST_JOBS = 3;

/**
 * @param {{cluster: string, name: string}} host
 * @param {Child} label
 * @param {Child} detail
 * @param {Running[]} [work]
 */
function trouble({ cluster, name }, label, detail, work = []) {
  return el("li", {},
    el("div", "line", el("a", { href: hostLink(cluster, name) }, name), label),
    detail && el("div", "muted", detail),
    work.slice(0, 2).map(({ job, name: jobName, user, tasks }) =>
      el("div", "muted", `${user}'s `, jobAnchor(job, jobName), `, ${counted(tasks, "task")}`)));
}

/**
 * @param {HostFacts[]} down
 * @param {Alert[]} alerts
 * @param {Map<string, Running[]>} work
 */
export function attention(down, alerts, work) {
  const alerted = new Set(alerts.filter(({ metric }) => metric === null).map(({ host }) => host));
  const silent = down.filter(({ name }) => !alerted.has(name));
  const total = silent.length + alerts.length;
  const items = [
    ...silent.slice(0, MOST_TROUBLES)
      .map((host) => trouble(host, badge("down"), `last heard ${moment(host.reported)}`,
        work.get(host.name))),
    ...alerts.slice(0, MOST_TROUBLES).map((alert) => trouble(
      { cluster: alert.cluster, name: alert.host },
      el("span", `badge ${alert.metric === null ? "bad" : "warn"}`, alert.name),
      alertText(alert), work.get(alert.host))),
  ];
  return card("Needs attention", total > 0 && el("span", "muted", plain(total)), total
    ? el("ul", { class: "list", tabindex: 0, "aria-label": "Hosts that need attention" }, items,
      total > items.length && el("li", "muted", `And ${plain(total - items.length)} more`))
    : el("p", "calm", "No host is down, and no alert is firing."));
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
      el("div", "line", el("span", {}, jobAnchor(job.id, job.name), " ",
        el("span", "muted", job.user)),
      el("span", "muted", tasksDone(job))),
      progressBar(job), el("div", "muted note", outlook(job)))))
    : el("p", "calm", "Nothing is running or waiting."));
}
