// The page's password, and whether mahas may switch yet.

import { t } from "../../i18n.js";
import { password, yesOrNo } from "../answers.js";

const SHORTEST_PASSWORD = 8;

/** @type {Interview} */
export const login = (ask) => {
  const isShort = (/** @type {string} */ text) =>
    text.length < SHORTEST_PASSWORD && t("setup-password-short", { count: SHORTEST_PASSWORD });
  const chosen = ask.under("web").set("password", password, { value: undefined, check: isShort });
  ask.for("password-again", password, { check: (text) => chosen && text !== chosen && t("setup-passwords-differ") });
};

/** @param {Setup} setup @returns {Interview} */
export const start = (setup) => (ask) => {
  if (setup.needs_password) login(ask);
  ask.under("home").set("watch_only", yesOrNo, { usual: true });
};
