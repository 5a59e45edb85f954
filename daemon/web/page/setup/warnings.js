// What the configuration allows, but its owner should know.

import { html } from "../vendor/libraries.js";
import { sentence } from "../format.js";
import { t } from "../i18n.js";
import { Card } from "../parts/basics.js";
import { say } from "../phrases.js";

/** @param {{ setup: Setup }} props */
export const Warnings = ({ setup }) =>
  setup.warnings.length > 0 &&
  html`<${Card} heading=${t("setup-warnings")}>
    ${setup.warnings.map((warning) => html`<p>${sentence(say(warning, "text"))}.</p>`)}
  <//>`;
