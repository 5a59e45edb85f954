import { html } from "../vendor/libraries.js";
import { chooseLanguage, language, LANGUAGES, t } from "../i18n.js";

export function LanguageChooser() {
  /** @param {{ currentTarget: HTMLSelectElement }} event */
  const choose = (event) => chooseLanguage(event.currentTarget.value);
  return html`<p class="language">
    <select aria-label=${t("language")} onChange=${choose}>
      ${Object.entries(LANGUAGES).map(
        ([code, name]) => html`<option value=${code} lang=${code} selected=${code === language}>${name}</option>`,
      )}
    </select>
    ${t("language-model-made")}
  </p>`;
}
