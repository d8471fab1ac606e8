// History on a uPlot canvas: the curves, the shared cursor, and the drag that zooms.

import { zoomTo } from "../core/range.js";
import { faded } from "../core/theme.js";
import { scaleOf, timeAxis, valueAxis, valueRange } from "./axes.js";
import { edges, shareStack } from "./stack.js";

const KEY_PIXELS = 8;
const NEAR_PIXELS = 12;
const SHORTEST_SWIPE = 24;
const MOST_DOTS = 8;
const NO_SELECTION = { left: 0, top: 0, width: 0, height: 0 };

/** @typedef {Series & {name: string, color: string, dashed: boolean, filled: boolean}} Curve */
/** @typedef {import("uplot")} Plot */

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
    scale: scaleOf(curve.units),
    stroke: curve.color,
    width: curve.stacked || curve.dashed ? 1 : 1.5,
    dash: curve.dashed ? [4 * devicePixelRatio, 4 * devicePixelRatio] : undefined,
    fill: curve.stacked ? faded(curve.color, 0.42) : curve.filled ? wash : undefined,
    points: { show: false, filter: lonePoints, size: 4, fill: curve.color },
    pxAlign: 0,
  };
}

/**
 * @typedef {object} Behaviour
 * @property {(place: number | null) => void} onCursor
 * @property {(plot: Plot) => void} underlay
 * @property {(plot: Plot) => void} overlay
 * @property {number} [ceiling] The top of the axis, unless values pass it.
 * @property {number} [lowest] Of the axis, whatever the values.
 * @property {number} [highest]
 */

/** @param {Curve[]} curves @param {string} units @param {Behaviour} behaviour */
function valueScale(curves, units, { ceiling, lowest, highest }) {
  const hasAreas = curves.some((curve) =>
    curve.units.trim() === units && (curve.stacked || curve.filled));
  /** @type {import("uplot").Range.Function} */
  const range = (_plot, low, high) => {
    const fitted = valueRange(low, high, hasAreas, ceiling);
    return [lowest ?? fitted[0], highest ?? fitted[1]];
  };
  return [scaleOf(units), { range }];
}

/** @param {HTMLElement} parent @param {Curve[]} curves @param {Behaviour} behaviour */
export function createPlot(parent, curves, behaviour) {
  // uPlot draws in order, and the lowest layer's edge should be on top.
  const order = [...curves.keys()].sort((a, b) =>
    Number(curves[b].stacked) - Number(curves[a].stacked) || b - a);
  const drawn = order.map((place) => curves[place]);
  const units = [...new Set(curves.map((curve) => curve.units.trim()))];
  const plot = new uPlot({
    width: parent.clientWidth,
    height: parent.clientHeight,
    padding: [16, 4, 0, 0],
    legend: { show: false },
    focus: { alpha: 0.3 },
    cursor: {
      y: false, points: { size: 6, ...(curves.length > MOST_DOTS && { show: false }) },
      sync: { key: "page", scales: ["x", null] }, drag: { setScale: false, dist: 4 },
      bind: { dblclick: () => null },
    },
    scales: Object.fromEntries(units.map((unit) => valueScale(curves, unit, behaviour))),
    axes: [timeAxis(), ...units.map((unit, place) => valueAxis(unit, place, units.length === 1))],
    series: [{}, ...drawn.map(seriesOf)],
    bands: drawn.flatMap((curve, upper) => {
      const lower = drawn.findIndex((other, place) => place > upper && shareStack(curve, other));
      return lower < 0 ? [] : [{ series: [upper + 1, lower + 1] }];
    }),
    hooks: {
      drawAxes: [behaviour.underlay],
      draw: [behaviour.overlay],
      setCursor: [({ cursor }) => behaviour.onCursor(cursor.idx ?? null)],
      setSelect: [zoomToSelection],
    },
  }, [[]], parent);
  zoomBySwipe(plot);

  /** @param {ChartData} data @param {Curve[]} current The same curves, with new values. */
  function show(data, current) {
    const tops = edges(current);
    const times = data.times.map((time) => Math.min(time, data.end));
    plot.batch(() => {
      plot.setData([times, ...order.map((place) => tops[place])], false);
      plot.setScale("x", { min: data.start, max: data.end });
    });
  }

  /** @param {string | undefined} label */
  function highlight(label) {
    const place = drawn.findIndex((curve) => curve.label === label);
    plot.setSeries(place < 0 ? null : place + 1, { focus: true });
  }

  /** The step under the pointer, and the line that is near it or the layer that it is in. */
  function pointedAt(/** @type {PointerEvent} */ { clientX, clientY }) {
    const { left, top } = plot.over.getBoundingClientRect();
    const step = plot.posToIdx(clientX - left);
    const heights = drawn.flatMap(({ label, stacked, units: its }, place) => {
      const value = plot.data[place + 1]?.[step];
      return typeof value !== "number" ? []
        : [{ label, stacked, above: clientY - top - plot.valToPos(value, scaleOf(its)) }];
    }).reverse().sort((a, b) => Math.abs(a.above) - Math.abs(b.above));
    const curve = heights.find(({ stacked, above }) => !stacked && Math.abs(above) < NEAR_PIXELS)
      ?? heights.find(({ stacked, above }) => stacked && above >= 0);
    return { step, label: curve?.label };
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

  return { plot, show, highlight, pointedAt, moveCursor, takeKey };
}

/** @param {Plot} plot */
function zoomToSelection(plot) {
  const { left, width } = plot.select;
  // The selection is mirrored on every chart, and only the one under the mouse has the event.
  if (width && plot.cursor.event) {
    zoomTo(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
  }
  plot.setSelect(NO_SELECTION, false);
}

/** uPlot follows only a mouse. @param {Plot} plot */
function zoomBySwipe(plot) {
  let from = 0;
  /** @param {PointerEvent} event */
  function follow({ type, pointerType, offsetX }) {
    if (pointerType !== "touch") return;
    const to = Math.min(Math.max(offsetX, 0), plot.over.clientWidth);
    if (type === "pointerdown") from = to;
    const [left, width] = [Math.min(from, to), Math.abs(to - from)];
    plot.setSelect(type === "pointermove" ? { left, width, top: 0, height: plot.over.clientHeight }
      : NO_SELECTION, false);
    if (type === "pointerup" && width > SHORTEST_SWIPE) {
      zoomTo(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
    }
  }
  for (const step of /** @type {const} */ (["down", "move", "up", "cancel"])) {
    plot.over.addEventListener(`pointer${step}`, follow);
  }
}
