// One field that finds hosts, metrics and jobs.

import { go, hostLink, linkTo } from "../core/address.js";
import { get } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { plain } from "../core/format.js";
import { findJobs, jobLink, jobTitle, sourcesOf } from "./work.js";

const MOST_OF_A_KIND = 6;

/** @typedef {{kind: string, text: string, note: string, link: string, exact: boolean}} Result */
/** @typedef {{results: Result[], remark?: string | false}} Finding */

/** @param {string} name @param {string} text */
const isExactly = (name, text) => name.toLowerCase() === text.toLowerCase();

/** @param {string} text @param {Promise<Grid>} grid @returns {Promise<Finding>} */
async function findInMonitor(text, grid) {
  /** @type {[Grid, Found]} */
  const [{ members }, found] = await Promise.all(
    [grid, get("search", { q: text, limit: MOST_OF_A_KIND })]);
  const clusters = members.filter(({ name }) => name.toLowerCase().includes(text.toLowerCase()))
    .sort((a, b) => a.name.length - b.name.length);
  /** @type {StoredHost[]} */
  const retired = found.hosts_matched > found.hosts.length ? []
    : await get("archive", { host_regex: text.replace(/[^\w\u0080-\uffff]/g, "\\$&") });
  const kinds = [
    clusters.map(({ name, kind }) => ({ kind, text: name, note: "", link: linkTo({ c: name }) })),
    found.hosts.map(({ name, cluster, up }) => ({
      kind: "host", text: name, note: up ? cluster : `${cluster}, down`,
      link: hostLink(cluster, name),
    })),
    retired.filter(({ name, cluster }) => !found.hosts.some((live) =>
      live.cluster === cluster && isExactly(live.name, name)))
      .sort((a, b) => a.name.length - b.name.length).map(({ name, cluster }) => (
        { kind: "host", text: name, note: `${cluster}, retired`, link: hostLink(cluster, name) })),
    found.metrics.map(({ name, title }) => (
      { kind: "metric", text: name, note: title, link: linkTo({ page: "compare", m: name }) })),
  ];
  const results = kinds.flatMap((some) => some.slice(0, MOST_OF_A_KIND));
  const more = kinds.flat().length - results.length +
    found.hosts_matched - found.hosts.length + found.metrics_matched - found.metrics.length;
  return {
    results: results.map((result) => ({ ...result, exact: isExactly(result.text, text) })),
    remark: more > 0 && `And ${plain(more)} more. Type on to narrow them.`,
  };
}

/** @param {string} text @param {Promise<Grid>} grid @returns {Promise<Finding>} */
async function findAmongJobs(text, grid) {
  const found = await Promise.all(
    sourcesOf(await grid).map((source) => findJobs(source, text, MOST_OF_A_KIND + 1)));
  const shown = found.flatMap((some) => some.slice(0, MOST_OF_A_KIND));
  return {
    remark: shown.length < found.flat().length && "More jobs match. Their History lists them all.",
    results: shown.map(({ id, name, user, state, source }) => ({
      kind: "job", text: jobTitle(id, name, source), note: `${user}, ${state}`,
      link: jobLink(id, source), exact: text === `#${id}`,
    })),
  };
}

/** Each answers in its own time, so a dispatcher that hangs costs only the jobs. */
const SOURCES = Object.entries({ "Hosts and metrics": findInMonitor, Jobs: findAmongJobs });

/** @param {HTMLElement} parent */
export function mountSearch(parent) {
  const label = "Search hosts, metrics, jobs";
  const input = el("input", {
    type: "text", placeholder: label, "aria-label": label, role: "combobox", maxlength: 256,
    "aria-controls": "results", "aria-expanded": "false", autocomplete: "off", spellcheck: "false",
  });
  const list = el("div", { id: "results", role: "listbox", "aria-label": "Results", hidden: true });
  parent.append(input, el("kbd", { "aria-hidden": "true" }, "/"), list);

  /** @type {(Finding | undefined)[]} For each source, once it has answered the present text. */
  let findings = [];
  let chosen = 0;
  let wantsFirst = false;
  // One question at a time, or a source that hangs would take all the browser's connections.
  const turns = SOURCES.map(() => Promise.resolve());

  const results = () => findings.flatMap((finding) => finding?.results ?? [])
    .sort((a, b) => Number(b.exact) - Number(a.exact));

  function show() {
    const all = results();
    const remarks = findings.flatMap((finding) => finding?.remark || []);
    if (findings.includes(undefined)) remarks.push("Searching…");
    else if (!all.length) remarks.unshift("Nothing has that name.");
    list.hidden = !input.value.trim();
    input.ariaExpanded = String(!list.hidden);
    input.setAttribute("aria-activedescendant", all.length ? `result-${chosen}` : "");
    update(list, all.map(({ kind, text, note, link }, place) => el("a", {
      id: `result-${place}`, href: link, role: "option", tabindex: -1, title: text,
      "aria-selected": String(place === chosen),
    }, el("span", "kind", kind), el("span", "name", text), el("span", "muted", note))),
    remarks.map((text) => el("p", { role: "option", "aria-disabled": "true" }, text)));
  }

  /** Enter may come before the answers. */
  function openIfWanted() {
    const result = results()[chosen];
    if (!wantsFirst || !result || !(findings[0] || result.exact)) return;
    go(result.link);
    input.blur();
  }

  function search() {
    const text = input.value.trim();
    findings = text ? SOURCES.map(() => undefined) : [];
    const current = findings;
    chosen = 0;
    wantsFirst = false;
    show();
    if (!text) return;
    SOURCES.forEach(([what, find], place) => {
      turns[place] = turns[place].then(async () => {
        if (current !== findings) return;
        current[place] = await find(text, get("grid")).catch((/** @type {Error} */ error) => (
          { results: [], remark: `${what} were not searched: ${error.message}` }));
        if (current !== findings) return;
        show();
        openIfWanted();
      });
    });
  }

  function close() {
    input.value = "";
    search();
  }

  input.addEventListener("input", search);
  input.addEventListener("keydown", (event) => {
    const [step, { length }] = [{ ArrowDown: 1, ArrowUp: -1 }[event.key], results()];
    if (step && length) {
      event.preventDefault();
      chosen = (chosen + step + length) % length;
      show();
    } else if (event.key === "Escape") input.blur();
    else if (event.key === "Enter") {
      wantsFirst = true;
      openIfWanted();
    }
  });
  input.addEventListener("blur", close);
  // Keeps the focus in the field until the click has landed.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", () => setTimeout(() => input.blur()));
}
