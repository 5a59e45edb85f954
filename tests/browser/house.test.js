// A house on the real clock: two cold rooms, and power for only one heater.

import assert from "node:assert/strict";
import { test } from "node:test";
import { api, daemon, go, press, region, signIn, until, visit } from "./harness.js";

const HOSTILE = `<img src=x onerror=alert(1)><script>alert(2)</script>"'&`;

const room = (id) => `
  [agents.${id}]
  kind = "room"
  power_w = 1000
  comfort = [18, 20, 22, 24]
  switch = { dialect = "generic", topic = "${id}/relay", command_topic = "${id}/command" }
  sensor = { dialect = "generic", topic = "${id}/temperature", unit = "C" }`;

const house = await daemon(`
  [negotiation]\nchecking_period_s = 1\nanswer_ms = 900
  [grid]\nlimit_w = 1500
  [tariff]\nsource = "schedule"\nper_kwh = 0.25
  ${room("living")}${room("study")}`);

house.client.on("message", (topic, payload) => house.retain(topic.replace("command", "relay"), String(payload)));
await house.client.subscribeAsync("+/command");
async function setRooms(celsius) {
  for (const id of ["living", "study"]) await house.client.publishAsync(`${id}/temperature`, String(celsius));
}
for (const id of ["living", "study"]) await house.retain(`${id}/relay`, "OFF");
await setRooms(17);

const agent = (id) => api(house.url, `agents/${id}`);
const token = (page, name) => page.getByRole("button", { name: `Move ${name}` });

test("a renegotiation is a question, and a way out can be taken", async (t) => {
  const page = await visit(t, house.url);
  const question = page.getByRole("region", { name: /^Question about/ }).first();
  await press(question, /cooler/);
  await region(page, "Agents")
    .getByText(/° less until/)
    .first()
    .waitFor();
  await press(page, /^End for .* less/);
  await until("the wish to end", async () => !(await page.getByText(/° less until/).count()));
});

test("a comfort band and a schedule can be changed, and changed back", async (t) => {
  const page = await visit(t, `${house.url}#controls`);
  const living = region(page, "Living");
  await living.getByLabel("Comfortable from").fill("");
  await living.getByLabel("Comfortable from").pressSequentially("20.5", { delay: 300 });
  await living.getByText("Schedule").click();
  await press(living, "Add a period");
  await press(living, "Sunday");
  await living.getByLabel("In this period from").fill("16");
  await press(living, "Save");
  const days = ["mon", "tue", "wed", "thu", "fri", "sat"];
  await until("the change", async () => (await agent("living")).status.week.schedule.length);
  assert.deepEqual((await agent("living")).status.week, {
    comfort: [18.5, 20.5, 22, 24],
    schedule: [{ days, from: "23:00", to: "06:30", comfort: [14, 16, 22, 24] }],
  });
  await press(living, "Back to the configured comfort");
  await until("the old band", async () => (await living.getByLabel("Comfortable from").inputValue()) === "20");
});

test("times and money are the home's, not the browser's", async (t) => {
  const page = await visit(t, house.url);
  await page.getByText("£0.250").waitFor();
  await go(page, "Controls");
  const day = new Date(Date.now() + 3 * 86_400_000).toISOString().slice(0, 10);
  await page.getByLabel("Back on").fill(`${day}T17:00`);
  await press(page, "Go away");
  await region(page, "Away")
    .getByText(/Away until .* 17:00/)
    .waitFor();
  const away = await until("away", async () => (await agent("study")).status.overrides?.find((o) => o.type === "away"));
  assert.equal(away.until, `${day}T11:15:00Z`);
  await press(page, "I am back");
  await page.getByLabel("Back on").waitFor();
});

