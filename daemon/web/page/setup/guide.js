// The first run: from the home's place to its first plan. Each step is saved by the daemon before the next one shows.

import { html, useEffect } from "../vendor/libraries.js";
import { useLive } from "../api.js";
import { price, when } from "../format.js";
import { t } from "../i18n.js";
import { Banners } from "../parts/banners.js";
import { Card, Figures } from "../parts/basics.js";
import { LanguageChooser } from "../parts/language.js";
import { Toast } from "../parts/toast.js";
import { signIn } from "../session.js";
import { PlanView } from "../views/plan.js";
import { useCatalogue, useSetup } from "./daemon.js";
import { Form } from "./form.js";
import { start } from "./forms/login.js";
import { BackLink, Onward, ignoreSecondTap } from "./parts.js";
import { linkTo, useRoute } from "../route.js";
import { SECTIONS } from "./sections.js";
import { Warnings } from "./warnings.js";

/** @type {Pick<import("./sections.js").Section, "id" | "View" | "isAnswered">[]} */
const STEPS = [...SECTIONS, { id: "first-plan", View: FirstPlan }, { id: "start", View: Start }];

/** Shows the guide in place of `children` until the home is set up. @param {{ children: Children }} props */
export function FirstRun({ children }) {
  const { setup, refused } = useSetup();
  if (setup?.first_run) return html`<${Guide} setup=${setup} />`;
  return (setup ?? refused) ? children : null;
}

/** @param {{ setup: Setup }} props */
function Guide({ setup }) {
  const catalogue = useCatalogue();
  const [, id, ...rest] = useRoute();
  const open = STEPS.findIndex((step) => step.isAnswered?.(setup.config) === false);
  const wanted = STEPS.findIndex((step) => step.id === id);
  const reached = STEPS.findLastIndex((step) => step.isAnswered?.(setup.config)) + 1;
  const at = Math.min(wanted < 0 ? reached : wanted, open < 0 ? Infinity : open);
  const link = (/** @type {number} */ index) => linkTo("#guide", STEPS[index].id);
  useEffect(() => {
    if (at !== wanted) location.replace(link(at));
  }, [at, wanted]);
  const onward = { label: t("setup-next"), go: () => location.assign(link(at + 1)) };
  const [step, place] = [STEPS[at], t("setup-step", { number: at + 1, count: STEPS.length })];
  document.title = `${t(`setup-${step.id}`)} · mahas`;
  return html`
    <header class="guide">
      <span class="brand"><img src="icon.svg" alt="" />mahas</span>
      <h1>${place}</h1>
      <progress aria-label=${place} value=${at + 1} max=${STEPS.length} />
    </header>
    <main class="setup" onClickCapture=${ignoreSecondTap}>
      ${
        at === 0 &&
        html`<p>${t("setup-welcome")}</p>
          <${LanguageChooser} />`
      }
      ${at > 0 && rest.length === 0 && html`<${BackLink} to=${link(at - 1)} label=${t("setup-back")} />`}
      ${!setup.writable && html`<p class="banner alarm" role="alert">${t("setup-refused-read-only")}</p>`}
      ${catalogue && html`<${step.View} ...${{ setup, catalogue, rest, onward }} base=${link(at)} />`}
    </main>
    <${Toast} />
  `;
}

/** @param {SectionProps} props */
function FirstPlan({ setup, onward }) {
  const { live, lost } = useLive();
  const known = live?.plan?.slots.filter((slot) => !slot.estimated).toSorted((a, b) => a.import - b.import) ?? [];
  const present = live?.house.tariff;
  /** @param {Slot} slot */
  const priceAt = (slot) => live && slot && `${price(slot.import)}, ${when(slot.start, live.now)}`;
  const figures = present && [
    [t(present.estimated ? "setup-price-now-estimated" : "setup-price-now"), price(present.import)],
    [t("setup-price-lowest"), priceAt(known[0])],
    [t("setup-price-highest"), priceAt(known[known.length - 1])],
  ];
  const note = present ? "setup-first-plan-note" : setup.config.tariff ? "setup-prices-awaited" : "setup-no-prices";
  return html`
    <${Card} heading=${t("setup-first-plan")} note=${t(note)}>${figures && html`<${Figures} of=${figures} />`}<//>
    <${Onward} onward=${onward} />
    <${Banners} live=${live} lost=${lost} />
    ${live && html`<${PlanView} ...${live} />`}
  `;
}

/** @param {SectionProps} props */
function Start({ setup, base }) {
  /** The password has taken the code's place. Should this fail, the page asks for it. @param {Table} config */
  async function done({ web }) {
    if (setup.needs_password) await signIn(web.password, web.username).catch(() => {});
    location.replace("#plan");
  }
  return html`<${Warnings} setup=${setup} /><${Card} heading=${t("setup-start")} note=${t("setup-start-note")}>
      <${Form} id=${base} setup=${setup} interview=${start(setup)} label=${t("setup-finish")} finish done=${done} />
    <//>`;
}
