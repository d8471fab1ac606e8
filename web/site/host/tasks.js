// The jobs that ran on a host, drawn over its charts.

import { get, Work } from "../core/api.js";
import { el, update } from "../core/dom.js";
import { counted } from "../core/format.js";
import { color, faded, seriesColor } from "../core/theme.js";
import { jobAnchor, sourcesOf } from "../parts/work.js";

const LANES = 3;
const LANE_PITCH = 5;
const MOST_IN_LEGEND = 8;

/** The series colours that the charts' own curves use least. */
const COLORS = [5, 3, 6, 4];

/** @param {Stay} stay */
const colorOf = (stay) => seriesColor(COLORS[stay.job % COLORS.length]);

/** @param {Grid} grid @param {Query} [query] @returns {Promise<StayList>} */
async function getStays(grid, query) {
  const lists = await Promise.all(sourcesOf(grid).map(async (source) => {
    /** @type {StayList} */
    const { stays, omitted } = await get("stays", { ...query, source });
    return { stays: stays.map((stay) => ({ ...stay, source })), omitted };
  }));
  return {
    stays: lists.flatMap(({ stays }) => stays).sort((a, b) => a.spans[0][0] - b.spans[0][0]),
    omitted: lists.reduce((sum, { omitted }) => sum + omitted, 0),
  };
}

/** @param {StayList} list */
function legend({ stays, omitted }) {
  const latest = stays.slice(-MOST_IN_LEGEND);
  return stays.length > 0 && [
    el("span", "muted", "Ran here"),
    latest.map((stay) => el("span", "stay", el("i", { style: `color: ${colorOf(stay)}` }),
      jobAnchor(stay.job, stay.name, stay.source),
      el("span", "muted", `${stay.user}, ${counted(stay.attempts, "attempt")}`))),
    stays.length > latest.length &&
      el("span", "muted", `and ${counted(stays.length - latest.length, "earlier job")}`),
    omitted > 0 && el("span", "muted", `${counted(omitted, "attempt")} of still earlier jobs ` +
      "are not drawn"),
  ];
}

export class Stays {
  element = el("div", "stays");
  #work = new Work(getStays, { stays: [], omitted: 0 });

  /** @param {Grid} grid @param {Query} query The node, and the range of time. */
  async refresh(grid, query) {
    await this.#work.refresh(grid, query);
    const { refusal, answer } = this.#work;
    update(this.element,
      refusal ? el("span", "muted", `Its jobs are unknown: ${refusal.message}.`) : legend(answer));
  }

  /** @param {import("uplot")} plot */
  draw(plot) {
    const { ctx, bbox } = plot;
    const pitch = LANE_PITCH * devicePixelRatio;
    ctx.save();
    this.#work.answer.stays.forEach((stay, place) => {
      const top = bbox.top - pitch * (1 + (place % LANES));
      for (const [start, end] of stay.spans) {
        const left = Math.max(plot.valToPos(start, "x", true), bbox.left);
        const right = Math.min(plot.valToPos(end, "x", true), bbox.left + bbox.width);
        if (right < left) continue;
        const width = Math.max(right - left, devicePixelRatio);
        ctx.fillStyle = faded(color("muted"), 0.07);
        ctx.fillRect(left, bbox.top, width, bbox.height);
        ctx.fillStyle = colorOf(stay);
        ctx.fillRect(left, top, width, pitch - devicePixelRatio);
      }
    });
    ctx.restore();
  }
}
