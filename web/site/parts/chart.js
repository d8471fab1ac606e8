// A card with a chart of history, a legend that follows the cursor, and its CSV.

import { address, go, here } from "../core/address.js";
import { apiLink, attempt, Refusal } from "../core/api.js";
import { el, onResize, setChildren, update } from "../core/dom.js";
import { moment, plain, quantity } from "../core/format.js";
import { shortNames } from "../core/names.js";
import { color, curveColor, theme } from "../core/theme.js";
import { Marks } from "./marks.js";
import { createPlot } from "./plot.js";
import { asPercent, totals } from "./stack.js";
import { hideTip, showTip } from "./tip.js";

const PIXELS_A_POINT = 4;
const LONGEST_WAIT_SECONDS = 60;
const NEARLY_VISIBLE = 300;
const LETTERS_A_HOST = 16;
const MOST_WITHOUT_TIP = 3;

const REPORTS = { cpu: "CPU", load: "Load", memory: "Memory", network: "Network" };

/** Curves that are a limit, not a use. */
const LIMITS = new Set(["cpu_num", "mem_total"]);

/** What the reports have besides, which would only fill a chart to its top. */
const SLACK = new Set(["cpu_idle", "mem_free"]);

/**
 * @typedef {object} Look
 * @property {"line" | "stack" | "percent"} [style] In place of what the server suggests.
 * @property {number} [lowest] Of the axis.
 * @property {number} [highest]
 * @property {{warn?: number, bad?: number}} [thresholds] Level lines.
 * @property {(series: Series) => string} [name] In place of its label.
 * @property {(plot: import("uplot")) => void} [underlay]
 */

/** @typedef {{title: string, hint?: string, note?: string}} Heading */
/** @typedef {import("./plot.js").Curve} Curve */

/** @type {WeakMap<Element, Chart>} */
const BY_ELEMENT = new WeakMap();

/** @param {Element} parent */
export const chartsIn = (parent) =>
  [...parent.querySelectorAll(".chart")].flatMap((element) => BY_ELEMENT.get(element) ?? []);

/** @param {EventTarget | null} target In a legend. */
const labelOf = (target) =>
  (target instanceof Element ? target.closest("button")?.value : undefined);

/** How many steps there are, less the empty ones that are yet to come. @param {ChartData} data */
const stepsSoFar = ({ times, series }) => 1 + times.findLastIndex((time, step) =>
  time <= Date.now() / 1000 || series.some(({ values }) => values[step] !== null));

/** @param {ChartData} data */
function caveats({ series, matched, uncounted, unweighted_until: unweighted }) {
  return [
    matched > series.length && el("p", "notice warn",
      `These are the first ${series.length} of ${plain(matched)}${uncounted ? " or more" : ""} `,
      "curves, and so is any total. A pattern picks others."),
    unweighted !== undefined && el("p", "notice warn",
      `Up to ${moment(unweighted)} some hosts count alike, whatever their CPUs: `,
      "older history and lower grids have no weights."),
  ];
}

/** @param {import("uplot")} plot @param {Look["thresholds"]} thresholds */
function drawThresholds(plot, thresholds = {}) {
  const { ctx, bbox } = plot;
  for (const [tone, value] of Object.entries(thresholds)) {
    const y = plot.valToPos(value ?? NaN, plot.series[1].scale ?? "", true);
    ctx.fillStyle = color(tone);
    if (y >= bbox.top && y <= bbox.top + bbox.height) {
      ctx.fillRect(bbox.left, Math.round(y), bbox.width, devicePixelRatio);
    }
  }
}

