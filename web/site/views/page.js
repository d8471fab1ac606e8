// The saved views: the list of them, and one of them.

import { address, go, linkTo } from "../core/address.js";
import { get, Refusal } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { counted, plain } from "../core/format.js";
import { currentSpan } from "../core/range.js";
import { ChartGrid } from "../parts/chart.js";
import { card, empty, heading, rangePicker, table } from "../parts/widgets.js";
import { wishesOf } from "./items.js";
import { isBlank, viewLink } from "./rotation.js";

const KEEP_MS = 5000;
const MOST_CHARTS = 120;
const ROTATE_SECONDS = 30;

/** @param {SavedView} view */
const titleOf = ({ name }) => name.replaceAll("--", " / ");

/** @param {SavedView[]} views */
function listOf(views) {
  if (!views.length) {
    return empty("There are no saved views.", ["The arrow at the top saves any page as a file. ",
      "Put it in a folder that ", el("code", {}, "http_views"), " names in gmetad.conf, ",
      "where ganglia-web's views work too."]);
  }
  const rotation = views.some((view) => !isBlank(view)) &&
    el("a", { href: linkTo({ page: "views", rotate: ROTATE_SECONDS }) }, "Show them in turn");
  return card("Saved views", rotation, table("Saved views", ["Name", "Shows", "File"],
    views.map((view) => [el("a", { href: viewLink(view) }, titleOf(view)),
      view.content.address ? "a page"
        : counted(Object.keys(Object(view.content.items)).length, "item"),
      el("code", {}, view.file)])));
}

/** @returns {Page} */
export function create() {
  const wanted = address().get("vn");
  const [top, notices] = ["top", "stack"].map((name) => el("div", name));
  const charts = new ChartGrid("charts saved");
  /** @type {SavedViews} */
  let saved = { views: [], problems: [] };
  /** @type {import("../parts/chart.js").Wish[]} */
  let wishes = [];
  let due = 0;

  const chosen = () => saved.views.find(({ name }) => name === wanted)
    ?? saved.views.find(({ content }) => content.view_name === wanted);

  /** @param {Grid} grid */
  async function refresh(grid) {
    if (performance.now() >= due) {
      saved = await get("views");
      const read = chosen();
      wishes = read ? await wishesOf(read) : [];
      due = performance.now() + KEEP_MS;
    }
    const view = chosen();
    if (!wanted) {
      update(top, heading([], "Views"));
      update(notices, saved.problems.map((problem) => el("p", "notice warn", problem)),
        listOf(saved.views));
      return;
    }
    if (!view) {
      throw new Refusal(404, [`No saved view is called ${wanted}.`, ...saved.problems].join(" "));
    }
    if (typeof view.content.address === "string") go(viewLink(view), { replace: true });

    const span = currentSpan(grid.time);
    update(top, heading([["Views", linkTo({ page: "views" })]], titleOf(view)), rangePicker(span));
    update(notices, !wishes.length && empty("This view has nothing to show."),
      wishes.length > MOST_CHARTS && el("p", "notice warn",
        `These are the first ${MOST_CHARTS} of its ${plain(wishes.length)} charts.`));
    await charts.show(wishes.slice(0, MOST_CHARTS)
      .map((wish) => ({ ...wish, query: { ...wish.query, ...span.query } })));
  }

  return {
    element: el("div", "page", top, notices, el("h2", "unseen", "Charts"), charts.element),
    refresh,
    saved: () => chosen()?.content,
  };
}
