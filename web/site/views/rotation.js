// A wall screen that shows the saved views in turn, for as long as the address has `rotate`.

import { address, go, linkTo } from "../core/address.js";
import { get } from "../core/api.js";

const USUAL_SECONDS = 30;

/** @param {SavedView} view @param {Query} [more] */
export function viewLink({ name, content }, more = {}) {
  if (typeof content.address !== "string") return linkTo({ vn: name, ...more });
  const own = new URLSearchParams(content.address);
  own.delete("vn"); // which could lead back here
  return linkTo({
    ...Object.fromEntries([...own.keys()].map((key) => [key, own.getAll(key)])), ...more,
  });
}

/** @param {SavedView} view */
export const isBlank = ({ content }) => !content.address && !Object.keys(Object(content.items))[0];

let timer = 0;

async function turn() {
  /** @type {SavedViews | undefined} */
  const saved = await get("views").catch(() => undefined); // A wall outlasts a restart of gmetad.
  const views = saved?.views.filter((view) => !isBlank(view)) ?? [];
  const [rotate, shown] = ["rotate", "turn"].map((name) => address().get(name));
  if (!rotate) {
    timer = 0;
    return;
  }
  const next = views[(views.findIndex(({ name }) => name === shown) + 1) % views.length];
  if (next) go(viewLink(next, { rotate, turn: next.name }), { replace: true });
  timer = setTimeout(turn, 1000 * Math.max(Number(rotate) || USUAL_SECONDS, 1));
}

export function keepTurning() {
  timer ||= setTimeout(turn);
}
