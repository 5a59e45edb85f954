// Everything that the guide asked, to be changed later.

import * as icons from "../vendor/libraries.js";
import { html } from "../vendor/libraries.js";
import { t } from "../i18n.js";
import { Card, Icon, Nothing } from "../parts/basics.js";
import { NotifyTest } from "../parts/notifytest.js";
import { toast } from "../parts/toast.js";
import { signIn } from "../session.js";
import { explain, useCatalogue, useSetup } from "./daemon.js";
import { Confirmed } from "./form.js";
import { login } from "./forms/login.js";
import { CHANNELS, notify } from "./forms/notify.js";
import { linkTo, useRoute } from "../route.js";
import { BackLink, ignoreSecondTap } from "./parts.js";
import { SECTIONS, formOf } from "./sections.js";
import { Warnings } from "./warnings.js";

const BASE = "#settings";
const [NotifyForm, LoginForm] = [formOf("notify", () => notify), formOf("login", () => login)];

/** It stays in view after a save, so that a test message can follow. @param {SectionProps} props */
const Notify = (props) =>
  html`<${NotifyForm} key=${props.setup.revision} ...${props} onward=${{ ...props.onward, go: () => {} }}>
    <${NotifyTest} />
  <//>`;

/** A new password ends every session, and this one need not be asked for it. @param {SectionProps} props */
const Login = (props) =>
  html`<${LoginForm}
    ...${props}
    saved=${(/** @type {Table} */ { web }) => signIn(web.password, web.username).catch(() => {})}
  />`;

/** @type {import("./sections.js").Section[]} */
const ALL = [
  ...SECTIONS,
  {
    id: "notify",
    icon: icons.TriangleAlert,
    View: Notify,
    summary: ({ notify = {} }) => t(CHANNELS.some((name) => name in notify) ? "setup-is-on" : "setup-is-off"),
  },
  {
    id: "login",
    icon: icons.User,
    View: Login,
    summary: ({ web = {} }) => t(web.password || web.password_file ? "setup-is-on" : "setup-is-off"),
  },
];

/** @param {Live} live */
export function Settings({ house }) {
  const { setup, refused } = useSetup();
  const catalogue = useCatalogue();
  const [, id, ...rest] = useRoute();
  if (!setup || !catalogue)
    return refused && html`<${Card} heading=${t("view-settings")}><${Nothing}>${explain(refused)}<//><//>`;
  const section = ALL.find((one) => one.id === id);
  const onward = { label: t("setup-done"), go: () => location.assign(BASE) };
  return html`<div class="setup" onClickCapture=${ignoreSecondTap}>
    ${!setup.writable && html`<p class="banner question" role="status">${t("setup-refused-read-only")}</p>`}
    ${section && rest.length === 0 && html`<${BackLink} to=${BASE} label=${t("view-settings")} />`}
    ${
      section
        ? html`<${section.View}
            setup=${setup}
            catalogue=${catalogue}
            base=${linkTo(BASE, id)}
            rest=${rest}
            onward=${onward}
          />`
        : html`<${Switching} setup=${setup} house=${house} /><${Warnings} setup=${setup} /><${Contents}
              config=${setup.config}
            />`
    }
  </div>`;
}

/** @param {{ setup: Setup, house: Snapshot }} props */
function Switching({ setup, house }) {
  const isWatching = setup.config.home.watch_only === true;
  if (house.dry_run && !isWatching) return html`<${Card} heading=${t("setup-watching")} note=${t("setup-dry-run")} />`;
  const [now, next] = isWatching ? ["watching", "steering"] : ["steering", "watching"];
  return html`<${Card} heading=${t(`setup-${now}`)} note=${t(`setup-${now}-note`)}>
    <div class="buttons">
      <${Confirmed}
        setup=${setup}
        label=${t(`setup-begin-${next}`)}
        question=${t(`setup-begin-${next}-question`)}
        change=${(/** @type {Table} */ { home }) => (home.watch_only = !isWatching)}
        done=${() => toast(t(`setup-${next}`))}
      />
    </div>
  <//>`;
}

/** @param {{ config: Table }} props */
const Contents = ({ config }) =>
  html`<${Card} heading=${t("view-settings")} note=${t("setup-settings-note")}>
    <ul class="ways">
      ${ALL.map(
        ({ id, icon, summary }) =>
          html`<li>
            <a href=${linkTo(BASE, id)}>
              <${Icon} of=${icon} />
              <span><b>${t(`setup-${id}`)}</b><span class="note">${summary(config)}</span></span>
              <${Icon} of=${icons.ChevronRight} />
            </a>
          </li>`,
      )}
    </ul>
  <//>`;
