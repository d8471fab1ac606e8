// Keeps a page fresh: one refresh at a time, after each event from the server.

import { Outage } from "./api.js";

const STALE_AFTER_MS = 7000;
const RECONNECT_MS = 1000;

/** A page rests this many times as long as its refresh took, so that a large one backs off. */
const REST_FACTOR = 2;

/** @typedef {"live" | "stale" | "disconnected"} Contact */

export class Live {
  /** @type {EventSource | undefined} */
  #source;
  #heard = Date.now();
  #restUntil = 0;
  #wanted = false;
  #busy = false;
  #timer = 0;
  #refresh;
  #report;

  /**
   * @param {() => Promise<void>} refresh
   * @param {(contact: Contact, lastHeard: number) => void} report
   */
  constructor(refresh, report) {
    this.#refresh = refresh;
    this.#report = report;
    document.addEventListener("visibilitychange", () => this.#connect());
    setInterval(() => this.#watch(), RECONNECT_MS);
    this.#connect();
  }

  /** For the user's own actions, which never wait for a rest. */
  refreshNow() {
    this.#restUntil = 0;
    this.#want();
  }

  // A browser has six connections to a server for all its tabs, so a hidden one gives its up.
  #connect() {
    this.#source?.close();
    if (document.hidden) return;
    this.#source = new EventSource("api/v1/events");
    for (const name of ["change", "heartbeat"]) {
      this.#source.addEventListener(name, () => {
        this.#heard = Date.now();
        this.#report("live", this.#heard);
        this.#want();
      });
    }
    this.#source.addEventListener("error", () => this.#report("disconnected", this.#heard));
  }

  #watch() {
    if (document.hidden) return;
    // A browser gives up for good on an error page, such as a proxy's.
    if (this.#source?.readyState === EventSource.CLOSED) this.#connect();
    else if (this.#source?.readyState === EventSource.OPEN) {
      if (Date.now() - this.#heard > STALE_AFTER_MS) this.#report("stale", this.#heard);
    }
  }

  #want() {
    this.#wanted = true;
    if (this.#busy) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#run(), this.#restUntil - performance.now());
  }

  async #run() {
    const began = performance.now();
    this.#wanted = false;
    this.#busy = true;
    this.#restUntil = Infinity;
    try {
      await this.#refresh();
    } catch (error) {
      if (!(error instanceof Outage)) throw error;
      this.#report("disconnected", this.#heard);
    } finally {
      const now = performance.now();
      const rest = Math.min(REST_FACTOR * (now - began), STALE_AFTER_MS);
      this.#restUntil = Math.min(this.#restUntil, now + rest);
      this.#busy = false;
      if (this.#wanted) this.#want();
    }
  }
}
