import { moment, plain } from "../core/format.js";

/** @param {Alert} alert */
export function alertText({ condition, metric, value, since }) {
  const reading = metric !== null && value !== null ? `, now ${plain(value)}` : "";
  return `${condition}${reading}, since ${moment(since)}`;
}
