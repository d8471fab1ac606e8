// The axes of a plot: time below, and one for each unit at the sides.

import { clock, day, isBinary, minute, month, quantity, split } from "../core/format.js";
import { canvasFont, color } from "../core/theme.js";

const POWERS_OF_TWO = Array.from({ length: 70 }, (_, power) => 2 ** (power - 4));
const DAY = 86400;
const WIDE_PLOT = 500;
const HEADROOM = 0.08;
const LEAST_MARGIN = 0.06;
const PIXELS_A_LETTER = 6.4;
const LONGEST_UNIT_ON_AXIS = 6;

const style = () => ({ stroke: color("muted"), font: canvasFont(), ticks: { show: false } });

/** @param {number} time @param {number} step Between ticks. */
function timeLabel(time, step) {
  if (step >= 28 * DAY) return month(time);
  if (step < 60) return clock(time);
  return step >= DAY || minute(time) === "00:00" ? day(time) : minute(time);
}

/** @returns {import("uplot").Axis} */
export function timeAxis() {
  return {
    ...style(), size: 24, gap: 6, space: 64, grid: { show: false },
    values: (plot, ticks, _axis, space, step) => ticks.map((time) => {
      const label = timeLabel(time, step);
      const toEdge = ((plot.scales.x.max ?? time) - time) / step * space;
      return toEdge < label.length * PIXELS_A_LETTER / 2 ? null : label;
    }),
  };
}

/** uPlot's name for the scale of some units. @param {string} units */
export const scaleOf = (units) => `in ${units.trim()}`;

/**
 * @param {string} units
 * @param {number} place The first is at the left, and has the grid.
 * @param {boolean} isAlone Else its labels must tell it from the others.
 * @returns {import("uplot").Axis}
 */
export function valueAxis(units, place, isAlone) {
  /** @param {number} value */
  const label = (value) => {
    const [figure, symbol] = split(value, units);
    const hasRoom = !isAlone || symbol.length <= LONGEST_UNIT_ON_AXIS;
    return value && hasRoom ? quantity(value, units) : figure;
  };
  return {
    ...style(), scale: scaleOf(units), side: place ? 1 : 3, gap: 8, space: 20,
    grid: { show: !place, stroke: color("grid"), width: 1 },
    // Wide charts stand one above another, so they can spare the room to line up.
    size: ({ width }, labels) => 12 + PIXELS_A_LETTER * Math.max(
      width > WIDE_PLOT && !place ? 8 : 2, ...(labels ?? []).map(({ length }) => length)),
    values: (_plot, ticks) => ticks.map(label),
    ...(isBinary(units) && { incrs: POWERS_OF_TWO }),
  };
}

/**
 * An area stands on zero. Lines that all lie far from it, as temperatures do, get the whole height.
 * @param {number} low
 * @param {number} high
 * @param {boolean} hasAreas
 * @param {number} [ceiling]
 * @returns {[number, number]}
 */
export function valueRange(low, high, hasAreas, ceiling) {
  if (ceiling && high <= ceiling * 1.02) return [0, ceiling];
  // Any less, and the three digits of neighbouring labels would be the same.
  const margin = Math.max((high - low) * HEADROOM, high * LEAST_MARGIN);
  if (!hasAreas && low > high / 3 && high > 0) return [low - margin, high + margin];
  return [Math.min(low * (1 + HEADROOM), 0), high > 0 ? high * (1 + HEADROOM) : 1];
}
