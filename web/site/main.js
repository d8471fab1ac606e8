// The frame around the pages, and which page an address shows.

import { address, go, here, linkTo, notePosition } from "./core/address.js";
import { get, Refusal } from "./core/api.js";
import { byId, el, update } from "./core/dom.js";
import { clock } from "./core/format.js";
import { Live } from "./core/live.js";
import { applyTheme, chooseOtherTheme } from "./core/theme.js";
import * as overview from "./overview/page.js";
import { mountSearch } from "./parts/search.js";
import { hideTip } from "./parts/tip.js";
import { empty } from "./parts/widgets.js";
import { hasJobs } from "./parts/work.js";

/** @type {Record<string, () => Promise<{create(): Page}>>} */
const PAGES = {
  overview: async () => overview,
  host: () => import("./host/page.js"),
  jobs: () => import("./jobs/queue.js"),
  history: () => import("./jobs/history.js"),
  usage: () => import("./jobs/usage.js"),
  job: () => import("./job/page.js"),
  compare: () => import("./pages/compare.js"),
  devices: () => (address().get("h") ? import("./devices/host.js")
    : import("./devices/cluster.js")),
  alerts: () => import("./pages/alerts.js"),
  views: () => import("./views/page.js"),
  network: () => import("./pages/network.js"),
};

const view = byId("view");

/** @type {{identity: string, page: Page} | undefined} */
let shown;

/** @type {number | undefined} Where to scroll once the page has been drawn. */
let position = history.state?.scrollY;

function pageName() {
  const parameters = address();
  const named = parameters.get("page") ?? "";
  if (Object.hasOwn(PAGES, named)) return named;
  if (parameters.get("vn")) return "views";
  if (parameters.get("job")) return "job";
  return parameters.get("h") ? "host" : "overview";
}

/** Addresses with one identity share a page, which keeps its focus and its charts. */
function identity() {
  return JSON.stringify(
    [pageName(), ...["c", "h", "job", "source", "vn"].map((name) => address().get(name))]);
}

/** @param {Grid} grid */
function showSections(grid) {
  const current =
    { host: "overview", job: "jobs", history: "jobs", usage: "jobs" }[pageName()] ?? pageName();
  const sections = ["Overview", ...(hasJobs(grid) ? ["Jobs"] : []), "Alerts", "Devices",
    "Compare", "Network", "Views"];
  update(byId("sections"), sections.map((label) => {
    const page = label.toLowerCase();
    const href = linkTo({ page: page === "overview" ? null : page });
    return el("a", { href, "aria-current": page === current && "page" }, label);
  }));
}

async function refresh() {
  const [wanted, wantedPosition] = [identity(), position];
  try {
    const [grid, module] = await Promise.all([get("grid"), PAGES[pageName()]()]);
    if (wanted !== identity()) return;
    showSections(grid);
    if (shown?.identity !== wanted) {
      hideTip();
      if (shown) byId("page").focus({ preventScroll: true });
      shown = { identity: wanted, page: module.create() };
      view.replaceChildren(shown.page.element);
      view.ariaBusy = "true";
      scrollTo(0, 0);
    }
    await shown.page.refresh(grid);
    shown.page.element.hidden = false;
    view.querySelector(":scope > .refusal")?.remove();
    if (wantedPosition !== undefined && wantedPosition === position) {
      position = undefined;
      scrollTo(0, wantedPosition);
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    showRefusal(error);
  }
  document.title = `${view.querySelector("h1")?.textContent} · Vagus`;
  view.ariaBusy = "false";
  if (address().has("rotate")) (await import("./views/rotation.js")).keepTurning();
}

/** @param {Refusal} refusal */
function showRefusal(refusal) {
  const notice = view.querySelector(":scope > .refusal") ?? el("div", "refusal");
  update(notice, el("h1", {}, refusal.status === 404 ? "Not found" : "Not available"),
    empty(refusal.message, el("a", { href: "?" }, "Go to the overview")));
  if (shown) shown.page.element.hidden = true;
  else view.replaceChildren();
  if (!notice.isConnected) view.prepend(notice);
}

/** @param {import("./core/live.js").Contact} contact @param {number} lastHeard */
function showContact(contact, lastHeard) {
  const since = clock(lastHeard / 1000);
  const [label, message] = {
    live: ["Live", ""],
    stale: ["Stale", `gmetad has sent nothing since ${since}. These figures are from then.`],
    disconnected: ["Disconnected",
      `Contact with gmetad was lost at ${since}. These figures are from then. Trying again…`],
  }[contact];
  byId("pulse").dataset.state = view.dataset.contact = contact;
  update(byId("pulse"), label);
  update(byId("outage"), message && el("p", "notice bad", message));
}

/** @param {MouseEvent} event */
function followLink(event) {
  const link = event.target instanceof Element && event.target.closest("a[href^='?']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.getAttribute("href") ?? "");
}

function switchTheme() {
  go(here({ theme: chooseOtherTheme() }), { replace: true });
}

async function saveAsView() {
  const { savePage } = await import("./views/save.js");
  if (shown) savePage(shown.page);
}

/** @param {KeyboardEvent} event */
function takeShortcut(event) {
  const typing = event.target instanceof Element && event.target.matches("input, select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "t") switchTheme();
  if (event.key === "/") {
    event.preventDefault();
    byId("search").querySelector("input")?.focus();
  }
}

applyTheme(address().get("theme"));
mountSearch(byId("search"));
const live = new Live(refresh, showContact);
live.refreshNow();

history.scrollRestoration = "manual";
addEventListener("popstate", ({ isTrusted, state }) => {
  position = isTrusted ? state?.scrollY : undefined;
  applyTheme(address().get("theme"));
  live.refreshNow();
});
// Charts fetch only while they are in sight.
addEventListener("scrollend", () => {
  if (position === undefined) notePosition();
  live.refreshNow();
});
document.addEventListener("click", followLink);
document.addEventListener("keydown", takeShortcut);
byId("theme").addEventListener("click", switchTheme);
byId("save").addEventListener("click", saveAsView);
