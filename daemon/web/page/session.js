// Whether this browser is signed in.

import { useEffect, useState } from "./vendor/libraries.js";

/** A daemon that is slower than this is taken to be away. */
const ANSWER_MS = 5000;

/** @typedef {{ login: "none" | "password" | "code", signed_in: boolean, hasEnded?: boolean }} Session */

/** `null` until the daemon has been asked. `hasEnded` is set when the daemon, not the owner, ended the session. */
let known = /** @type {Session | null} */ (null);
/** @type {Set<(session: Session | null) => void>} */
const watchers = new Set();
/** Requests go one at a time, so that a late "signed out" cannot undo a sign-in. @type {Promise<unknown>} */
let turn = Promise.resolve();

/** A browser refuses to fetch from an address that holds a login, as the page's own may. @param {string} path */
export const address = (path) => new URL(`api/${path}`, location.origin + location.pathname);

/** @param {Session} session */
function learn(session) {
  known = session;
  for (const watcher of watchers) watcher(session);
}

/** A refusal has the reply's `status`. @param {string} method @param {object} [body] */
function ask(method, body) {
  const asked = turn.then(async () => {
    const reply = await fetch(address("session"), {
      method,
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(ANSWER_MS),
    });
    if (!reply.ok) throw Object.assign(new Error(reply.statusText), { status: reply.status });
    learn({ ...(await reply.json()), hasEnded: method === "GET" && (known?.signed_in || known?.hasEnded) });
  });
  turn = asked.catch(() => {});
  return asked;
}

/** With no answer the page goes on as it was, and says that the daemon cannot be reached. */
export const checkSession = () => ask("GET").catch(() => learn(known ?? { login: "none", signed_in: true }));

/** @param {string} password @param {string} [username] */
export const signIn = (password, username) => ask("POST", { username, password });

export const signOut = () => ask("DELETE");

export function useSession() {
  const [session, setSession] = useState(known);
  useEffect(() => {
    watchers.add(setSession);
    setSession(known);
    return () => watchers.delete(setSession);
  }, []);
  return session;
}
