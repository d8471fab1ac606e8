// One node's row of the timeline: its tasks in lanes, over a chart of its weight and load.

import { prepareCanvas } from "../core/dom.js";
import { plain } from "../core/format.js";
import { canvasFont, color, faded, seriesColor } from "../core/theme.js";

const MARGIN = 6;
const TALLEST_LANE = 16;
const TALLEST_LANES = 60;
const CHART_HEIGHT = 28;
const NOTABLE_CHANGE = 0.25;

const DRAWN_AS = /** @type {const} */ ({
  succeeded: "succeeded", running: "running", failed: "failed", retried: "retried",
  requeued: "retried", cancelled: "cancelled", aborted: "cancelled", unknown: "cancelled",
});

/** A node times a task and the head dates it, so it may seem to start before its slot was free. */
const MOST_OVERLAP_SECONDS = 1;

/**
 * @typedef {object} Axis
 * @property {number} start
 * @property {number} end
 * @property {number} width
 * @property {number[]} ticks
 * @property {number} last When the job ended, or now.
 * @property {number} ceiling Of weights and loads, the same for all nodes.
 */

/** @param {Axis} axis @param {number} time */
export const xOf = ({ start, end, width }, time) => (time - start) / (end - start) * width;

/** @param {Attempt[]} lane */
function freeFrom(lane) {
  const { start, seconds, state } = lane[lane.length - 1];
  return state === "running" ? Infinity : start + seconds;
}

/** @param {Attempt[]} attempts By start. @param {number} slots */
function packLanes(attempts, slots) {
  /** @type {Attempt[][]} */
  const lanes = [];
  for (const attempt of attempts) {
    const soonest = Math.min(...lanes.map(freeFrom));
    const overlap = lanes.length < slots ? 0 : MOST_OVERLAP_SECONDS;
    if (soonest > attempt.start + overlap) lanes.push([attempt]);
    else lanes.find((lane) => freeFrom(lane) <= Math.max(soonest, attempt.start))?.push(attempt);
  }
  return lanes;
}

/**
 * Stripes, so that failures and retries differ from the rest by more than hue.
 * @param {CanvasRenderingContext2D} context
 * @param {string} name Of a colour.
 * @param {string} strokes A path in a square of 6.
 */
function hatched(context, name, strokes) {
  const tile = new OffscreenCanvas(6, 6);
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext("2d"));
  pen.fillStyle = color(name);
  pen.fillRect(0, 0, 6, 6);
  pen.strokeStyle = faded(color("surface"), 0.6);
  pen.stroke(new Path2D(strokes));
  return context.createPattern(tile, "repeat") ?? color(name);
}

export class Track {
  /** @param {JobNode} node @param {Attempt[]} attempts Those on it, by start. */
  constructor(node, attempts) {
    this.node = node;
    this.attempts = attempts;
    this.lanes = packLanes(attempts, node.samples.length ? node.slots : Infinity);
    this.pitch = Math.min(TALLEST_LANE, TALLEST_LANES / this.lanes.length);
    const chart = node.samples.length ? MARGIN + CHART_HEIGHT : 0;
    this.height = 2 * MARGIN + this.pitch * this.lanes.length + chart;
  }

  /** @param {Axis} axis @param {number} x @param {number} y */
  attemptAt(axis, x, y) {
    /** @param {Attempt} attempt */
    const distance = ({ start, seconds }) =>
      Math.max(xOf(axis, start) - x, x - xOf(axis, start + seconds), 0);
    return this.lanes[Math.floor((y - MARGIN) / this.pitch)]
      ?.filter((attempt) => distance(attempt) < 3).sort((a, b) => distance(a) - distance(b))[0];
  }

  /** @param {number} time */
  sampleAt(time) {
    return this.node.samples.findLast(([at]) => at <= time) ?? this.node.samples.at(0);
  }

  /** @param {HTMLCanvasElement} canvas @param {Axis} axis @param {number | null} chosen A task. */
  draw(canvas, axis, chosen) {
    const context = prepareCanvas(canvas, axis.width, this.height);
    context.fillStyle = color("grid");
    axis.ticks.forEach((time) => context.fillRect(Math.round(xOf(axis, time)), 0, 1, this.height));
    this.#drawSamples(context, axis);
    this.#drawTasks(context, axis, chosen);
  }

