// Sends a test message by every channel, and says what each server answered.

import { html, useState } from "../vendor/libraries.js";
import { t } from "../i18n.js";
import { address } from "../session.js";

/** @typedef {{ channel: string, delivered: boolean, error?: string }} Tested */

/** @param {Tested} tested */
function outcome({ channel, delivered, error = "" }) {
  const name = t(`notify-channel-${channel.replace("_", "-")}`);
  return delivered ? t("notify-tried-accepted", { channel: name }) : t("notify-tried-failed", { channel: name, error });
}

export function NotifyTest() {
  const [lines, setLines] = useState(/** @type {string[] | null} */ ([]));
  async function send() {
    setLines(null);
    const reply = await fetch(address("notify/test"), { method: "POST" }).catch(() => null);
    const tested = reply?.ok && (await reply.json().catch(() => null));
    if (tested) setLines(tested.channels.map(outcome));
    else setLines([reply?.status === 409 ? t("notify-try-off") : t("notify-try-unanswered")]);
  }
  return html`<div class="stack">
    <p><button type="button" disabled=${!lines} onClick=${send}>${t("notify-try")}</button></p>
    <ul role="status">
      ${(lines ?? [t("notify-trying")]).map((line) => html`<li>${line}</li>`)}
    </ul>
  </div>`;
}
