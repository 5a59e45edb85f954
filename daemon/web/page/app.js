import * as icons from "./vendor/libraries.js";
import { html, render, useEffect, useState } from "./vendor/libraries.js";
import { useLive } from "./api.js";
import { clock, spell } from "./format.js";
import { Banners } from "./parts/banners.js";
import { Icon, IconButton } from "./parts/basics.js";
import { LanguageChooser } from "./parts/language.js";
import { Toast } from "./parts/toast.js";
import { theme, toggleTheme } from "./theme.js";
import { Controls } from "./views/controls.js";
import { History } from "./views/history.js";
import { Negotiations } from "./views/negotiations.js";
import { Now } from "./views/now.js";
import { Orders } from "./views/orders.js";
import { PlanView } from "./views/plan.js";

const VIEWS = [
  { name: "Now", icon: icons.House, View: Now },
  { name: "Plan", icon: icons.CalendarClock, View: PlanView },
  { name: "Orders", icon: icons.ClipboardList, View: Orders },
  { name: "Negotiations", icon: icons.ArrowLeftRight, View: Negotiations },
  { name: "History", icon: icons.ChartColumn, View: History },
  { name: "Controls", icon: icons.SlidersHorizontal, View: Controls },
];

/** @param {{ name: string }} view */
const link = (view) => `#${view.name.toLowerCase()}`;

function useView() {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    addEventListener("hashchange", () => {
      setHash(location.hash);
      scrollTo(0, 0);
    });
  }, []);
  return VIEWS.find((view) => link(view) === hash) ?? VIEWS[0];
}

function App() {
  const { live, lost } = useLive();
  const current = useView();
  const [, redraw] = useState(theme());
  const alarms = live?.house.alarms.length ?? 0;
  document.title = `${alarms || lost ? `⚠ ` : ""}${current.name} · mahas`;

  return html`
    <header>
      <a class="brand" href="#now"><img src="icon.svg" alt="" />mahas</a>
      <nav aria-label="Views">
        ${VIEWS.map(
          (view) =>
            html`<a href=${link(view)} aria-current=${view === current ? "page" : null}>
              <${Icon} of=${view.icon} /><span>${view.name}</span>
            </a>`,
        )}
      </nav>
      ${
        alarms > 0 &&
        html`<button class="alarm-count" onClick=${() => scrollTo(0, 0)} aria-label="Show the alarms">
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
        label=${theme() === "dark" ? "Light theme" : "Dark theme"}
        onClick=${() => {
          toggleTheme();
          redraw(theme());
        }}
      />
    </header>
    <main>
      <h1 class="unseen">${current.name}</h1>
      <${Banners} live=${live} lost=${lost} />
      ${live && html`<div class="view ${lost ? "stale" : ""}"><${current.View} ...${live} /></div>`}
    </main>
    <footer>
      mahas ${live?.house.version} · <a href="api/openapi.json">API</a> · <a href="vendor/LICENSES.txt">Licences</a>
      <${LanguageChooser} />
    </footer>
    <${Toast} />
  `;
}

render(html`<${App} />`, document.body.appendChild(document.createElement("div")));
