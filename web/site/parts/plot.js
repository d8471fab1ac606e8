// History on a uPlot canvas: stacking, axes, gaps, the shared cursor and the drag that zooms.

import { clock, day, isBinary, minute, month, quantity, split } from "../core/format.js";
import { zoomTo } from "../core/range.js";
import { canvasFont, color, faded } from "../core/theme.js";

const POWERS_OF_TWO = Array.from({ length: 70 }, (_, power) => 2 ** (power - 4));
const DAY = 86400;
const WIDE_PLOT = 500;
const HEADROOM = 0.08;
const KEY_PIXELS = 8;
const PIXELS_A_LETTER = 6.4;
const LONGEST_UNIT_ON_AXIS = 6;

/** @typedef {Series & {color: string, dashed: boolean, filled: boolean}} Curve */
/** @typedef {import("uplot")} Plot */

/**
 * A gap in one layer of a stack is a gap in that layer only.
 * @param {Curve[]} curves
 */
function stack(curves) {
  /** @type {number[]} */
  const totals = [];
  return curves.map(({ values, stacked }) => (stacked
    ? values.map((value, i) => (value === null ? null : (totals[i] = (totals[i] ?? 0) + value)))
    : values));
}

/** @param {number} time @param {number} step Between ticks. */
function timeLabel(time, step) {
  if (step >= 28 * DAY) return month(time);
  if (step < 60) return clock(time);
  return step >= DAY || minute(time) === "00:00" ? day(time) : minute(time);
}

/** @param {string} units @returns {import("uplot").Axis[]} */
function axes(units) {
  const common = { stroke: color("muted"), font: canvasFont(), ticks: { show: false } };
  /** @param {number} value */
  const label = (value) => {
    const [figure, symbol] = split(value, units);
    return value && symbol.length <= LONGEST_UNIT_ON_AXIS ? quantity(value, units) : figure;
  };
  return [
    {
      ...common, size: 24, gap: 6, space: 64, grid: { show: false },
      values: (_plot, ticks, _axis, _space, step) => ticks.map((time) => timeLabel(time, step)),
    },
    {
      ...common, gap: 8, space: 20, grid: { stroke: color("grid"), width: 1 },
      // Wide charts stand one above another, so they can spare the room to line up.
      size: ({ width }, labels) => 12 + PIXELS_A_LETTER *
        Math.max(width > WIDE_PLOT ? 8 : 2, ...(labels ?? []).map(({ length }) => length)),
      values: (_plot, ticks) => ticks.map(label),
      ...(isBinary(units) && { incrs: POWERS_OF_TWO }),
    },
  ];
}

/**
 * A value between two gaps has no line to be on, so it gets a dot.
 * @param {Plot} plot
 * @param {number} place
 */
function lonePoints(plot, place) {
  const values = plot.data[place];
  /** @param {number} i */
  const known = (i) => typeof values[i] === "number";
  return [...values.keys()].filter((i) => known(i) && !known(i - 1) && !known(i + 1));
}