test("the keyboard alone reaches a view, the slider and the map", async (t) => {
  const page = await visit(t, house.url);
  const tabTo = (target) =>
    until("the focus", async () => {
      await page.keyboard.press("Tab");
      return target.evaluate((element) => element === document.activeElement);
    });
  await tabTo(token(page, "Study"));
  await page.keyboard.press("ArrowLeft");
  await until("a place", async () => (await agent("study")).place);
  await tabTo(page.getByRole("link", { name: "Controls" }));
  await page.keyboard.press("Enter");
  await tabTo(page.getByRole("slider"));
  await page.keyboard.press("ArrowLeft");
  await until("the balance", async () => (await agent("study")).status.overrides?.some((o) => o.value === -0.25));
});

test("hostile names stay text, and an agent that reports a position moves", async (t) => {
  const page = await visit(t, house.url);
  const report = (x) =>
    house.retain("mahas/agent/robot/status", {
      action: HOSTILE,
      reason: HOSTILE,
      position: { x, y: 50 },
      alarms: [{ name: "x", text: HOSTILE }],
    });
  await house.retain("mahas/agent/robot/presence", { online: true, kind: HOSTILE, mechanisms: [] });
  await report(10);
  await page.getByRole("alert").getByText(HOSTILE).waitFor();
  await region(page, "Agents").getByText(HOSTILE).first().waitFor();
  const { x } = await token(page, "Robot").boundingBox();
  await report(90);
  await until("the robot to move", async () => (await token(page, "Robot").boundingBox()).x > x + 300);

  await go(page, "Orders");
  await house.client.publishAsync("mahas/order/new", JSON.stringify({ service: "x", details: { to: "<img src=x>" } }));
  await region(page, "Queued").getByText("to: <img src=x>").waitFor();
  assert.equal(await page.locator("main img, main script").count(), 0);
  await press(page, "Cancel order");
  await region(page, "Completed").getByText("cancelled").first().waitFor();
  for (const facet of ["status", "presence"]) await house.retain(`mahas/agent/robot/${facet}`, "");
});

test("a dragged agent stays in its place, and the page survives a restart of the daemon", async (t) => {
  const page = await visit(t, house.url);
  const offset = async () => {
    const [living, map] = [await token(page, "Living").boundingBox(), await page.locator(".map").boundingBox()];
    return [living.x - map.x, living.y - map.y];
  };
  const [x, y] = await offset();
  const isThere = async () => {
    const [movedX, movedY] = await offset();
    return Math.hypot(movedX - x - 60, movedY - y - 120) < 3;
  };
  const map = page.locator(".map");
  await token(page, "Living").dragTo(map, { targetPosition: { x: x + 24 + 60, y: y + 24 + 120 } });
  await until("the place to be kept", async () => (await agent("living")).place);
  assert.ok(await isThere());

  await page.evaluate(() => (window.neverReloaded = true));
  await house.stop();
  const gone = page.getByRole("alert").getByText("The daemon cannot be reached");
  await gone.waitFor();
  await house.start();
  await gone.waitFor({ state: "detached" });
  await until("a new reading", async () => (await setRooms(17.6), page.getByText("17.6 °C").count()));
  assert.ok(await page.evaluate(() => window.neverReloaded));
  await until("the old place", isThere);
});

test("behind a login, an empty house shows the devices found, as text, and the next step", async (t) => {
  const empty = await daemon("[grid]\nlimit_w = 6000", 'password = "sesame"');
  const page = await visit(t, empty.url);
  await signIn(page, "sesame");
  await page.getByText("mahas init").waitFor();
  await region(page, "Set up your house").getByText(String(empty.client.options.port), { exact: true }).waitFor();
  const name = "<img src=x onerror=alert(1)>";
  const exposes = [{ type: "numeric", name: "temperature", property: "temperature", unit: "°C", access: 1 }];
  await empty.retain("zigbee2mqtt/bridge/devices", [{ friendly_name: name, definition: { exposes } }]);
  await empty.retain(`zigbee2mqtt/${name}`, { temperature: 19.5 });
  await region(page, "Devices found").getByText(name).waitFor();
  await region(page, "Devices found").getByText("19.5 °C").waitFor();
  assert.equal(await page.locator("main img").count(), 0);
});
