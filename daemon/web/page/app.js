import * as icons from "./vendor/libraries.js";
import { html, render, useState } from "./vendor/libraries.js";
import { useLive } from "./api.js";
import { clock, spell } from "./format.js";
import { t } from "./i18n.js";
import { Banners } from "./parts/banners.js";
import { Icon, IconButton } from "./parts/basics.js";
import { LanguageChooser } from "./parts/language.js";
import { Navigation, useView, viewName } from "./parts/navigation.js";
import { SignedIn, SignOut } from "./parts/signin.js";
import { Toast } from "./parts/toast.js";
import { FirstRun } from "./setup/guide.js";
import { Settings } from "./setup/settings.js";
import { theme, toggleTheme } from "./theme.js";
import { Controls } from "./views/controls.js";
import { History } from "./views/history.js";
import { Negotiations } from "./views/negotiations.js";
import { Now } from "./views/now.js";
import { Orders } from "./views/orders.js";
import { PlanView } from "./views/plan.js";
import { Savings } from "./views/savings.js";

/** Each is named by the text `view-<id>`. The most used come first, since a phone shows only those at once. */
const VIEWS = [
  { id: "now", icon: icons.House, View: Now },
  { id: "plan", icon: icons.CalendarClock, View: PlanView },
  { id: "savings", icon: icons.Leaf, View: Savings },
  { id: "controls", icon: icons.SlidersHorizontal, View: Controls },
  { id: "orders", icon: icons.ClipboardList, View: Orders },
  { id: "history", icon: icons.ChartColumn, View: History },
  { id: "negotiations", icon: icons.ArrowLeftRight, View: Negotiations },
  { id: "settings", icon: icons.Settings, View: Settings },
];

function App() {
  const { live, lost } = useLive();
  const current = useView(VIEWS);
  const [, redraw] = useState(theme());
  const alarms = live?.house.alarms.filter((alarm) => !alarm.acknowledged).length ?? 0;
  document.title = `${alarms || lost ? `⚠ ` : ""}${viewName(current)} · mahas`;

  return html`
    <header>
      <a class="brand" href="#now"><img src="icon.svg" alt="" />mahas</a>
      <${Navigation} views=${VIEWS} current=${current} />
      ${
        alarms > 0 &&
        html`<button class="alarm-count" onClick=${() => scrollTo(0, 0)} aria-label=${t("frame-alarms")}>
          <${Icon} of=${icons.TriangleAlert} />${alarms}
        </button>`
      }
      ${
        live &&
        html`<time class=${lost ? "lost" : ""} datetime=${live.now}>
          ${spell(live.now, { weekday: "short" })} ${clock(live.now)}
        </time>`
      }
      <${IconButton}
        of=${theme() === "dark" ? icons.Sun : icons.Moon}
        label=${theme() === "dark" ? t("frame-light") : t("frame-dark")}
        onClick=${() => {
          toggleTheme();
          redraw(theme());
        }}
      />
    </header>
    <main>
      <h1 class="unseen">${viewName(current)}</h1>
      <${Banners} live=${live} lost=${lost} />
      ${live && html`<div class="view ${lost ? "stale" : ""}"><${current.View} ...${live} /></div>`}
    </main>
    <footer>
      <${SignOut} />
      mahas ${live?.house.version} · <a href="api/openapi.json">API</a> ·${" "}
      <a href="vendor/LICENSES.txt">${t("frame-licences")}</a>
      <${LanguageChooser} />
    </footer>
    <${Toast} />
  `;
}

const page = html`<${SignedIn}
  ><${FirstRun}><${App} /><//
><//>`;
render(page, document.body.appendChild(document.createElement("div")));
