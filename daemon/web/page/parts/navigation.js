// The links to the views: in the header or, on a phone, in a bar below with the later ones behind "More".

import { html, useState } from "../vendor/libraries.js";
import { t } from "../i18n.js";
import { useRoute } from "../route.js";
import { Icon } from "./basics.js";

/** @typedef {{ id: string, icon: IconNode }} View */

/** With "More", as many as fit 320 pixels in every language. */
const IN_THE_BAR = 4;
/** @type {IconNode} */
const DOTS = [5, 12, 19].map((cx) => ["circle", { cx, cy: 12, r: 1 }]);

/** @param {View} view */
export const viewName = (view) => t(`view-${view.id}`);

/** The view that the address names, or else the first. @template {View} T @param {T[]} views */
export function useView(views) {
  const [id] = useRoute();
  return views.find((view) => view.id === id) ?? views[0];
}

/** @param {{ views: View[], current: View }} props */
export function Navigation({ views, current }) {
  const [open, setOpen] = useState(false);
  const later = views.slice(IN_THE_BAR);
  /** @param {View} view */
  const link = (view) =>
    html`<a href="#${view.id}" aria-current=${view === current ? "page" : null} onClick=${() => setOpen(false)}>
      <${Icon} of=${view.icon} /><span>${viewName(view)}</span>
    </a>`;
  return html`<nav
    aria-label=${t("frame-views")}
    onKeyDown=${(/** @type {KeyboardEvent} */ event) => event.key === "Escape" && setOpen(false)}
  >
    ${views.slice(0, IN_THE_BAR).map(link)}
    <button
      class="more ${later.includes(current) ? "current" : ""}"
      aria-expanded=${open}
      onClick=${() => setOpen(!open)}
    >
      <${Icon} of=${DOTS} /><span>${t("frame-more")}</span>
    </button>
    <div class="later">${later.map(link)}</div>
  </nav>`;
}
