// The card of the chosen task: its argument, its attempts, and what it printed.

import { here } from "../core/address.js";
import { el } from "../core/dom.js";
import { duration, moment, quantity } from "../core/format.js";
import { badge, card } from "../parts/widgets.js";
import { bars } from "./measures.js";
import { ending, nameOf, used } from "./words.js";

/** @param {string} label @param {number[]} values @param {string} units */
function curve(label, values, units) {
  const text = `${label}, up to ${quantity(Math.max(...values), units)}`;
  return el("div", "curve", el("span", "muted", text), bars(values, `${text}, over time`));
}

/** @param {Attempt} attempt @param {import("./nodes.js").Hosts} hosts */
function attemptItem(attempt, hosts) {
  const { state, start, seconds, why, curve: points } = attempt;
  return el("li", {},
    el("div", "words", badge(state), hosts.placeOf(attempt),
      el("span", "muted", `${moment(start)}, for ${duration(seconds)}`),
      el("b", {}, ending(attempt))),
    used(attempt) && el("div", {}, el("span", "muted", "Used: "), used(attempt)),
    el("div", {}, el("span", "muted", "Why there: "), why),
    points && points.cpu.length > 1 &&
      el("div", "curves",
        curve("CPU", points.cpu, "cores"), curve("Memory", points.memory, "bytes")));
}

/** @param {string} label @param {string | undefined} text @param {string} [kind] */
function printed(label, text, kind = "") {
  return text && [el("h3", {}, label), el("pre",
    { class: `printed ${kind}`, tabindex: 0, role: "group", "aria-label": label }, text)];
}

/** The end of the errors comes first, since that says why a task failed. @param {TaskOutput} all */
function outputs({ output, errors, errors_end: end, truncated }) {
  return [
    end ? printed("End of the error output", end, "from-end")
      : printed("Error output", errors, truncated ? "" : "from-end"),
    printed("Output", output),
    truncated && el("p", "muted", "Not all of it is here; vagus logs prints it all.")];
}

/** @param {string} word */
const quoted = (word) => (/^[^\s'"]+$/.test(word) ? word : `'${word}'`);

/** @param {Attempt | JobDetails} owner */
export const argumentsOf = (owner) => owner.arguments?.map(quoted).join(" ") ?? "";

/**
 * @typedef {object} Task
 * @property {number} number
 * @property {JobDetails} [details] With just its attempts.
 * @property {string[]} [reasons]
 * @property {TaskOutput} [output]
 */

/** @param {Job} job @param {Task} task @param {import("./nodes.js").Hosts} hosts */
export function taskCard(job, { number, details, reasons, output }, hosts) {
  const attempts = details?.attempts ?? [];
  const element = card(nameOf(job, attempts[0] ?? { task: number }),
    el("a", { href: here({ task: null }) }, "Close"),
    details && argumentsOf(details) &&
      el("div", "words", el("span", "muted", "Argument"),
        el("pre", "command", argumentsOf(details))),
    attempts.length ? el("ol", "attempts", attempts.map((one) => attemptItem(one, hosts)))
      : el("p", {}, reasons?.join(" ") || (details ? "It has not run." : "There is no such task.")),
    output && outputs(output),
    details?.arguments === null &&
      el("p", "muted", "Its argument and its output are shown only with http_show_commands."));
  element.classList.add("task");
  element.tabIndex = 0;
  return element;
}
