// The one tooltip.

import { el, update } from "../core/dom.js";

const GAP = 14;
const tip = document.body.appendChild(el("div", { class: "tip", role: "tooltip", hidden: true }));

/** @param {number} x In the window. @param {number} y @param {Child[]} content */
export function showTip(x, y, ...content) {
  update(tip, content);
  tip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tip;
  const left = x + GAP + width < innerWidth ? x + GAP : Math.max(x - GAP - width, 0);
  const top = y + GAP + height < innerHeight ? y + GAP : Math.max(y - GAP - height, 0);
  tip.style.translate = `${left}px ${top}px`;
}

export function hideTip() {
  tip.hidden = true;
}

addEventListener("scroll", hideTip, { passive: true });
