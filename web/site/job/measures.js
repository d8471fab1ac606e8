// What a job's tasks used against what they asked for, how that is spread, and the advice.

import { el } from "../core/dom.js";
import { counted, duration, plain, quantity } from "../core/format.js";
import { card } from "../parts/widgets.js";
import { askedOf, unitOf } from "./words.js";

const NARROW = 0.2;

/** @param {Maybe} number */
const fraction = (number) => quantity(number && Math.round(number * 100) / 100);

/** @typedef {keyof JobDetails["spread"]} Measure */

/** @type {Record<Measure, {title: string, text: (value: Maybe) => string}>} */
export const MEASURES = {
  seconds: { title: "Time", text: duration },
  cores: { title: "Cores", text: fraction },
  memory: { title: "Memory", text: (bytes) => quantity(bytes, "bytes") },
  gpu: { title: "GPUs", text: fraction },
};

/** @param {number[]} values @param {string} label @param {(place: number) => string} [hint] */
export function bars(values, label, hint) {
  const highest = Math.max(...values);
  return el("div", { class: "bars", role: "img", "aria-label": label }, values.map((value, place) =>
    el("i", { class: value > 0 && "some", title: hint?.(place),
      style: `height: ${value > 0 ? 100 * value / highest : 0}%` })));
}

/**
 * The axis runs from 0 to the largest, or to what was asked for if that is more.
 * @param {Measure} measure
 * @param {Spread} spread
 * @param {Maybe} asked
 * @param {string} unit
 */
function histogram(measure, spread, asked, unit) {
  const { count, least, mean, most } = spread;
  const { title, text } = MEASURES[measure];
  const end = Math.max(most, asked ?? 0) || 1;
  const range = count > 1 ? `from ${text(least)} to ${text(most)}` : `by one ${unit}`;
  // Squeezed beside a far larger request, single bins could not be seen.
  const bins = most < NARROW * end ? [count] : spread.bins;
  const plot = bars(bins, `${title} of ${counted(count, unit)}, ${range}`, (place) =>
    `${counted(bins[place], unit)} with up to ${text(most * (place + 1) / bins.length)}`);
  plot.style.width = `${100 * most / end}%`;
  return el("div", "measure",
    el("div", "line", el("h3", {}, title), el("span", "muted",
      asked ? `${text(asked)} ${measure === "seconds" ? "allowed" : "asked"}` : "no request")),
    el("p", {}, el("b", {}, text(mean)), " ",
      el("span", "muted", count > 1 && "on average, ", range)),
    el("div", "spread", plot,
      asked && el("span", { class: "asked", style: `left: ${100 * asked / end}%` })),
    el("div", "line muted", el("span", {}, "0"), el("span", {}, text(end))));
}

/** @param {string} advice */
const sentence = (advice) => `${advice[0].toUpperCase()}${advice.slice(1)}.`;

/** @param {JobDetails} job */
export function measureCard(job) {
  const [asked, unit] = [askedOf(job), unitOf(job)];
  const shown = /** @type {Measure[]} */ (Object.keys(MEASURES)).flatMap((measure) => {
    const spread = job.spread[measure];
    return spread ? [histogram(measure, spread, asked[measure], unit)] : [];
  });
  const all = job.spread.seconds?.count ?? 0;
  const measured = job.spread.memory?.count ?? 0;
  const note = `of the ${counted(all, unit)} that ran to the end` +
    (measured < all ? `; memory is known of ${measured ? plain(measured) : "none"}` : "");
  return (shown.length > 0 || job.advice.length > 0) &&
    card("Used and asked for", all > 0 && el("span", "muted", note), el("div", "measures", shown),
      job.advice.length > 0 &&
        el("ul", { class: "advice", "aria-label": "Advice" },
          job.advice.map((line) => el("li", {}, sentence(line)))));
}
