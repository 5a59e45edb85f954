// The small pieces that every view is made of.

import { html } from "../vendor/libraries.js";
import { look } from "../kinds.js";

/** @param {{ of: IconNode }} props */
export const Icon = ({ of }) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    ${of.map(([shape, attributes]) => html`<${shape} ...${attributes} />`)}
  </svg>`;

/** @param {{ of: IconNode, label: string, onClick: (event: MouseEvent) => void, disabled?: boolean }} props */
export const IconButton = ({ of, label, ...rest }) =>
  html`<button type="button" class="bare" aria-label=${label} title=${label} ...${rest}><${Icon} of=${of} /></button>`;

/** An agent's icon in its colour. @param {{ house: Snapshot, id: string }} props */
export function Avatar({ house, id }) {
  const { icon, color } = look(house, id);
  return html`<span class="avatar" style=${{ "--tint": color }}><${Icon} of=${icon} /></span>`;
}

/** @param {{ heading: string, note?: Children, aside?: Children, kind?: string, children: Children }} props */
export const Card = ({ heading, note, aside, kind = "", children }) =>
  html`<section class="card ${kind}" aria-label=${heading}>
    <div class="card-head">
      <div>
        <h2>${heading}</h2>
        ${note && html`<p class="note">${note}</p>`}
      </div>
      ${aside}
    </div>
    ${children}
  </section>`;

/** Those without a value are left out. @param {{ of: [label: string, value: unknown][] }} props */
export const Figures = ({ of }) =>
  html`<dl class="figures">
    ${of.map(
      ([label, value]) =>
        Boolean(value) &&
        html`<div>
          <dt>${label}</dt>
          <dd>${value}</dd>
        </div>`,
    )}
  </dl>`;

/** @param {{ children: Children }} props */
export const Nothing = ({ children }) => html`<p class="nothing">${children}</p>`;

/** @param {{ label: string, choices: [value: string, text: string][], value: string, pick: (value: string) => void }} props */
export const Choice = ({ label, choices, value, pick }) =>
  html`<div class="choice" role="group" aria-label=${label}>
    ${choices.map(
      ([one, text]) =>
        html`<button type="button" aria-pressed=${one === value} onClick=${() => pick(one)}>${text}</button>`,
    )}
  </div>`;

/** Hands a form's fields to `use` in place of submitting it. @param {(fields: Record<string, string>) => void} use */
export const onSubmit = (use) => (/** @type {FormEvent} */ event) => {
  event.preventDefault();
  use(/** @type {Record<string, string>} */ (Object.fromEntries(new FormData(event.currentTarget))));
};

/**
 * For a button that goes or changes when pressed: the second click of a double click would hit its successor.
 * @param {() => unknown} action
 */
export const once = (action) => (/** @type {MouseEvent} */ event) => event.detail > 1 || action();