  /** @param {CanvasRenderingContext2D} context @param {Axis} axis @param {number | null} chosen */
  #drawTasks(context, axis, chosen) {
    const fills = {
      succeeded: color("succeeded"), running: color("running"), cancelled: color("cancelled"),
      failed: hatched(context, "failed", "M0 0L6 6M0 6L6 0"),
      retried: hatched(context, "retried", "M0 6L6 0"),
    };
    const height = this.pitch > 4 ? this.pitch - 2 : this.pitch;
    context.font = canvasFont(500);
    context.textBaseline = "middle";
    this.lanes.forEach((lane, place) => lane.forEach((attempt) => {
      const { task, start, seconds } = attempt;
      const state = DRAWN_AS[attempt.state];
      const [left, top] = [Math.max(xOf(axis, start), -4), MARGIN + place * this.pitch];
      const full = Math.min(xOf(axis, start + seconds), axis.width + 4) - left;
      if (full < 0) return;
      const width = Math.max(full > 3 ? full - 1 : full, state === "succeeded" ? 0.7 : 3);
      context.beginPath();
      context.roundRect(left, top, width, height, width > 5 ? 2 : 0);
      context.globalAlpha = chosen === null || chosen === task ? 1 : 0.4;
      context.fillStyle = fills[state];
      context.fill();
      if (chosen === task) {
        context.strokeStyle = color("text");
        context.lineWidth = 1.5;
        context.stroke();
      }
      const [edge, room] = [Math.max(left, 0), 8 + 7 * String(task).length];
      if (height < 12 || width < room) return;
      if (typeof fills[state] !== "string") {
        // Digits cannot be read on stripes.
        context.fillStyle = color(state);
        context.fillRect(edge + 2, top + 1, room - 4, height - 2);
      }
      context.fillStyle = color(`on-${state}`);
      context.fillText(String(task), edge + 4, top + height / 2 + 0.5);
    }));
  }

  /** @param {CanvasRenderingContext2D} context @param {Axis} axis */
  #drawSamples(context, axis) {
    const { samples } = this.node;
    const floor = this.height - MARGIN;
    if (!samples.length) return;
    /** @param {number} column @param {string} hue @param {number} opacity Of its area. */
    const drawSteps = (column, hue, opacity) => {
      const path = new Path2D();
      samples.forEach((sample, place) => {
        const y = floor - Math.min((sample[column] ?? 0) / axis.ceiling, 1) * CHART_HEIGHT;
        path.lineTo(xOf(axis, sample[0]), y);
        path.lineTo(xOf(axis, samples[place + 1]?.[0] ?? axis.last), y);
      });
      context.strokeStyle = hue;
      context.stroke(path);
      path.lineTo(xOf(axis, axis.last), floor);
      path.lineTo(xOf(axis, samples[0][0]), floor);
      context.fillStyle = faded(hue, opacity);
      context.fill(path);
    };
    context.lineWidth = 1.25;
    context.setLineDash([3, 2]);
    if (samples.some(([, , foreign]) => foreign)) drawSteps(2, seriesColor(3), 0.14);
    context.setLineDash([]);
    drawSteps(1, seriesColor(2), 0.14);
    this.#labelSamples(context, axis);
  }

  /**
   * Writes the figures where they change much, as far as there is room.
   * @param {CanvasRenderingContext2D} context
   * @param {Axis} axis
   */
  #labelSamples(context, axis) {
    let [free, lastWeight] = [0, NaN];
    context.font = canvasFont();
    context.fillStyle = color("text");
    this.node.samples.forEach(([time, weight, foreign], place, samples) => {
      const x = Math.max(xOf(axis, time), free) + 4;
      const holdsUntil = xOf(axis, samples[place + 1]?.[0] ?? axis.last);
      if (x > holdsUntil || Math.abs(weight - lastWeight) <= NOTABLE_CHANGE * lastWeight) return;
      const load = foreign && foreign >= 0.5 ? `, other load ${foreign.toFixed(0)}` : "";
      const text = `weight ${plain(Number(weight.toPrecision(2)))}${load}`;
      const end = x + context.measureText(text).width;
      if (end > axis.width) return;
      const isLow = weight < axis.ceiling / 2;
      context.fillText(text, x, this.height - MARGIN - (isLow ? CHART_HEIGHT / 2 + 3 : 3));
      [free, lastWeight] = [end + 8, weight];
    });
  }
}
