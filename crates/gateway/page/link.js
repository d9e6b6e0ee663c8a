// Requests to the server, and feeds that come back by themselves after the phone has slept.

import { forgetAll } from "./kept.js";

/** The server sends a line at least every 5 s. */
const SILENCE_MS = 12_000;
const REQUEST_MS = 45_000;

/** The server has answered, and said no. Any other failure is the link's. */
export class Refusal extends Error {
  /** The server's code for it, such as `not_found`. */
  code = "";
}

/**
 * @param {string} path
 * @param {unknown} body
 * @param {AbortSignal} signal
 */
async function post(path, body, signal) {
  const response = await fetch(`/api/${path}`, { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body), signal });
  if (response.ok) return response;
  // A proxy may refuse a large body in its own words.
  const tooLarge = response.status === 413 && { code: "too_large", message: "it is too large for the server or its proxy" };
  const { code, message } = tooLarge || (await response.json());
  if (code === "unauthorized") {
    forgetAll();
    location.replace("/pair");
  }
  throw ["unreachable", "timeout"].includes(code) ? new Error(message) : Object.assign(new Refusal(message), { code });
}

/**
 * @template Reply
 * @param {string} path
 * @param {unknown} body
 * @param {AbortSignal} [stopped]
 * @returns {Promise<Reply>}
 */
export async function ask(path, body, stopped) {
  const signal = AbortSignal.any([AbortSignal.timeout(REQUEST_MS), ...(stopped ? [stopped] : [])]);
  const text = await (await post(path, body, signal)).text();
  return JSON.parse(text || "null");
}

/**
 * Resolves to the file's path on the terminal's machine.
 * @param {string} target
 * @param {File} file
 * @param {AbortSignal} stopped
 * @returns {Promise<string>}
 */
export async function upload(target, file, stopped) {
  return (await post(`upload?${new URLSearchParams({ target, name: file.name })}`, file, stopped)).json();
}

/** @param {unknown} error */
export const causeOf = (error) => (error instanceof Refusal ? error.message : "the link is down, or its machine does not answer");

/** The server's clock, less this page's own. It errs on the early side, by the time that news takes. */
let clockOffset = Date.now() - performance.now();

/** @param {string} now What the server's clock read when it sent some news. */
export function setServerTime(now) {
  clockOffset = Date.parse(now) - performance.now();
}

/** @param {number} time As `performance.now()` gives it. */
export const onServerClock = (time) => new Date(time + clockOffset).toISOString();

/**
 * Resolves after `ms`, or sooner if the network or the page comes back.
 * @param {number} ms
 * @param {AbortSignal} [stopped] Ends it at once.
 * @returns {Promise<void>}
 */
export function pause(ms, stopped) {
  return new Promise((resolve) => {
    const over = new AbortController();
    const end = () => resolve(over.abort());
    setTimeout(end, stopped?.aborted ? 0 : ms);
    stopped?.addEventListener("abort", end, { signal: over.signal });
    addEventListener("online", end, { signal: over.signal });
    document.addEventListener("visibilitychange", end, { signal: over.signal });
  });
}

/**
 * Reads a feed until the returned function is called. A hidden page reads nothing.
 * @template News
 * @param {string} path
 * @param {unknown} body
 * @param {(news: News, isFirst: boolean) => void} onNews
 * @param {(problem: string) => boolean} onEnd Whether to read it again.
 */
export function follow(path, body, onNews, onEnd) {
  const stopped = new AbortController();
  let attempt = new AbortController();
  const drop = () => attempt.abort();
  document.addEventListener("visibilitychange", drop, { signal: stopped.signal });
  addEventListener("offline", drop, { signal: stopped.signal });

  async function read() {
    attempt = new AbortController();
    let watchdog = setTimeout(drop, SILENCE_MS);
    try {
      const response = await post(path, body, attempt.signal);
      const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
      for (let rest = "", isFirst = true, chunk; (chunk = await reader?.read())?.value; ) {
        clearTimeout(watchdog);
        watchdog = setTimeout(drop, SILENCE_MS);
        const lines = (rest + chunk?.value).split("\n");
        rest = lines.pop() ?? "";
        for (const news of lines.filter(Boolean).map((line) => JSON.parse(line))) {
          if (news.error) return String(news.error.message);
          if (!stopped.signal.aborted) onNews(news, isFirst);
          isFirst = false;
        }
      }
      return "";
    } catch (error) {
      return error instanceof Refusal ? error.message : "";
    } finally {
      clearTimeout(watchdog);
    }
  }

  (async () => {
    while (!stopped.signal.aborted) {
      const began = Date.now();
      if (!document.hidden) {
        const problem = await read();
        if (stopped.signal.aborted || !onEnd(problem)) return stopped.abort();
      }
      await pause(document.hidden ? 60_000 : began + 1000 - Date.now());
    }
  })();
  return () => {
    stopped.abort();
    drop();
  };
}
