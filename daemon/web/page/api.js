// Everything that the page asks of the daemon.

import { useEffect, useState } from "./vendor/libraries.js";
import { home } from "./format.js";
import { toast } from "./parts/toast.js";
import { parse } from "./phrases.js";
import { address, checkSession } from "./session.js";

const RETRY_MS = 1000;
/** The daemon sends its time twice a second. */
const SILENCE_MS = 10_000;
const KEPT_NEGOTIATIONS = 60;
const REFRESH_MS = 10_000;

/** @param {string} method @param {string} path @param {unknown} [body] */
export async function request(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const reply = await fetch(address(path), { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("the daemon cannot be reached");
  });
  if (reply.status === 401) checkSession();
  const content = await reply
    .text()
    .then(parse)
    .catch(() => null);
  if (!reply.ok) throw Object.assign(new Error(content?.error ?? reply.statusText), { reply: content });
  return content;
}

/**
 * Does something for the owner, and says how it went. Resolves to whether it was taken.
 * @param {string} method @param {string} path @param {unknown} [body] @param {string | ((reply: any) => string)} [done]
 */
export async function act(method, path, body, done) {
  try {
    const reply = await request(method, path, body);
    if (done) toast(typeof done === "string" ? done : done(reply));
    return true;
  } catch (error) {
    toast(`Not done: ${/** @type {Error} */ (error).message}`, true);
    return false;
  }
}

/** @param {string} id @param {object} wish @param {string} [done] */
export const control = (id, wish, done) => act("POST", `agents/${encodeURIComponent(id)}/control`, wish, done);

/**
 * A reply that is asked for again now and then.
 * @template T @param {string} path @returns {{ rows?: T[], error?: string }}
 */
export function usePolled(path) {
  const [state, setState] = useState(/** @type {{ path?: string, rows?: T[], error?: string }} */ ({}));
  useEffect(() => {
    let wanted = true;
    const ask = () =>
      request("GET", path).then(
        (rows) => wanted && setState({ path, rows }),
        (error) => wanted && setState({ path, error: error.message }),
      );
    ask();
    const timer = setInterval(ask, REFRESH_MS);
    return () => {
      wanted = false;
      clearInterval(timer);
    };
  }, [path]);
  return state.path === path ? state : {};
}

/** Like the daemon, keeps only the latest routine check. @param {Negotiation[]} known @param {Negotiation[]} changed */
function merged(known, changed) {
  const all = [...new Map([...known, ...changed].map((one) => [one.id, one])).values()].sort((a, b) => a.id - b.id);
  const lastCheck = all.findLast((one) => one.mechanism === "emergency");
  const later = (/** @type {Negotiation} */ one) => all.filter((x) => x.mechanism === one.mechanism && x.id > one.id);
  return all.filter((one) => (!one.routine || one === lastCheck) && later(one).length < KEPT_NEGOTIATIONS / 3);
}

/** The house as it changes. `lost` is set while the daemon cannot be reached. */
export function useLive() {
  const [live, setLive] = useState(/** @type {Partial<Live>} */ ({ trail: [], orders: [], negotiations: [] }));
  const [lost, setLost] = useState(false);
  useEffect(() => {
    /** @type {string | undefined} */
    let version;
    let isWanted = true;
    let hangUp = () => {};
    function connect() {
      if (!isWanted) return;
      const events = new EventSource(address("events"));
      let watchdog = setTimeout(retry, SILENCE_MS);
      let fresh = true;
      hangUp = () => {
        clearTimeout(watchdog);
        events.close();
      };
      async function retry() {
        hangUp();
        // A stream also ends with its session, which is no outage.
        await checkSession();
        setLost(true);
        setTimeout(connect, RETRY_MS);
      }
      /** @param {string} name @param {(data: any, live: Partial<Live>) => Partial<Live>} change */
      const on = (name, change) =>
        events.addEventListener(name, ({ data }) => setLive((old) => ({ ...old, ...change(parse(data), old) })));
      on("status", (/** @type {Snapshot} */ house) => {
        if ((version ??= house.version) !== house.version) location.reload();
        Object.assign(home, { timezone: house.timezone, currency: house.currency });
        return { house, now: house.now };
      });
      for (const name of ["plan", "trail", "orders"]) on(name, (data) => ({ [name]: data }));
      on("negotiations", (changed, old) => ({ negotiations: merged(fresh ? [] : (old.negotiations ?? []), changed) }));
      on("clock", (now) => ({ now }));
      events.addEventListener("clock", () => {
        fresh = false;
        setLost(false);
        clearTimeout(watchdog);
        watchdog = setTimeout(retry, SILENCE_MS);
      });
      events.onerror = retry;
    }
    connect();
    return () => {
      isWanted = false;
      hangUp();
    };
  }, []);
  return { live: live.house ? /** @type {Live} */ (live) : null, lost };
}
