// Requests to the server, and feeds that come back by themselves after the phone has slept.

/** The server sends a line at least every 5 s. */
const SILENCE_MS = 12_000;
const REQUEST_MS = 45_000;

/** The server has answered, and said no. Any other failure is the link's. */
export class Refusal extends Error {}

/**
 * @param {string} path
 * @param {unknown} body
 * @param {AbortSignal} signal
 */
async function post(path, body, signal) {
  const response = await fetch(`/api/${path}`, { method: "POST", body: JSON.stringify(body), signal });
  if (response.status === 401) location.replace("/pair");
  if (response.ok) return response;
  const { code, message } = await response.json();
  throw code === "unreachable" ? new Error(message) : new Refusal(message);
}

/**
 * @template Reply
 * @param {string} path
 * @param {unknown} body
 * @returns {Promise<Reply>}
 */
export async function ask(path, body) {
  const text = await (await post(path, body, AbortSignal.timeout(REQUEST_MS))).text();
  return JSON.parse(text || "null");
}

/**
 * Resolves after `ms`, or sooner if the network or the page comes back.
 * @param {number} ms
 * @returns {Promise<void>}
 */
export function pause(ms) {
  return new Promise((resolve) => {
    const over = new AbortController();
    const end = () => resolve(over.abort());
    setTimeout(end, ms);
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
