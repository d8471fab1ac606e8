// Any page as a view_*.json, for the folder that http_views names.

import { address, queryString } from "../core/address.js";
import { el } from "../core/dom.js";
import { chartsIn } from "../parts/chart.js";
import { itemOf } from "./items.js";

/**
 * A page of charts becomes items, which ganglia-web reads too. Any other is kept by its address.
 * @param {Page} page
 */
export function savePage({ element, isOfCharts, saved }) {
  const words = [...element.querySelectorAll(".heading :is(.crumb, h1)")].slice(-2);
  const name = words.map((word) => word.textContent).join(" ");
  const content = saved?.() ?? {
    view_name: name,
    view_type: "standard",
    items: isOfCharts ? chartsIn(element).map(itemOf) : [],
    address: isOfCharts ? undefined : queryString({ rotate: null, turn: null }, address()),
  };
  const file = new Blob([`${JSON.stringify(content, null, 2)}\n`], { type: "application/json" });
  const href = URL.createObjectURL(file);
  el("a", { href, download: `view_${name.replace(/[^\p{L}\d.-]+/gu, "_")}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
