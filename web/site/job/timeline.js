// A job's tasks by node over time: the axis, the cursor, the drag that zooms, and the keys.

import { address, go, here } from "../core/address.js";
import { el, onResize, update } from "../core/dom.js";
import { clock, counted, duration, plain, quantity } from "../core/format.js";
import { hideTip, showTip } from "../parts/tip.js";
import { badge, card, empty, segments, zoomChip } from "../parts/widgets.js";
import { allNodes } from "./nodes.js";
import { Track, xOf } from "./track.js";
import { chosenTask, ending, nameOf, nodesOf, unitOf, used } from "./words.js";

const NODES_A_PAGE = 32;
const PIXELS_A_TICK = 90;
const LABEL_PIXELS = 56;
const SHORTEST_DRAG = 5;
const SHORTEST_SPAN = 0.01;
const STEPS = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300,
  600, 900, 1800, 3600, 7200, 21600, 43200, 86400];
const KEYS = [["succeeded", "succeeded"], ["running", "running"], ["retried", "run again"],
  ["failed", "failed"], ["cancelled", "not finished"]];
const LOAD_KEYS = [["weight", "weight"], ["foreign", "other load"]];

/** The zoom, in seconds since the job started. */
export function zoom() {
  const [from, to] = ["from", "to"].map((name) => parseFloat(address().get(name) ?? ""));
  return from >= 0 && from + SHORTEST_SPAN / 2 < to && to < 1e9 ? { from, to } : undefined;
}

/** @param {number} from @param {number} to @param {number} width */
function tickOffsets(from, to, width) {
  const least = (to - from) / width * PIXELS_A_TICK;
  const step = STEPS.find((seconds) => seconds >= least) ?? Math.ceil(least / 86400) * 86400;
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step);
}

/** @param {number} seconds @param {number} span */
const offsetLabel = (seconds, span) =>
  (span < 20 ? `${Number(seconds.toFixed(3))} s` : duration(seconds));

/** @param {JobNode[]} nodes All of them. @param {number} page */
function pager(nodes, page) {
  return segments("Nodes shown", Array.from({ length: Math.ceil(nodes.length / NODES_A_PAGE) },
    (_, place) => ({
      text: `${place * NODES_A_PAGE + 1}–${Math.min((place + 1) * NODES_A_PAGE, nodes.length)}`,
      href: here({ part: place + 1 }), current: place === page,
    })));
}

