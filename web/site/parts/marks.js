// Notes, alerts and drains on a chart: a note is an upright line, and the others are bars along
// the time axis.

import { linkTo } from "../core/address.js";
import { attempt, Refusal } from "../core/api.js";
import { el } from "../core/dom.js";
import { counted } from "../core/format.js";
import { color } from "../core/theme.js";
import { hostsOf, lasting } from "./alerts.js";

const MOST_MARKS = 300;
const MOST_IN_TIP = 5;
const KEEP_MS = 2000;
const BAR_PIXELS = 4;
const NEAR_PIXELS = 5;

/** Each bar's colour, and its row above the axis. */
const BARS = new Map([
  ["alert", { fill: "down", row: 1 }], ["drain", { fill: "series-7", row: 2 }]]);

/** @type {Map<string, Promise<Annotations | Refusal>>} The charts of a page share their answers. */
const recent = new Map();

/** @param {Query} query Of a chart. */
function fetchShared({ cluster, host, start, end, range }) {
  const asked = { cluster, host, start, end, range, limit: MOST_MARKS };
  const key = JSON.stringify(asked);
  if (!recent.has(key)) {
    recent.set(key, attempt("annotations", asked));
    setTimeout(() => recent.delete(key), KEEP_MS);
  }
  return recent.get(key);
}

export class Marks {
  /** @type {Annotation[]} */
  #marks = [];
  #isCut = false;
  /** @type {Query} */
  #place = {};

  /** @param {Query} query @param {Promise<ChartData | Refusal>} history */
  async fetch(query, history) {
    const [answer, data] = await Promise.all([fetchShared(query), history]);
    const { annotations = [], total = 0 } = answer instanceof Refusal ? {} : answer ?? {};
    const hosts = new Set(data instanceof Refusal ? [] : data.series.map(({ host }) => host));
    this.#place = { c: query.cluster, h: query.host };
    this.#isCut = total > annotations.length;
    this.#marks = annotations.filter((mark) => mark.kind === "note" ||
      (BARS.has(mark.kind) && (hosts.has(null) || hosts.has(mark.hosts))));
  }

  link() {
    const { length } = this.#marks;
    return (length > 0 || this.#isCut) && el("a", {
      class: "marks", href: linkTo({ page: "alerts", ...this.#place }),
      title: "Notes, alerts and drains in this range",
    }, `${this.#isCut ? "latest " : ""}${counted(length, "mark")}`);
  }

  /** @param {import("uplot")} plot */
  draw(plot) {
    const { ctx, bbox } = plot;
    const [bar, bottom] = [BAR_PIXELS * devicePixelRatio, bbox.top + bbox.height];
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    for (const { kind, start, end } of this.#marks) {
      const left = Math.round(plot.valToPos(start, "x", true));
      const right = end === null ? bbox.left + bbox.width : plot.valToPos(end, "x", true);
      const { fill = "text", row = 0 } = BARS.get(kind) ?? {};
      ctx.fillStyle = color(fill);
      ctx.fillRect(left, row ? bottom - row * bar : bbox.top, Math.max(right - left, bar), bar);
      if (!row) ctx.fillRect(left, bbox.top, devicePixelRatio, bbox.height);
    }
    ctx.restore();
  }

  /**
   * What to say of the marks under the pointer.
   * @param {import("uplot")} plot
   * @param {PointerEvent} event
   */
  describe(plot, { clientX, clientY }) {
    const { left, bottom } = plot.over.getBoundingClientRect();
    const [from, to] = [-NEAR_PIXELS, NEAR_PIXELS].map((off) =>
      plot.posToVal(clientX - left + off, "x"));
    const isOnBars = Math.abs(bottom - BAR_PIXELS - clientY) < BAR_PIXELS + NEAR_PIXELS;
    const near = this.#marks.filter(({ kind, start, end }) => start <= to &&
      (BARS.has(kind) ? isOnBars && (end ?? to) >= from : start >= from));
    const lines = near.slice(0, MOST_IN_TIP).map((mark) => el("div", {},
      el("b", {}, mark.kind === "note" ? mark.text : `${mark.kind}: ${mark.name || mark.text}`),
      el("div", "muted", `${hostsOf(mark)}, ${lasting(mark)}`)));
    const more = near.length - lines.length;
    return more ? [...lines, el("div", {}, `and ${more} more`)] : lines;
  }
}
