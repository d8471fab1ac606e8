// A card with a chart of history, a legend that follows the cursor, and its CSV.

import { apiLink, attempt, Refusal } from "../core/api.js";
import { el, onResize, update } from "../core/dom.js";
import { moment, quantity } from "../core/format.js";
import { color, seriesColor, theme } from "../core/theme.js";
import { createPlot } from "./plot.js";

const PIXELS_A_POINT = 4;
const LONGEST_WAIT_SECONDS = 60;
const NEARLY_VISIBLE = 300;

/** Curves that are a limit, not a use. */
const LIMITS = new Set(["cpu_num", "mem_total"]);

/** What the reports have besides, which would only fill a chart to its top. */
const SLACK = new Set(["cpu_idle", "mem_free"]);

/**
 * @typedef {object} Look
 * @property {boolean} [stacked] In place of what the server suggests.
 * @property {(plot: import("uplot")) => void} [underlay]
 */

/** @param {EventTarget | null} target In a legend. */
const labelOf = (target) =>
  (target instanceof Element ? target.closest("button")?.value : undefined);

export class Chart {
  #title = el("h3");
  #time = el("span", "muted time");
  #download = el("a", { class: "download", download: true }, "CSV");
  #canvas = el("div", { class: "plot", role: "img", tabindex: 0 });
  #message = el("p", "plot-message", "Loading…");
  #legend = el("div", "legend");
  element = el("section", "card chart",
    el("header", {}, this.#title, el("div", "tools", this.#time, this.#download)),
    el("div", "plot-frame", this.#canvas, this.#message), this.#legend);

  /** @type {ReturnType<typeof createPlot> | undefined} */
  #plot;
  /** @type {ChartData | undefined} */
  data;
  /** @type {import("./plot.js").Curve[]} */
  #curves = [];
  /** @type {Look} */
  #look = {};
  /** @type {Set<string>} */
  #hidden = new Set();
  /** @type {number | null} */
  #cursor = null;
  /** @type {string | undefined} */
  #highlighted;
  #shape = "";
  #asked = "";
  #due = 0;
  #isReport = false;

  constructor() {
    onResize(this.#canvas, () => this.#draw());
    this.#legend.addEventListener("click", ({ target }) => {
      const label = labelOf(target);
      if (!label) return;
      if (!this.#hidden.delete(label)) this.#hidden.add(label);
      this.#draw();
    });
    this.#legend.addEventListener("pointerover", ({ target }) =>
      this.#plot?.highlight(labelOf(target)));
    this.#legend.addEventListener("pointerleave", () => this.#plot?.highlight(undefined));
    this.#canvas.addEventListener("keydown", (event) => this.#plot?.takeKey(event));
    this.#canvas.addEventListener("blur", () => this.#plot?.moveCursor(-10));
  }

  /**
   * Fetches if the chart is in sight and the question is new or the answer old.
   * @param {{title: string, hint?: string, note?: string}} heading
   * @param {Query} query
   * @param {Look} [look]
   */
  async show({ title, hint = "", note = "" }, query, look = {}) {
    update(this.#title, title, note && el("span", "badge warn", note));
    this.#title.title = hint;
    this.#canvas.ariaLabel = `Chart of ${title}`;
    this.#download.href = apiLink("history", { ...query, format: "csv" });
    this.#download.ariaLabel = `Download ${title} as CSV`;
    const asked = JSON.stringify([query, look.stacked, theme()]);
    if (!this.#inSight() || (asked === this.#asked && performance.now() < this.#due)) return;

    // Rounded, so that viewers with windows of about one size share an answer.
    const points = Math.ceil(this.#canvas.clientWidth / PIXELS_A_POINT / 100) * 100 || 100;
    /** @type {ChartData | Refusal} */
    const answer = await attempt("history", { ...query, points });
    this.data = answer instanceof Refusal ? undefined : answer;
    this.#asked = asked;
    this.#due = performance.now() + Math.min(this.data?.step ?? 5, LONGEST_WAIT_SECONDS) * 900;
    this.#look = look;
    this.#isReport = "report" in query;
    this.#draw();
    const isBlank = this.#curves.every(({ values }) => values.every((value) => value === null));
    update(this.#message, answer instanceof Refusal ? answer.message
      : isBlank && "Nothing was recorded in this range.");
  }

  #inSight() {
    const { top, bottom, width } = this.element.getBoundingClientRect();
    return width > 0 && bottom > -NEARLY_VISIBLE && top < innerHeight + NEARLY_VISIBLE;
  }

  #styledCurves() {
    const all = (this.data?.series ?? []).filter(({ metric, values }) =>
      !this.#isReport || (!SLACK.has(metric) && values.some((value) => value !== null)));
    return all.map((series, place) => {
      const isLimit = this.#isReport && LIMITS.has(series.metric);
      const stacked = this.#look.stacked ?? series.stacked;
      return {
        ...series,
        color: isLimit ? color("muted") : seriesColor(place),
        dashed: isLimit || (!stacked && place >= 8),
        stacked,
        filled: place === 0 && (this.#isReport || all.length === 1),
      };
    });
  }

  #draw() {
    this.#curves = this.#styledCurves();
    const curves = this.#curves.filter(({ label }) => !this.#hidden.has(label));
    const shape = JSON.stringify([this.#canvas.clientWidth, theme(),
      curves.map(({ label, stacked, units }) => [label, stacked, units])]);
    if (shape !== this.#shape) {
      this.#shape = shape;
      this.#plot?.plot.destroy();
      this.#plot = curves.length && this.#canvas.clientWidth ? this.#createPlot(curves) : undefined;
    }
    if (this.data) this.#plot?.show(this.data, curves);
    this.#showLegend();
  }

  /** @param {import("./plot.js").Curve[]} curves */
  #createPlot(curves) {
    return createPlot(this.#canvas, curves, {
      ceiling: this.#isReport && curves[0].units === "%" ? 100 : undefined,
      underlay: (plot) => this.#look.underlay?.(plot),
      onHighlight: (label) => {
        this.#highlighted = label;
        this.#showLegend();
      },
      onCursor: (place) => {
        this.#cursor = place;
        this.#showLegend();
      },
    });
  }

  #showLegend() {
    const at = this.#cursor;
    const time = at === null ? undefined : this.data?.times[at];
    update(this.#time, time !== undefined && moment(time));
    update(this.#legend, this.#curves.map((curve) => {
      // The newest step or two may not be complete yet.
      const value = at === null ? curve.values.slice(-3).findLast((v) => v !== null)
        : curve.values[at];
      return el("button", {
        type: "button", value: curve.label, "aria-pressed": String(!this.#hidden.has(curve.label)),
        class: curve.label === this.#highlighted && "highlighted",
      },
      el("i", { class: curve.dashed && "dashed", style: `color: ${curve.color}` }),
      el("span", "name", curve.label), el("b", {}, quantity(value, curve.units)));
    }));
  }
}

const REPORTS = { cpu: "CPU", load: "Load", memory: "Memory", network: "Network" };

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
