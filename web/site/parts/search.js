// One field that finds hosts, metrics and jobs.

import { go, hostLink, jobLink, linkTo } from "../core/address.js";
import { attempt, get, Refusal } from "../core/api.js";
import { el, update } from "../core/dom.js";

const MOST_OF_A_KIND = 6;

/** @typedef {{kind: string, text: string, note: string, link: string}} Result */

/**
 * @param {string} text
 * @returns {Promise<Result[]>}
 */
async function find(text) {
  /** @type {[Grid, Found]} */
  const [grid, found] = await Promise.all([
    get("grid"), get("search", { q: text, limit: MOST_OF_A_KIND })]);
  /** @type {Job[] | Refusal} */
  const answer = grid.dispatcher ? await attempt("jobs", { state: "all", limit: 1000 }) : [];
  const jobs = answer instanceof Refusal ? [] : answer;
  /** @param {string} name */
  const matches = (name) => name.toLowerCase().includes(text.toLowerCase());
  return [
    grid.members.filter(({ name }) => matches(name)).map(({ name, kind }) => (
      { kind, text: name, note: "", link: linkTo({ c: name }) })),
    found.hosts.map(({ name, cluster, up }) => (
      { kind: "host", text: name, note: up ? cluster : "down", link: hostLink(cluster, name) })),
    found.metrics.map(({ name, title }) => (
      { kind: "metric", text: name, note: title, link: linkTo({ page: "compare", m: name }) })),
    jobs.filter(({ id, name, user }) => matches(`#${id} ${name} ${user}`)).map((job) => ({
      kind: "job", text: `#${job.id} ${job.name}`, note: `${job.user}, ${job.state}`,
      link: jobLink(job.id),
    })),
  ].flatMap((results) => results.slice(0, MOST_OF_A_KIND));
}

/** @param {HTMLElement} parent */
export function mountSearch(parent) {
  const label = "Search hosts, metrics, jobs";
  const input = el("input", {
    type: "text", placeholder: label, "aria-label": label, role: "combobox", maxlength: 256,
    "aria-controls": "results", "aria-expanded": "false", autocomplete: "off", spellcheck: "false",
  });
  const list = el("div", { id: "results", role: "listbox", "aria-label": "Results", hidden: true });
  parent.append(input, el("kbd", { "aria-hidden": "true" }, "/"), list);

  /** @type {Result[]} */
  let results = [];
  let chosen = 0;

  function show(otherwise = "Nothing has that name.") {
    list.hidden = !input.value.trim();
    input.ariaExpanded = String(!list.hidden);
    input.setAttribute("aria-activedescendant", results.length ? `result-${chosen}` : "");
    update(list, results.map(({ kind, text, note, link }, place) => el("a", {
      id: `result-${place}`, href: link, role: "option", tabindex: -1,
      "aria-selected": String(place === chosen),
    }, el("span", "kind", kind), el("span", "name", text), el("span", "muted", note))),
    !results.length && el("p", { role: "option", "aria-disabled": "true" }, otherwise));
  }

  function close() {
    input.value = "";
    results = [];
    show();
  }

  input.addEventListener("input", async () => {
    const text = input.value.trim();
    const found = text ? await find(text).catch((/** @type {Error} */ error) => error) : [];
    if (text !== input.value.trim()) return;
    results = found instanceof Error ? [] : found;
    chosen = 0;
    show(found instanceof Error ? found.message : undefined);
  });
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && results.length) {
      event.preventDefault();
      chosen = (chosen + step + results.length) % results.length;
      show();
    } else if (event.key === "Escape") input.blur();
    else if (event.key === "Enter" && results.length) {
      go(results[chosen].link);
      input.blur();
    }
  });
  input.addEventListener("blur", close);
  // Keeps the focus in the field until the click has landed.
  list.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", () => setTimeout(() => input.blur()));
}
