// Where alarms and the weekly summary go.

import { title } from "../../format.js";
import { address, like, oneOf, secret, yesOrNo } from "../answers.js";

export const CHANNELS = ["ntfy", "home_assistant", "webhook"];

/** @type {Interview} */
export const notify = (ask) => {
  const own = ask.under("notify");
  /** Gives the channel's questions if it is wanted. @param {string} name */
  function channel(name) {
    const isWanted = own.for(name, yesOrNo, { value: name in own.table, label: `by-${name.replace("_", "-")}` });
    if (isWanted) return own.under(name);
    delete own.table[name];
  }
  const ntfy = channel("ntfy");
  ntfy?.set("url", secret(address("https://ntfy.sh/my-topic")), { label: "ntfy-url" });
  if (!ntfy?.table.token_file) ntfy?.more.set("token", secret(), { optional: true, label: "ntfy-token" });

  const houses = Object.keys(ask.table.connections ?? {}).filter(
    (id) => ask.table.connections[id].kind === "home-assistant",
  );
  const app = houses.length > 0 ? channel("home_assistant") : undefined;
  if (app) app.table.connection ??= houses[0];
  if (houses.length > 1)
    app?.set("connection", oneOf(houses.map((id) => [id, title(id)])), { label: "connection-home-assistant" });
  app?.set(
    "service",
    like(/^(notify\.)?\w+$/, "mobile_app_pixel", (text) => text.toLowerCase()),
  );

  channel("webhook")?.set("url", secret(address("https://example.org/hook")), { label: "address" });
  if (CHANNELS.some((name) => name in own.table)) own.set("weekly_summary", yesOrNo, { usual: true });

  const beats = own.for("heartbeat", yesOrNo, { value: "heartbeat_url" in own.table });
  if (beats) own.set("heartbeat_url", secret(address("https://example.org/ping")), { label: "address" });
  else delete own.table.heartbeat_url;
};
