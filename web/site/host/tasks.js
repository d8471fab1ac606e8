// The jobs that ran on a host, drawn over its charts.

import { el } from "../core/dom.js";
import { counted } from "../core/format.js";
import { color, faded, seriesColor } from "../core/theme.js";
import { jobAnchor } from "../parts/work.js";

const LANES = 3;
const LANE_PITCH = 5;
const MOST_IN_LEGEND = 8;

/** The series colours that the charts' own curves use least. */
const COLORS = [5, 3, 6, 4];

/**
 * @typedef {object} Stay One job's time on the host.
 * @property {Attempt} first
 * @property {number} tasks
 * @property {[start: number, end: number][]} spans In order, and apart.
 */

/** @param {Attempt[]} attempts */
export function staysOf(attempts) {
  /** @type {Map<number, Stay>} */
  const stays = new Map();
  for (const attempt of attempts.toSorted((a, b) => a.start - b.start)) {
    const stay = stays.get(attempt.job) ?? { first: attempt, tasks: 0, spans: [] };
    const [last, end] = [stay.spans.at(-1), attempt.start + attempt.seconds];
    if (last && attempt.start <= last[1] + 1) last[1] = Math.max(last[1], end);
    else stay.spans.push([attempt.start, end]);
    stay.tasks++;
    stays.set(attempt.job, stay);
  }
  return [...stays.values()];
}

/** @param {Stay} stay */
const colorOf = (stay) => seriesColor(COLORS[stay.first.job % COLORS.length]);

/** @param {import("uplot")} plot @param {Stay[]} stays */
export function drawStays(plot, stays) {
  const { ctx, bbox } = plot;
  const pitch = LANE_PITCH * devicePixelRatio;
  ctx.save();
  stays.forEach((stay, place) => {
    for (const [start, end] of stay.spans) {
      const left = Math.max(plot.valToPos(start, "x", true), bbox.left);
      const right = Math.min(plot.valToPos(end, "x", true), bbox.left + bbox.width);
      if (right < left) continue;
      const width = Math.max(right - left, devicePixelRatio);
      ctx.fillStyle = faded(color("muted"), 0.07);
      ctx.fillRect(left, bbox.top, width, bbox.height);
      ctx.fillStyle = colorOf(stay);
      ctx.fillRect(left, bbox.top - pitch * (1 + (place % LANES)), width, pitch - devicePixelRatio);
    }
  });
  ctx.restore();
}

/** @param {Stay[]} stays */
export function stayLegend(stays) {
  const latest = stays.slice(-MOST_IN_LEGEND);
  return stays.length > 0 && [
    el("span", "muted", "Ran here"),
    latest.map((stay) => el("span", "stay", el("i", { style: `color: ${colorOf(stay)}` }),
      jobAnchor(stay.first.job, stay.first.name),
      el("span", "muted", `${stay.first.user}, ${counted(stay.tasks, "task")}`))),
    stays.length > latest.length &&
      el("span", "muted", `and ${counted(stays.length - latest.length, "earlier job")}`),
  ];
}
