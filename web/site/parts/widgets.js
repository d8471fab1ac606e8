// The small pieces that several pages are made of.

import { address, go, here } from "../core/address.js";
import { el, update } from "../core/dom.js";
import { moment, split } from "../core/format.js";
import { RANGES, zoomOutLink } from "../core/range.js";

const TYPING_PAUSE_MS = 200;

/** @param {Child} what @param {Child} [wayOut] */
export function empty(what, wayOut) {
  return el("div", "empty", el("p", {}, what), wayOut && el("p", "muted", wayOut));
}

/** @param {Child} title @param {Child} tools @param {Child[]} content */
export function card(title, tools, ...content) {
  return el("section", "card",
    el("header", {}, el("h2", {}, title), el("div", "tools", tools)), content);
}

/**
 * @param {[label: string, link: string][]} above
 * @param {Child} title
 * @param {Child} [beside]
 */
export function heading(above, title, beside) {
  return el("div", "heading",
    above.map(([label, href]) => el("a", { class: "crumb", href }, label)),
    el("h1", {}, title), beside);
}

/** @param {number} share From 0 to 1. */
export function meter(share) {
  const width = `width: ${Math.min(Math.max(share || 0, 0), 1) * 100}%`;
  return el("span", "meter", el("span", { style: width }));
}

/**
 * One of the large figures in the strip at the top of a page.
 * @param {string} label
 * @param {string[]} value Figures and their units, in turn.
 * @param {{note?: Child, share?: Maybe, tone?: string}} [more]
 */
export function stat(label, value, { note, share, tone = "" } = {}) {
  return el("div", `stat ${tone}`,
    el("span", "label", label),
    el("span", "figure", value.map((text, i) => (i % 2 ? text && el("small", {}, text) : text))),
    el("span", "note", note),
    Number.isFinite(share) && meter(share ?? 0));
}

/** Rounded if it is large, for a `stat`. @param {number} number */
export const countOf = (number) => [split(number)[0]];

const TONES = new Map(Object.entries({
  up: "good", done: "good", succeeded: "good", running: "busy",
  down: "bad", failed: "bad", unrunnable: "bad", revoked: "bad",
  retried: "warn", silent: "warn", "set-aside": "warn", draining: "warn", stale: "warn",
  paused: "warn",
}));

/** @param {string} state */
export const badge = (state) => el("span", `badge ${TONES.get(state) ?? ""}`, state);

/**
 * @param {string} label For those who cannot see it.
 * @param {string[]} columns A leading ">" aligns one right.
 * @param {Child[][]} rows
 */
export function table(label, columns, rows) {
  const align = columns.map((name) => (name.startsWith(">") ? "number" : ""));
  const head = columns.map((name, i) => el("th", align[i], name.replace(/^>/, "")));
  return el("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": label },
    el("table", {},
      el("thead", {}, el("tr", {}, head)),
      el("tbody", {}, rows.map((row) => el("tr", {}, row.map((c, i) => el("td", align[i], c)))))));
}

/**
 * @param {string} label
 * @param {{text: string, href: string, current: boolean}[]} choices
 */
export function segments(label, choices) {
  return el("div", { class: "segments", role: "group", "aria-label": label },
    choices.map(({ text, href, current }) =>
      el("a", { href, "aria-current": current && "true" }, text)));
}

/**
 * Links that each set one parameter. The first is the default.
 * @param {string} label
 * @param {string} name
 * @param {Record<string, string>} texts By value.
 */
export function choice(label, name, texts) {
  const values = Object.keys(texts);
  const chosen = values.find((value) => value === address().get(name)) ?? values[0];
  return segments(label, values.map((value) => (
    { text: texts[value], href: here({ [name]: value }), current: value === chosen })));
}

/** @param {string} text @param {string} href Without the zoom. */
export const zoomChip = (text, href) =>
  el("a", { class: "chip", href, title: "Undo the zoom" }, text);

/** @param {import("../core/range.js").Span} span */
export function rangePicker(span) {
  const choices = [...RANGES].filter(([name]) => name !== "2hr" || name === span.name)
    .map(([name, [text]]) => (
      { text, href: here({ r: name, cs: null, ce: null }), current: name === span.name }));
  return el("div", "range",
    !span.name && zoomChip(`${moment(span.start)} – ${moment(span.end)}`, zoomOutLink()),
    segments("Range of time", choices));
}

/**
 * A text field that is a parameter of the address.
 * @param {string} name
 * @param {string} label
 */
export function boundInput(name, label) {
  const element = el("input", {
    type: "search", placeholder: label, "aria-label": label, spellcheck: "false", maxlength: 256,
  });
  let timer = 0;
  element.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      timer = 0;
      if (element.isConnected) go(here({ [name]: element.value }), { replace: true });
    }, TYPING_PAUSE_MS);
  });
  const sync = () => {
    const value = address().get(name) ?? "";
    if (!timer && element.value !== value) element.value = value;
    return value;
  };
  return { element, sync };
}

/**
 * @param {HTMLSelectElement} select
 * @param {[label: string, options: [value: string, text: string][]][]} groups
 * @param {string} chosen
 */
export function fillSelect(select, groups, chosen) {
  update(select, groups.filter(([, options]) => options.length).map(([label, options]) => {
    const elements = options.map(([value, text]) => new Option(text, value));
    return label ? el("optgroup", { label }, elements) : elements;
  }));
  // Setting it while the list is open would move the highlight from under the user.
  if (select.dataset.chosen !== chosen || select.value !== chosen) select.value = chosen;
  select.dataset.chosen = chosen;
}

/**
 * For a list whose choice does something. Keys change a closed list's value at each stroke, so
 * what they have chosen counts only at Enter.
 * @param {HTMLSelectElement} select
 * @param {(value: string) => void} take
 */
export function onPick(select, take) {
  let typing = false;
  const pick = () => {
    const { value } = select;
    select.value = "";
    if (value) take(value);
  };
  select.addEventListener("keydown", (event) => {
    typing = !["Enter", " ", "Alt", "F4"].includes(event.key) && !event.altKey;
    if (event.key !== "Enter" || !select.value) return;
    event.preventDefault();
    pick();
  });
  for (const end of ["keyup", "pointerdown"]) select.addEventListener(end, () => (typing = false));
  select.addEventListener("change", () => typing || pick());
  select.addEventListener("blur", () => (select.value = ""));
}
