// The configuration and the devices found, as the daemon has them.

import { useEffect, useState } from "../vendor/libraries.js";
import { request } from "../api.js";
import { has, t } from "../i18n.js";
import { edits } from "./questions.js";

const POLL_MS = 1000;

/** @type {Set<(setup: Setup) => void>} */
const watchers = new Set();

/** @param {Setup} setup */
const announce = (setup) => watchers.forEach((watcher) => watcher(setup));

/**
 * Asks now, and again a second after each outcome for as long as `goesOn` says so.
 * @param {() => Promise<void>} ask @param {(error?: Refused) => boolean} goesOn
 */
function useAsking(ask, goesOn) {
  useEffect(() => {
    let [timer, wanted] = [0, true];
    /** @param {Refused} [error] */
    const next = (error) => void (wanted && goesOn(error) && (timer = setTimeout(run, POLL_MS)));
    const run = () => ask().then(() => next(), next);
    run();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, []);
}

/** @typedef {Error & { reply?: { cause?: string, key?: string[] } }} Refused */

/**
 * The reply to `path`, or why the daemon has none. While it is away, it is asked again.
 * @template T @param {string} path
 */
function useReply(path) {
  const [state, setState] = useState(/** @type {{ reply?: T, refused?: Refused }} */ ({}));
  useAsking(
    async () => setState({ reply: await request("GET", path) }),
    (refused) => {
      if (refused) setState({ refused });
      return Boolean(refused) && refused?.reply?.cause !== "no_file";
    },
  );
  return /** @type {const} */ ([state, setState]);
}

/** Follows the changes that this page makes. @returns {{ setup?: Setup, refused?: Refused }} */
export function useSetup() {
  const [{ reply, refused }, setState] = useReply("setup");
  useEffect(() => {
    const watcher = (/** @type {Setup} */ reply) => setState({ reply });
    watchers.add(watcher);
    return () => watchers.delete(watcher);
  }, []);
  return { setup: reply, refused };
}

/** @returns {Catalogue | undefined} */
export const useCatalogue = () => useReply("setup/catalogue")[0].reply;

/** The daemon searches for as long as it is asked. */
export function useFindings() {
  const [findings, setFindings] = useState(/** @type {Findings | undefined} */ (undefined));
  useAsking(
    async () => setFindings(await request("GET", "setup/devices")),
    () => true,
  );
  return findings;
}

/**
 * Resolves once `next` is in force and on disk, and `then` is done. Only then do the views learn of it.
 * @param {Setup} setup @param {Table} next @param {{ finish?: boolean, then?: () => unknown }} [how]
 */
export async function save({ revision, config }, next, { finish = false, then } = {}) {
  try {
    const saved = await request("POST", "setup", { revision, edits: edits(config, next), finish });
    await then?.();
    announce(saved);
  } catch (error) {
    if (/** @type {Refused} */ (error).reply?.cause === "stale") announce(await request("GET", "setup"));
    throw error;
  }
}

/** These causes say too little without the daemon's own words, which are English. */
const VAGUE = ["invalid", "file_invalid", "missing", "wrong_type", "unknown_key"];

/** Why the daemon did not do something, in the owner's words. @param {unknown} error */
export function explain(error) {
  const { reply, message } = /** @type {Refused} */ (error);
  const cause = reply?.cause ?? "";
  if (VAGUE.includes(cause))
    return `${t(cause === "file_invalid" ? "setup-refused-file-invalid" : "setup-refused-invalid")} (${message})`;
  const id = `setup-refused-${cause.replaceAll("_", "-")}`;
  return has(id) ? t(id) : t("setup-refused", { cause: message });
}
