// Hosts or devices, coloured by a value: as named tiles while they fit, and as a mosaic beyond.

import { address } from "../core/address.js";
import { el, onResize, update } from "../core/dom.js";
import { counted, quantity } from "../core/format.js";
import { namesakes, shortNames } from "../core/names.js";
import { Mosaic } from "./mosaic.js";
import { Scale } from "./scale.js";
import { choice } from "./widgets.js";

const MOST_TILES = 160;
const MOST_LARGE_TILES = 48;
const FEW_TILES = 12;
const PADDING_PIXELS = 18;
const PIXELS_A_LETTER = 7;

/**
 * @typedef {object} Cell
 * @property {string} name Of its host.
 * @property {string} cluster
 * @property {string} [device]
 * @property {boolean} up
 * @property {number} value NaN if it has none that is live.
 * @property {string} [text] In place of the value.
 * @property {string} trouble Empty for none.
 * @property {string} [note] A last line, where there is room.
 * @property {string[]} [details]
 */

/**
 * @typedef {object} Subject
 * @property {string} noun
 * @property {(cell: Cell) => string} link
 * @property {(cell: Cell) => string[]} describe
 */

export const orderChoice = () =>
  choice("Order", "s", { "by name": "Name", descending: "Highest", ascending: "Lowest" });

/** @param {Cell[]} cells By name. */
function sorted(cells) {
  const order = address().get("s");
  const sign = order === "descending" ? -1 : order === "ascending" ? 1 : 0;
  /** @param {Cell} cell */
  const rank = (cell) => (!cell.up ? 0 : Number.isNaN(cell.value) ? 2 : 1);
  return sign ? cells.sort((a, b) => rank(a) - rank(b) || sign * (a.value - b.value) || 0) : cells;
}

export class Tiles {
  #tiles = el("div");
  #mosaic = new Mosaic();
  #foot = el("footer");
  elements = [this.#tiles, this.#mosaic.element, this.#foot];

  /** @type {Cell[]} */
  #cells = [];
  #scale = new Scale(0, 1, "");
  /** @type {Subject} */
  #subject;

  /** @param {string} noun @param {Subject["link"]} link */
  constructor(noun, link) {
    this.#subject = { noun, link, describe: (cell) => this.#describe(cell) };
    onResize(this.#tiles, () => this.#cells.length && this.#showTiles());
  }

  /** @param {Cell[]} cells By name. @param {Scale} scale @param {string} [noun] */
  show(cells, scale, noun = this.#subject.noun) {
    const fits = sorted(cells).length <= MOST_TILES;
    this.#subject.noun = noun;
    this.#cells = fits ? cells : [];
    this.#scale = scale;
    this.#showTiles();
    this.#mosaic.show(fits ? [] : cells, scale, this.#subject);
    update(this.#foot, el("span", {}, counted(cells.length, noun)),
      el("span", "keys", el("span", "key down", "down"),
        el("span", "key alerted", "needs attention"), scale.key()));
  }

  /** @param {Child} notice */
  showInstead(notice) {
    this.#cells = [];
    this.#tiles.className = "";
    update(this.#tiles, notice);
    this.#mosaic.show([], this.#scale, this.#subject);
    update(this.#foot);
  }

  /** @param {Cell} cell */
  #figure({ up, value, text }) {
    const { units } = this.#scale;
    return !up ? "down" : text ?? quantity(units === "%" ? Math.round(value) : value, units);
  }

  /** @param {Cell} cell */
  #describe(cell) {
    const { name, device, cluster, trouble, details = [] } = cell;
    return [device ? `${name}: ${device}` : name, `in ${cluster}`, this.#figure(cell), trouble,
      ...details].filter(Boolean);
  }

  #showTiles() {
    const [cells, { length }] = [this.#cells, this.#cells];
    this.#tiles.className =
      `tiles ${length > MOST_LARGE_TILES ? "small" : length <= FEW_TILES ? "few" : ""}`;
    const width = length && parseFloat(getComputedStyle(this.#tiles).gridTemplateColumns);
    const room = Math.floor((width - PADDING_PIXELS) / PIXELS_A_LETTER) || Infinity;
    const short = shortNames(cells.map(({ name }) => name), room);
    const shortDevice = shortNames(cells.map(({ device }) => device ?? ""), room);
    const shared = namesakes(cells);
    update(this.#tiles, cells.map((cell) => el("a", {
      class: `tile${cell.up ? "" : " down"}${cell.trouble ? " alerted" : ""}`,
      href: this.#subject.link(cell),
      style: cell.up && !Number.isNaN(cell.value) && this.#scale.style(cell.value),
      title: this.#describe(cell).join("\n"),
    },
    el("span", "name", short(cell.name)),
    shared.has(cell.name) && el("span", "where", cell.cluster),
    cell.device && el("span", "where", shortDevice(cell.device)),
    el("b", {}, this.#figure(cell)),
    cell.note !== undefined && el("span", "work", cell.note))));
  }
}
