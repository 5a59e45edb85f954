// Everything that the page asks of the daemon.

import { useEffect, useState } from "./vendor/libraries.js";
import { home } from "./format.js";
import { t } from "./i18n.js";
import { nameOf } from "./kinds.js";
import { toast } from "./parts/toast.js";
import { parse, say } from "./phrases.js";
import { address, checkSession } from "./session.js";

const RETRY_MS = 1000;
/** The daemon sends its time twice a second. */
const SILENCE_MS = 10_000;
const KEPT_NEGOTIATIONS = 60;
const REFRESH_MS = 10_000;
/** The same request, so soon after its answer, is a second click and no second wish. */
const REPEAT_MS = 3000;
/** Without an answer, the same request counts as another try for this long. */
const RETRY_KEY_MS = 300_000;
const NOT_STORED = 507;

/** The request may or may not have arrived. */
class Unanswered extends Error {}

/** @param {string} method @param {string} path @param {unknown} [body] @param {string} [key] */
export async function request(method, path, body, key) {
  const headers = { "Content-Type": "application/json", ...(key && { "Idempotency-Key": key }) };
  const reply = await fetch(address(path), { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Unanswered(t("api-unreachable"));
  });
  if (reply.status === 401) checkSession();
  const content = await reply
    .text()
    .then(parse)
    .catch(() => null);
  if (!reply.ok) {
    const why = content?.error ? say(content, "error") : t("api-failed", { code: reply.status });
    throw Object.assign(new Error(why), { reply: content, status: reply.status });
  }
  return content;
}

/** The last change asked for. The same one again gets the same key, by which the daemon does it only once. */
let latest = { request: "", key: "", until: 0 };

/**
 * Asks for a change, and resolves to the reply once that is in force. Otherwise it throws words for the owner.
 * @param {string} method @param {string} path @param {unknown} [body]
 */
export async function change(method, path, body) {
  const text = JSON.stringify([method, path, body]);
  if (latest.request !== text || performance.now() > latest.until) {
    // `randomUUID` exists only over HTTPS.
    const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    latest = { request: text, key, until: performance.now() + RETRY_KEY_MS };
  }
  const attempt = latest;
  const reply = await request(method, path, body, attempt.key).catch((error) => {
    if (error.status === NOT_STORED) throw new Error(t("api-not-stored"));
    throw new Error(error instanceof Unanswered ? t("api-no-reply") : t("api-not-done", { why: error.message }));
  });
  // An order that the dispatcher has not answered may still arrive, so trying again must not send a second.
  if (!reply?.unconfirmed?.includes("dispatcher")) attempt.until = performance.now() + REPEAT_MS;
  if (reply?.unconfirmed?.length)
    throw new Error(t("api-unconfirmed", { who: reply.unconfirmed.map(nameOf).join(", ") }));
  return reply;
}

/**
 * Does something for the owner, and says how it went. Resolves to whether it was taken.
 * @param {string} method @param {string} path @param {unknown} [body] @param {string | ((reply: any) => string)} [done]
 */
export async function act(method, path, body, done) {
  try {
    const reply = await change(method, path, body);
    if (done) toast(typeof done === "string" ? done : done(reply));
    return true;
  } catch (error) {
    toast(/** @type {Error} */ (error).message, true);
    return false;
  }
}

/** @param {string} id */
export const controlPath = (id) => `agents/${encodeURIComponent(id)}/control`;

/** @param {string} id @param {object} wish @param {string} [done] */
export const control = (id, wish, done) => act("POST", controlPath(id), wish, done);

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
        for (const alarm of house.alarms)
          alarm.acknowledged = house.acknowledged.some(
            ({ agent, name }) => agent === alarm.agent && name === alarm.name,
          );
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
