// How the month stands under a capacity tariff.

import { html } from "../vendor/libraries.js";
import { money, power } from "../format.js";
import { t } from "../i18n.js";
import { Card, Figures } from "./basics.js";

/** @param {{ peak: PeakStanding }} props */
export function CapacityTariff({ peak: { billed_w, charge, step_up_to_w, next_charge, window_min, target_w } }) {
  const note = target_w === undefined ? t("capacity-no-target") : t("capacity-note", { minutes: window_min });
  return html`<${Card} heading=${t("capacity-heading")} note=${note}>
    <${Figures}
      of=${[
        [t("capacity-peak"), power(billed_w)],
        [step_up_to_w ? t("capacity-step", { top: power(step_up_to_w) }) : t("capacity-charge"), money(charge)],
        [t("capacity-next"), next_charge !== undefined && money(next_charge)],
        [t("capacity-target"), target_w !== undefined && power(target_w)],
      ]}
    />
  <//>`;
}
