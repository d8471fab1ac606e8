// Thousands of cells as squares on one canvas, which the mouse and the arrow keys can walk.

import { go } from "../core/address.js";
import { el, onResize, prepareCanvas } from "../core/dom.js";
import { counted } from "../core/format.js";
import { color } from "../core/theme.js";
import { hideTip, showTip } from "./tip.js";

const WANTED_HEIGHT = 300;
const SMALLEST_PITCH = 4;
const LARGEST_PITCH = 34;

/** @typedef {import("./tiles.js").Cell} Cell */
/** @typedef {import("./tiles.js").Subject} Subject */

/** @param {Cell[]} cells @param {import("./scale.js").Scale} scale */
function placesByFill(cells, scale) {
  /** @type {Map<string, number[]>} */
  const places = new Map();
  cells.forEach(({ up, value }, place) => {
    const fill = !up ? color("down")
      : Number.isNaN(value) ? color("sunken") : scale.shade(value).fill;
    if (!places.get(fill)?.push(place)) places.set(fill, [place]);
  });
  return places;
}

export class Mosaic {
  #canvas = el("canvas", { tabindex: 0, role: "img" });
  #outline = el("div", { class: "outline", hidden: true });
  element = el("div", { class: "mosaic", hidden: true }, this.#canvas, this.#outline);

  /** @type {Cell[]} */
  #cells = [];
  /** @type {import("./scale.js").Scale | undefined} */
  #scale;
  /** @type {Subject | undefined} */
  #subject;
  #width = 0;
  #columns = 1;
  #pitch = 1;
  #chosen = -1;

  constructor() {
    const canvas = this.#canvas;
    onResize(canvas, () => canvas.clientWidth !== this.#width && this.#draw());
    canvas.addEventListener("pointermove", (event) => this.#choose(this.#placeAt(event)));
    canvas.addEventListener("pointerleave", () => this.#choose(-1));
    canvas.addEventListener("blur", () => this.#choose(-1));
    canvas.addEventListener("click", (event) => this.#open(this.#placeAt(event)));
    canvas.addEventListener("keydown", (event) => this.#takeKey(event));
  }

  /** @param {Cell[]} cells @param {import("./scale.js").Scale} scale @param {Subject} subject */
  show(cells, scale, subject) {
    this.#subject = subject;
    this.#cells = cells;
    this.#scale = scale;
    this.element.hidden = !cells.length;
    this.#canvas.ariaLabel = `Heat map of ${counted(cells.length, subject.noun)}. ` +
      "Arrow keys choose one, and Enter opens it.";
    this.#draw();
  }

  /** @param {MouseEvent} event */
  #placeAt({ offsetX, offsetY }) {
    const column = Math.floor(offsetX / this.#pitch);
    return column < this.#columns ? Math.floor(offsetY / this.#pitch) * this.#columns + column : -1;
  }

  /** @param {number} place */
  #corner(place) {
    return [(place % this.#columns) * this.#pitch, Math.floor(place / this.#columns) * this.#pitch];
  }

  /** @param {KeyboardEvent} event */
  #takeKey(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -this.#columns,
      ArrowDown: this.#columns }[event.key];
    if (event.key === "Enter") this.#open(this.#chosen);
    if (!step) return;
    event.preventDefault();
    const next = this.#chosen < 0 ? 0 : this.#chosen + step;
    if (this.#cells[next]) this.#choose(next);
  }

  /** @param {number} place */
  #open(place) {
    const cell = this.#cells[place];
    if (cell && this.#subject) go(this.#subject.link(cell));
  }

  /** @param {number} place */
  #choose(place) {
    if (place === this.#chosen) return;
    this.#chosen = place;
    hideTip();
    this.#showChosen();
  }

  get #side() {
    return this.#pitch - (this.#pitch > 14 ? 2 : 1);
  }

  #draw() {
    const [cells, scale] = [this.#cells, this.#scale];
    if (!scale || !cells.length) return;
    const width = this.#width = this.#canvas.clientWidth;
    if (!width) return;
    const fitting = Math.floor(Math.sqrt(width * WANTED_HEIGHT / cells.length));
    const pitch = this.#pitch = Math.min(Math.max(fitting, SMALLEST_PITCH), LARGEST_PITCH);
    const columns = this.#columns = Math.floor(width / pitch);
    const context = prepareCanvas(this.#canvas, width, Math.ceil(cells.length / columns) * pitch);
    const side = this.#side;

    // Colour by colour, so that the canvas takes a dozen changes of style and not thousands.
    for (const [fill, places] of placesByFill(cells, scale)) {
      context.fillStyle = fill;
      for (const place of places) {
        const row = Math.floor(place / columns);
        context.fillRect((place % columns) * pitch, row * pitch, side, side);
      }
    }
    // A shape as well as a hue: a hole in what is down, and a corner on what is in trouble.
    cells.forEach(({ up, trouble }, place) => {
      if (up && !trouble) return;
      const [x, y] = this.#corner(place);
      context.fillStyle = color(up ? "alert" : "surface");
      if (up) context.fill(new Path2D(`M${x} ${y}h${side}v${side}z`));
      else context.fillRect(x + side / 3, y + side / 3, side / 3, side / 3);
    });
    this.#showChosen();
  }

  #showChosen() {
    const cell = this.#cells[this.#chosen];
    this.#outline.hidden = !cell;
    if (!cell) return;
    const [[x, y], side] = [this.#corner(this.#chosen), this.#side];
    const { left, top } = this.#canvas.getBoundingClientRect();
    this.#outline.style.cssText = `left: ${x}px; top: ${y}px; width: ${side}px; height: ${side}px`;
    const [title, ...lines] = this.#subject?.describe(cell) ?? [];
    showTip(left + x + side, top + y + side,
      el("b", {}, title), lines.map((line) => el("div", {}, line)));
  }
}
