import { queryString } from "./address.js";

const PATIENCE_MS = 15000;
const GRACE_MS = 400;

/** The server answered, with an error. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The server did not answer. */
export class Outage extends Error {}

/** @param {string} route @param {Query} [query] */
export const apiLink = (route, query = {}) => `api/v1/${route}${queryString(query)}`;

/**
 * @param {string} route
 * @param {Query} [query]
 * @returns {Promise<any>}
 */
export async function get(route, query) {
  let response, answer;
  try {
    response = await fetch(apiLink(route, query), { signal: AbortSignal.timeout(PATIENCE_MS) });
    answer = await response.json();
  } catch (cause) {
    throw new Outage("gmetad does not answer", { cause });
  }
  if (!response.ok) throw new Refusal(response.status, answer.error);
  return answer;
}

/** @param {unknown} error */
function returnRefusal(error) {
  if (error instanceof Refusal) return error;
  throw error;
}

/**
 * For a part of a page that the rest can do without: a refusal is returned, not thrown.
 * @param {string} route
 * @param {Query} [query]
 * @returns {Promise<any>}
 */
export const attempt = (route, query) => get(route, query).catch(returnRefusal);

/**
 * An answer about jobs, for a page that must not wait long for it.
 * @template Answer
 */
export class Work {
  /** @type {Refusal | undefined} */
  refusal;
  answered = false;
  /** @type {Promise<void> | undefined} */
  #pending;
  #ask;
  #none;

  /**
   * @param {(grid: Grid, query?: Query) => Promise<Answer>} ask
   * @param {Answer} none Stands in where there are no jobs, or the dispatcher is away.
   */
  constructor(ask, none) {
    this.#ask = ask;
    this.#none = none;
    this.answer = none;
  }

  /** @param {Grid} grid @param {Query} [query] */
  async refresh(grid, query) {
    if (!grid.dispatcher && !grid.slurm) return;
    this.#pending ??= this.#ask(grid, query).catch(returnRefusal).then((answer) => {
      this.refusal = answer instanceof Refusal ? answer : undefined;
      this.answer = answer instanceof Refusal ? this.#none : answer;
      this.answered = true;
    }).finally(() => { this.#pending = undefined; });
    await Promise.race([this.#pending, new Promise((resolve) => setTimeout(resolve, GRACE_MS))]);
  }
}

/** @returns {Work<WorkerNode[]>} */
export const workerNodes = () =>
  new Work(async (grid) => (grid.dispatcher ? get("nodes") : []), []);
