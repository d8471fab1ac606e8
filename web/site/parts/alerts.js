// Alerts and annotations: fetching them, and in words.

import { get } from "../core/api.js";
import { beside, duration, moment } from "../core/format.js";

export const ALERTS_A_PAGE = 1000;

/** @param {Query} place */
export async function allAlerts(place) {
  /** @type {Alert[]} */
  const alerts = [];
  for (let offset = 0; offset === alerts.length; offset += ALERTS_A_PAGE) {
    alerts.push(...await get("alerts", { ...place, offset: offset || null }));
  }
  return alerts;
}

/** @param {number} value @param {string} condition */
export const besideLimits = (value, condition) =>
  beside(value, (condition.match(/-?\d*\.?\d+(e[-+]?\d+)?/gi) ?? []).map(Number));

/** @param {Alert} alert */
export function alertText(alert) {
  const { condition, metric, value, since } = alert;
  const device = Object.entries(alert.labels ?? {}).map((label) => ` on ${label.join(" ")}`);
  const reading = metric !== null && value !== null
    ? `, now ${besideLimits(value, condition)}` : "";
  return `${condition}${reading}${device.join("")}, since ${moment(since)}`;
}

/** @param {Annotation} annotation */
export const hostsOf = ({ hosts, host_regex: pattern, cluster }) =>
  hosts || (pattern && pattern !== ".*" ? `/${pattern}/` : `all of ${cluster || "the grid"}`);

/** @param {Annotation} annotation */
export function lasting({ start, end }) {
  if (end === null) return `since ${moment(start)}`;
  return end > start ? `${moment(start)}, for ${duration(Math.ceil(end - start))}` : moment(start);
}