export class Chart {
  #heading = el("h3");
  #time = el("span", "muted time");
  #markLink = el("span");
  #download = el("a", { class: "download", download: true }, "CSV");
  #canvas = el("div", { class: "plot", role: "img", tabindex: 0 });
  #message = el("p", "plot-message", "Loading…");
  #legend = el("div", "legend");
  #caveats = el("div");
  element = el("section", "card chart",
    el("header", {}, this.#heading,
      el("div", "tools", this.#time, this.#markLink, this.#download)),
    el("div", "plot-frame", this.#canvas, this.#message), this.#legend, this.#caveats);

  title = "";
  /** @type {Query} */
  query = {};
  /** @type {Look} */
  look = {};
  /** @type {Curve[]} */
  curves = [];
  /** @type {ChartData | undefined} */
  data;

  /** @type {ReturnType<typeof createPlot> | undefined} */
  #plot;
  /** @type {Map<string, Maybe[]>} Of the stacks, by their units. */
  #totals = new Map();
  /** @type {number | null} */
  #cursor = null;
  /** @type {string | undefined} */
  #highlighted;
  #marks = new Marks();
  #shape = "";
  #asked = "";
  #due = 0;
  #drawnWith = "";

  constructor() {
    BY_ELEMENT.set(this.element, this);
    onResize(this.#canvas, () => this.#draw());
    this.#legend.addEventListener("click", ({ target }) => this.#toggle(labelOf(target)));
    this.#legend.addEventListener("pointerover", ({ target }) => this.#highlight(labelOf(target)));
    this.#canvas.addEventListener("pointermove", (event) => this.#point(event));
    for (const part of [this.#legend, this.#canvas]) {
      part.addEventListener("pointerleave", () => {
        this.#highlight(undefined);
        hideTip();
      });
    }
    this.#canvas.addEventListener("keydown", (event) => this.#plot?.takeKey(event));
    this.#canvas.addEventListener("blur", () => this.#plot?.moveCursor(-10));
  }

  /**
   * Fetches if the chart is in sight and the question is new or the answer old.
   * @param {Heading} heading
   * @param {Query} query
   * @param {Look} [look]
   */
  async show({ title, hint = "", note = "" }, query, look = {}) {
    Object.assign(this, { title, query, look });
    update(this.#heading, title, note && el("span", "badge warn", note));
    this.#heading.title = hint || title;
    this.#canvas.ariaLabel = `Chart of ${title}`;
    this.#download.href = apiLink("history", { ...query, format: "sheet" });
    this.#download.ariaLabel = `Download ${title} as CSV`;
    if (!this.#inSight()) return;

    const asked = JSON.stringify(query);
    const isDue = asked !== this.#asked || performance.now() >= this.#due;
    const drawnWith = JSON.stringify([look, theme(), address().getAll("hide")]);
    if (isDue) await this.#fetch(query);
    if (isDue || drawnWith !== this.#drawnWith) this.#draw();
    this.#asked = asked;
    this.#drawnWith = drawnWith;
  }

  /** @param {Query} query */
  async #fetch(query) {
    // Rounded, so that viewers with windows of about one size share an answer.
    const points = Math.ceil(this.#canvas.clientWidth / PIXELS_A_POINT / 100) * 100 || 100;
    /** @type {Promise<ChartData | Refusal>} */
    const history = attempt("history", { ...query, points });
    const [answer] = await Promise.all([history, this.#marks.fetch(query, history)]);
    update(this.#markLink, this.#marks.link());
    this.data = answer instanceof Refusal ? undefined : answer;
    const { step = 5, series = [] } = this.data ?? {};
    this.#due = performance.now() + Math.min(step, LONGEST_WAIT_SECONDS) * 900;
    const isBlank = series.every(({ values }) => values.every((value) => value === null));
    update(this.#message, answer instanceof Refusal ? answer.message
      : isBlank && "Nothing was recorded in this range.");
    update(this.#caveats, this.data && caveats(this.data));
  }

  #inSight() {
    const { top, bottom, width } = this.element.getBoundingClientRect();
    return width > 0 && bottom > -NEARLY_VISIBLE && top < innerHeight + NEARLY_VISIBLE;
  }

  get #isMain() {
    return Object.hasOwn(REPORTS, String(this.query.report));
  }

  /** How the address names one of its curves. @param {string} label */
  #keyOf(label) {
    return `${this.title}:${label}`;
  }

  /** @param {string | undefined} label */
  #toggle(label) {
    if (!label) return;
    const hidden = new Set(address().getAll("hide"));
    if (!hidden.delete(this.#keyOf(label))) hidden.add(this.#keyOf(label));
    go(here({ hide: [...hidden] }), { replace: true });
    this.#draw();
  }

  /** @returns {Curve[]} */
  #styledCurves() {
    const { style, name } = this.look;
    const all = (this.data?.series ?? []).filter(({ metric, values }) =>
      !this.#isMain || (!SLACK.has(metric) && values.some((value) => value !== null)));
    const short = shortNames(all.map(({ host }) => host ?? ""), LETTERS_A_HOST);
    const curves = all.map((series, place) => {
      const { label, host } = series;
      const isLimit = this.#isMain && LIMITS.has(series.metric);
      const stacked = style ? style !== "line" : series.stacked;
      return {
        ...series,
        name: name?.(series) ??
          (host && label.startsWith(host) ? short(host) + label.slice(host.length) : label),
        color: isLimit ? color("muted") : curveColor(place, all.length),
        dashed: isLimit || (!stacked && place >= 8),
        stacked,
        filled: place === 0 && (this.#isMain || all.length === 1),
      };
    });
    return style === "percent" ? asPercent(curves) : curves;
  }

  #shownCurves() {
    const hidden = new Set(address().getAll("hide"));
    return this.curves.filter(({ label }) => !hidden.has(this.#keyOf(label)));
  }

  #draw() {
    this.curves = this.#styledCurves();
    const curves = this.#shownCurves();
    const shape = JSON.stringify([this.#canvas.clientWidth, this.#canvas.clientHeight, this.look,
      curves.map((curve) => [curve.label, curve.stacked, curve.units, curve.color]), theme()]);
    if (shape !== this.#shape) {
      this.#shape = shape;
      this.#plot?.plot.destroy();
      this.#plot = curves.length && this.#canvas.clientWidth ? this.#createPlot(curves) : undefined;
    }
    this.#totals = this.look.style === "stack" && curves.length > 1 ? totals(curves) : new Map();
    if (this.data) this.#plot?.show(this.data, curves);
    this.#showLegend();
  }

  /** @param {Curve[]} curves */
  #createPlot(curves) {
    const { style, lowest, highest } = this.look;
    const isShare = style === "percent" || (this.#isMain && curves[0].units === "%");
    return createPlot(this.#canvas, curves, {
      lowest,
      highest,
      ceiling: isShare ? 100 : undefined,
      underlay: (plot) => this.look.underlay?.(plot),
      overlay: (plot) => {
        this.#marks.draw(plot);
        drawThresholds(plot, this.look.thresholds);
      },
      onCursor: (place) => {
        this.#cursor = place;
        this.#showLegend();
      },
    });
  }

  get #isCrowded() {
    return !this.#isMain && this.curves.length > MOST_WITHOUT_TIP;
  }

  /** @param {string | undefined} label */
  #highlight(label) {
    if (!this.#isCrowded || label === this.#highlighted) return;
    this.#highlighted = label;
    this.#plot?.highlight(label);
    this.#showLegend();
  }

  /** @param {PointerEvent} event */
  #point(event) {
    if (!this.#plot) return;
    const { step, label } = this.#plot.pointedAt(event);
    const marks = this.#marks.describe(this.#plot.plot, event);
    const curve = this.#isCrowded && this.curves.find((one) => one.label === label);
    const total = curve && this.#totals.get(curve.units.trim());
    this.#highlight(label);
    if (marks.length) {
      showTip(event.clientX, event.clientY, marks);
    } else if (curve) {
      showTip(event.clientX, event.clientY, el("b", {}, this.look.name ? curve.name : curve.label),
        el("div", {}, quantity(curve.values[step], curve.units),
          total && ` of ${quantity(total[step], curve.units)}`));
    } else {
      hideTip();
    }
  }

  #showLegend() {
    const time = this.#cursor === null ? undefined : this.data?.times[this.#cursor];
    const shown = new Set(this.#shownCurves());
    const end = this.data ? stepsSoFar(this.data) : 0;
    /** @param {Maybe[]} values @param {string} units */
    const figure = (values, units) => el("b", {}, quantity(this.#cursor !== null
      ? values[this.#cursor]
      // The newest step or two may not be complete yet.
      : values.slice(Math.max(end - 3, 0), end).findLast((value) => value !== null), units));
    update(this.#time, time !== undefined && moment(time));
    update(this.#legend,
      [...this.#totals].map(([units, values]) => el("span", "total",
        shown.size < (this.data?.matched ?? 0) ? "Total of those shown" : "Total",
        figure(values, units))),
      this.curves.map((curve) => el("button", {
        type: "button", value: curve.label, "aria-pressed": String(shown.has(curve)),
        class: curve.label === this.#highlighted && "highlighted",
        title: curve.name !== curve.label && curve.label,
      },
      el("i", { class: curve.dashed && "dashed", style: `color: ${curve.color}` }),
      el("span", "name", curve.name), figure(curve.values, curve.units))));
  }
}

/** The four charts that a grid, a cluster and a host all have. */
export function mainCharts() {
  const charts = Object.entries(REPORTS).map(([report, title]) => (
    { report, title, chart: new Chart() }));
  return {
    element: el("div", "charts", el("h2", "unseen", "History"),
      charts.map(({ chart }) => chart.element)),
    /** @param {Query} query @param {Look} [look] */
    show: (query, look) => Promise.all(charts.map(({ report, title, chart }) =>
      chart.show({ title }, { ...query, report }, look))),
  };
}

/** @typedef {{key: string, heading: Heading, query: Query, look?: Look}} Wish */

/** Any number of charts, each of which lasts as long as its key is wished for. */
export class ChartGrid {
  /** @type {Map<string, Chart>} */
  #charts = new Map();

  /** @param {string} className */
  constructor(className) {
    this.element = el("div", className);
  }

  /** @param {Wish[]} wishes */
  show(wishes) {
    this.#charts = new Map(wishes.map(({ key }) => [key, this.#charts.get(key) ?? new Chart()]));
    setChildren(this.element, [...this.#charts.values()].map(({ element }) => element));
    return Promise.all(wishes.map(({ key, heading, query, look }) =>
      this.#charts.get(key)?.show(heading, query, look)));
  }
}