export class Timeline {
  #tools = el("div", "words");
  #ruler = el("div", "ruler");
  #rows = el("div");
  #cursor = el("div", { class: "cursor", hidden: true });
  #body = el("div", {
    class: "timeline", tabindex: 0, role: "group",
    "aria-label": "Tasks by node. The arrow keys choose a task.",
  }, this.#ruler, this.#rows, this.#cursor);
  #nothing = el("div", {}, empty("Loading…"));
  #foot = el("footer");
  element = card("Timeline", this.#tools, this.#body, this.#nothing, this.#foot);

  /** @type {Track[]} */
  #tracks = [];
  /** @type {import("./track.js").Axis} */
  #axis = { start: 0, end: 1, width: 1, ticks: [], last: 0, ceiling: 1 };
  #origin = 0;
  #last = 0;
  /** @type {number | undefined} */
  #dragFrom;
  /** @type {Attempt | undefined} Which attempt of the chosen task the keys move on from. */
  #anchor;
  /** @type {Job | undefined} */
  #job;
  #hosts;

  /** @param {import("./nodes.js").Hosts} hosts */
  constructor(hosts) {
    this.#hosts = hosts;
    const body = this.#body;
    onResize(this.#ruler, () => this.#draw());
    body.addEventListener("pointerdown", (event) => {
      if (!(event.target instanceof HTMLCanvasElement) || event.button) return;
      this.#dragFrom = this.#xAt(event);
      event.target.setPointerCapture(event.pointerId);
    });
    body.addEventListener("pointermove", (event) => this.#follow(event));
    body.addEventListener("pointerup", (event) => this.#release(event));
    body.addEventListener("pointerleave", () => this.#leave());
    body.addEventListener("keydown", (event) => this.#takeKey(event));
  }

  /** @param {JobDetails} job @param {number} now @param {string[]} [waiting] Why nothing ran. */
  show(job, now, waiting = []) {
    const nodes = allNodes(job);
    const pages = Math.ceil(nodes.length / NODES_A_PAGE);
    const page = Math.max(Math.min(Math.trunc(Number(address().get("part"))) || 1, pages) - 1, 0);
    this.#tracks = nodes.slice(page * NODES_A_PAGE, (page + 1) * NODES_A_PAGE).map((node) =>
      new Track(node, job.attempts.filter((attempt) => nodesOf(attempt).includes(node.name))));
    this.#job = job;
    this.#origin = job.started ?? now;
    this.#last = job.attempts.reduce((last, { start, seconds }) => Math.max(last, start + seconds),
      job.ended ?? now);

    const zoomed = zoom();
    update(this.#tools, zoomed && zoomChip(
      `${duration(zoomed.to - zoomed.from)} from ${clock(this.#origin + zoomed.from)}`,
      here({ from: null, to: null })),
    el("span", "keys", [...KEYS, ...(job.source ? [] : LOAD_KEYS)]
      .map(([name, text]) => el("span", `key ${name}`, text))));
    this.#body.hidden = !nodes.length;
    update(this.#nothing, !nodes.length && empty("No task has started.", waiting.join(" ")));
    update(this.#foot, nodes.length > 0 && el("span", {},
      "Point at a task to learn why it went there. Click to keep it open, and drag to zoom.",
      job.attempts.length < job.attempts_total &&
        el("b", {}, ` This is a sample: ${plain(job.attempts.length)} of ` +
          `${counted(job.attempts_total, "attempt")}, failures first. Zoom in for all.`)),
    pages > 1 && pager(nodes, page));
    this.#showLabels(job);
    this.#draw();
  }

  /** @param {JobDetails} job */
  #showLabels(job) {
    if (this.#rows.childElementCount > this.#tracks.length) this.#rows.replaceChildren();
    this.#tracks.forEach(({ node }, place) => {
      const row = this.#rows.children[place] ??
        this.#rows.appendChild(el("div", "track", el("div", "label"), el("canvas")));
      update(row.children[0], this.#hosts.anchor(node.name), el("span", "muted",
        job.passed_over?.includes(node) ? "passed over"
          : `${counted(node.tasks, unitOf(job))} done`));
    });
  }

  #draw() {
    const width = this.#ruler.clientWidth;
    if (!width) return;
    const { from, to } = zoom() ??
      { from: 0, to: Math.max(this.#last - this.#origin, SHORTEST_SPAN) };
    const offsets = tickOffsets(from, to, width);
    const axis = this.#axis = {
      start: this.#origin + from, end: this.#origin + to, width, last: this.#last,
      ticks: offsets.map((offset) => this.#origin + offset),
      ceiling: this.#tracks.flatMap(({ node }) => node.samples)
        .reduce((most, [, weight, foreign]) => Math.max(most, weight, foreign ?? 0), 1),
    };
    const labelled = offsets.filter((offset) => (to - offset) / (to - from) * width > LABEL_PIXELS);
    update(this.#ruler, labelled.map((offset) => el("span",
      { style: `left: ${xOf(axis, this.#origin + offset)}px` }, offsetLabel(offset, to - from))));
    const chosen = chosenTask();
    this.#rows.querySelectorAll("canvas")
      .forEach((canvas, place) => this.#tracks[place].draw(canvas, axis, chosen));
  }

  /** @param {PointerEvent} event */
  #xAt({ clientX }) {
    const x = clientX - this.#ruler.getBoundingClientRect().left;
    return Math.min(Math.max(x, 0), this.#axis.width);
  }

  /** @param {number} x */
  #timeAt(x) {
    const { start, end, width } = this.#axis;
    return start + x / width * (end - start);
  }

  /** @param {PointerEvent} event */
  #under(event) {
    const place = [...this.#rows.querySelectorAll("canvas")].findIndex((c) => c === event.target);
    const track = place < 0 ? undefined : this.#tracks[place];
    return { track, attempt: track?.attemptAt(this.#axis, this.#xAt(event), event.offsetY) };
  }

  /** @param {PointerEvent} event */
  #follow(event) {
    const [x, { track, attempt }] = [this.#xAt(event), this.#under(event)];
    if (!track) return this.#leave();
    const from = this.#dragFrom ?? x;
    this.#cursor.hidden = false;
    this.#cursor.style.cssText =
      `left: ${this.#ruler.offsetLeft + Math.min(from, x)}px; width: ${Math.abs(x - from)}px`;
    const time = this.#timeAt(x);
    const [, weight, foreign, slots] = track.sampleAt(time) ?? [];
    return showTip(event.clientX, event.clientY,
      attempt && this.#job && el("div", "about-task",
        el("div", "line", el("b", {}, nameOf(this.#job, attempt)), badge(attempt.state)),
        el("div", {}, duration(attempt.seconds), attempt.outcome && `, ${ending(attempt)}`),
        used(attempt) && el("div", {}, used(attempt)),
        el("div", {}, attempt.why)),
      el("div", "muted", `${track.node.name} at ${clock(time)}`),
      weight !== undefined && el("div", "muted", `Weight ${plain(weight)}, other load ` +
        `${quantity(foreign)}, ${quantity(slots)} of ${counted(track.node.slots, "slot")} in use`));
  }

  /** @param {PointerEvent} event */
  #release(event) {
    const [began, x] = [this.#dragFrom, this.#xAt(event)];
    if (began === undefined) return;
    this.#leave();
    if (Math.abs(x - began) < SHORTEST_DRAG) {
      this.#choose(this.#under(event).attempt);
      return;
    }
    const [from, to] = [Math.min(began, x), Math.max(began, x)]
      .map((edge) => this.#timeAt(edge) - this.#origin);
    go(here({ from: from.toFixed(3), to: Math.max(to, from + SHORTEST_SPAN).toFixed(3) }));
  }

  #leave() {
    this.#dragFrom = undefined;
    this.#cursor.hidden = true;
    hideTip();
  }

  /** @param {Attempt | undefined} attempt */
  #choose(attempt) {
    this.#anchor = attempt;
    go(here({ task: attempt?.task }), { replace: true });
  }

  /** @param {KeyboardEvent} event */
  #takeKey(event) {
    if (event.key === "Escape") this.#choose(undefined);
    const [along, across] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1],
      ArrowDown: [0, 1] }[event.key] ?? [];
    if (along === undefined) return;
    event.preventDefault();
    const tracks = this.#tracks.filter(({ attempts }) => attempts.length);
    const ofTask = tracks.flatMap(({ attempts }) => attempts)
      .filter(({ task }) => task === chosenTask());
    const now = ofTask.find(({ start }) => start === this.#anchor?.start) ?? ofTask.at(0);
    if (!now) return this.#choose(tracks[0]?.attempts[0]);
    const row = tracks.findIndex(({ attempts }) => attempts.includes(now));
    const attempts = tracks[row + across]?.attempts ?? [];
    const next = along ? attempts[attempts.indexOf(now) + along]
      : attempts.findLast(({ start }) => start <= now.start) ?? attempts[0];
    return this.#choose(next ?? now);
  }
}