/** @param {Curve} curve @returns {import("uplot").Series} */
function seriesOf(curve) {
  /** @param {Plot} plot */
  const wash = ({ ctx, bbox }) => {
    const gradient = ctx.createLinearGradient(0, bbox.top, 0, bbox.top + bbox.height);
    gradient.addColorStop(0, faded(curve.color, 0.3));
    gradient.addColorStop(1, faded(curve.color, 0.03));
    return gradient;
  };
  return {
    stroke: curve.color,
    width: curve.stacked || curve.dashed ? 1 : 1.5,
    dash: curve.dashed ? [4 * devicePixelRatio, 4 * devicePixelRatio] : undefined,
    fill: curve.stacked ? faded(curve.color, 0.42) : curve.filled ? wash : undefined,
    points: { show: false, filter: lonePoints, size: 4, fill: curve.color },
    pxAlign: 0,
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
function valueRange(low, high, hasAreas, ceiling) {
  if (ceiling && high <= ceiling * 1.02) return [0, ceiling];
  const margin = Math.max(high - low, high / 10) * HEADROOM;
  if (!hasAreas && low > high / 3 && high > 0) return [low - margin, high + margin];
  return [Math.min(low * (1 + HEADROOM), 0), high > 0 ? high * (1 + HEADROOM) : 1];
}

/**
 * @typedef {object} Behaviour
 * @property {(place: number | null) => void} onCursor
 * @property {(label: string | undefined) => void} onHighlight
 * @property {(plot: Plot) => void} underlay
 * @property {number} [ceiling]
 */

/** @param {HTMLElement} parent @param {Curve[]} curves @param {Behaviour} behaviour */
export function createPlot(parent, curves, { onCursor, onHighlight, underlay, ceiling }) {
  // uPlot draws in order, and the lowest layer's edge should be on top.
  const order = [...curves.keys()].sort((a, b) =>
    Number(curves[b].stacked) - Number(curves[a].stacked) || b - a);
  const layers = curves.filter(({ stacked }) => stacked).length;
  const isTangle = !layers && curves.length > 3;
  const hasAreas = layers > 0 || curves[0].filled;
  const plot = new uPlot({
    width: parent.clientWidth,
    height: parent.clientHeight,
    padding: [16, 4, 0, 0],
    legend: { show: false },
    focus: { alpha: 0.25 },
    cursor: {
      y: false, points: { size: 6 }, sync: { key: "page" }, drag: { setScale: false, dist: 4 },
      bind: { dblclick: () => null }, focus: { prox: isTangle ? 12 : -1 },
    },
    scales: { y: { range: (_plot, low, high) => valueRange(low, high, hasAreas, ceiling) } },
    axes: axes(curves[0].units),
    series: [{}, ...order.map((place) => seriesOf(curves[place]))],
    bands: order.slice(1, layers).map((_, i) => ({ series: [i + 1, i + 2] })),
    hooks: {
      drawAxes: [underlay],
      setCursor: [({ cursor }) => onCursor(cursor.idx ?? null)],
      setSelect: [zoomToSelection],
      setSeries: [(_plot, at) => onHighlight(at ? curves[order[at - 1]].label : undefined)],
    },
  }, [[]], parent);

  /** @param {ChartData} data @param {Curve[]} current The same curves, with new values. */
  function show(data, current) {
    const stacked = stack(current);
    const times = data.times.map((time) => Math.min(time, data.end));
    plot.batch(() => {
      plot.setData([times, ...order.map((place) => stacked[place])], false);
      plot.setScale("x", { min: data.start, max: data.end });
    });
  }

  /** @param {string | undefined} label */
  function highlight(label) {
    const place = order.findIndex((curve) => curves[curve].label === label);
    if (isTangle) plot.setSeries(place < 0 ? null : place + 1, { focus: true });
  }

  /** On every chart of the page. @param {number} left */
  const moveCursor = (left) => uPlot.sync("page").plots
    .forEach((other) => other.setCursor({ left: left < 0 ? left
      : other.valToPos(plot.posToVal(left, "x"), "x"), top: -10 }));

  /** @param {KeyboardEvent} event */
  function takeKey(event) {
    const step = { ArrowLeft: -KEY_PIXELS, ArrowRight: KEY_PIXELS }[event.key];
    const [{ left = -1 }, width] = [plot.cursor, plot.over.clientWidth];
    if (step) moveCursor(left < 0 ? width : Math.min(Math.max(left + step, 0), width));
  }

  return { plot, show, highlight, moveCursor, takeKey };
}

/** @param {Plot} plot */
function zoomToSelection(plot) {
  const { left, width } = plot.select;
  // The selection is mirrored on every chart, and only the one under the mouse has the event.
  if (width && plot.cursor.event) {
    zoomTo(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
  }
  plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
}
