// What the lists of connections and appliances are both made of.

import { ChevronLeft, html } from "../vendor/libraries.js";
import { t } from "../i18n.js";
import { Card, Icon } from "../parts/basics.js";
import { toast } from "../parts/toast.js";
import { Confirmed, Form } from "./form.js";
import { linkTo } from "../route.js";

/** @param {{ icon: IconNode, name: string, note?: Children, actions?: Children, children?: Children }} props */
export const Entry = ({ icon, name, note, actions, children }) =>
  html`<li aria-label=${name}>
    <span class="avatar"><${Icon} of=${icon} /></span>
    <div>
      <h3>${name}</h3>
      ${note && html`<p class="reason">${note}</p>`}
    </div>
    <div class="buttons">${actions}</div>
    ${children}
  </li>`;

/** A double tap's second half would land on whatever has taken the button's place. @param {MouseEvent} event */
export function ignoreSecondTap(event) {
  if (event.detail < 2 || !(/** @type {Element} */ (event.target).closest("button, a"))) return;
  event.preventDefault();
  event.stopPropagation();
}

/** @param {{ to: string }} props */
export const ChangeLink = ({ to }) => html`<a class="button" href=${to}>${t("setup-change")}</a>`;

/** @param {{ to: string, label: string }} props */
export const BackLink = ({ to, label }) => html`<a class="back" href=${to}><${Icon} of=${ChevronLeft} />${label}</a>`;

/** @param {Pick<SectionProps, "onward">} props */
export const Onward = ({ onward }) =>
  html`<div class="buttons onward"><button class="primary" onClick=${onward.go}>${onward.label}</button></div>`;

/**
 * The form for one entry of a section's list. `remove` takes the entry out of the configuration.
 * @param {SectionProps & { heading: string, interview: Interview, remove?: (config: Table) => void,
 *   saved?: (config: Table) => void, children?: Children }} props
 */
export function EntryForm({ setup, base, rest, heading, interview, remove, saved, children }) {
  const id = linkTo(base, ...rest);
  /** Going back must not lead to the form again. @param {string} outcome */
  const leave = (outcome) => (location.replace(base), toast(outcome));
  const done = (/** @type {Table} */ config) => (saved?.(config), leave(t("setup-saved")));
  return html`<${Card} heading=${heading}>
    <${Form} key=${id} id=${id} setup=${setup} interview=${interview} label=${t("setup-save")} done=${done}>
      <a class="button" href=${base}>${t("setup-back")}</a>
      ${
        remove &&
        html`<${Confirmed}
          setup=${setup}
          label=${t("setup-remove")}
          question=${t("setup-remove-question", { name: heading })}
          change=${remove}
          done=${() => leave(t("setup-removed"))}
        />`
      }
    <//>
    ${children}
  <//>`;
}
