// Usage: viewers.js VIEWERS SECONDS HOST...
// Makes the requests of that many open pages, half on the overview and half on a host each, and
// prints the milliseconds of each refresh and the count of failures as JSON.

import http from "node:http";

import { DASHBOARD } from "../../tests/web/browser/chromium.js";

const CHART_MS = 4500;
const [viewers, seconds] = process.argv.slice(2, 4).map(Number);
const hosts = process.argv.slice(4);
const agent = new http.Agent({ keepAlive: true, maxFreeSockets: Infinity });
const figures = { refreshes: [], requests: 0, failures: 0 };

/** @param {string} route @param {(response: http.IncomingMessage) => void} take */
function open(route, take) {
  return http.get(`${DASHBOARD}api/v1/${route}`, { agent, headers: { "accept-encoding": "gzip" } },
    take).on("error", () => figures.failures++);
}

/** @param {string} route */
function get(route) {
  figures.requests++;
  return new Promise((resolve) => {
    open(route, (response) => {
      if (response.statusCode !== 200) figures.failures++;
      response.resume();
    }).on("close", resolve);
  });
}

/** @param {string} place @param {string[]} routes */
function view(place, routes) {
  let [busy, chartsDue] = [false, 0];
  open("events", (response) => response.on("data", async () => {
    if (busy) return;
    busy = true;
    const began = performance.now();
    await get("grid");
    await Promise.all(routes.map(get));
    if (began > chartsDue) {
      chartsDue = began + CHART_MS;
      await Promise.all([get(`annotations?${place}&range=900&limit=300`),
        ...["cpu", "load", "memory", "network"]
          .map((report) => get(`history?${place}&range=900&report=${report}&points=200`))]);
    }
    figures.refreshes.push(performance.now() - began);
    busy = false;
  }));
}

for (let number = 0; number < viewers; number++) {
  const host = `host=${hosts[number % hosts.length]}`;
  if (number % 2) view(host, [`host?${host}`]);
  else view("cluster=vagus", ["values?metric=cpu_idle", "hosts?state=overloaded"]);
}
setTimeout(() => process.stdout.write(JSON.stringify(figures), () => process.exit()),
  seconds * 1000);
