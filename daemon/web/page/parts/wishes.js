// The owner's wishes that are in force on an agent, each with a way to end it.

import { X, html } from "../vendor/libraries.js";
import { control } from "../api.js";
import { fixed, power, title, when } from "../format.js";
import { has, t } from "../i18n.js";
import { statusOf } from "../kinds.js";
import { IconButton, once } from "./basics.js";

/** These are settings, which their own controls show. */
const LASTING = ["comfort", "balance", "surplus_only"];

/** @param {Agent} agent @param {string} type */
export const wishOf = (agent, type) => statusOf(agent)?.overrides?.find((wish) => wish.type === type);

/** @param {Agent} agent @param {string} type */
export const takes = (agent, type) => agent.online && Boolean(agent.controls?.includes(type));

/** @param {Override} wish */
function words({ type, on, by_k = 0, limit_w = 0 }) {
  if (type === "manual") return on ? t("wish-on") : t("wish-off");
  const degrees = fixed(Math.abs(by_k), 1);
  if (type === "relax") return by_k < 0 ? t("wish-more", { degrees }) : t("wish-less", { degrees });
  if (type === "limit") return t("wish-limit", { power: power(limit_w) });
  return has(`wish-${type}`) ? t(`wish-${type}`) : title(type);
}

/** @param {{ agent: Agent, now: string }} props */
export function Wishes({ agent, now }) {
  const wishes = statusOf(agent)?.overrides?.filter((wish) => !LASTING.includes(wish.type)) ?? [];
  return (
    wishes.length > 0 &&
    html`<ul class="wishes">
      ${wishes.map(
        (wish) =>
          html`<li>
            ${t("wish-until", { wish: words(wish), time: when(wish.until, now) })}
            <${IconButton}
              of=${X}
              label=${t("wish-end", { wish: words(wish), who: title(agent.id) })}
              onClick=${once(() => control(agent.id, { type: "resume", what: wish.type }))}
            />
          </li>`,
      )}
    </ul>`
  );
}
