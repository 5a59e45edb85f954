// The page shows what is so: no success before the daemon's, nothing done twice, no zero for what is unknown.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { api, daemon, go, press, region, until, visit } from "./harness.js";

const PHONE = { viewport: { width: 360, height: 700 }, hasTouch: true, isMobile: true };
const HEATER_W = 1000;

const HOUSE = `
  [negotiation]\nchecking_period_s = 1\nanswer_ms = 900
  [grid]\nlimit_w = 3000\nmeter = { dialect = "generic", topic = "meter", unit = "W" }
  [grid.peak]\nscheme = "norway"\nsteps = [{ up_to_w = 5000, price = 210 }, { up_to_w = 10000, price = 350 }]
  [tariff]\nsource = "schedule"\nper_kwh = 0.25
  [agents.living]\nkind = "room"\npower_w = ${HEATER_W}\ncomfort = [18, 20, 22, 24]
  switch = { dialect = "generic", topic = "living/relay", command_topic = "living/command" }
  sensor = { dialect = "generic", topic = "living/temperature", unit = "C" }
  [agents.car]\nkind = "ev-charger"\npower_w = 1400
  setpoint = { dialect = "generic", topic = "car/limit", unit = "W" }`;

/** A cold room, and a meter that shows its heater beside `baseW`. */
async function furnished(flags) {
  const house = { ...(await daemon(HOUSE, undefined, flags)), baseW: 200, isHeating: false };
  house.client.on("message", (_, payload) => {
    house.isHeating = String(payload) === "ON";
    house.retain("living/relay", String(payload));
  });
  await house.client.subscribeAsync("living/command");
  await house.retain("living/relay", "OFF");
  await house.client.publishAsync("living/temperature", "18.5");
  const meter = () => house.client.publish("meter", String(house.baseW + house.isHeating * HEATER_W), () => {});
  setInterval(meter, 200).unref();
  return house;
}

const house = await furnished([]);
const orders = () => api(house.url, "orders");
const row = (page, number) => page.getByRole("listitem", { name: `Order ${number}`, exact: true });

test("an overload shows on Now, in the trail, at the load that yielded and among the negotiations", async (t) => {
  const page = await visit(t, house.url);
  await until("the heater", () => house.isHeating);
  await page.getByText("1.2 kW of 3.0 kW").waitFor();
  house.baseW = 2400;
  const overloads = region(page, "Latest overloads");
  await overloads.getByText(/400 W over the limit of 3.0 kW, for \d+\ss/).waitFor();
  await overloads.getByText("Yielded: Living 1.0 kW").waitFor();
  await region(page, "Power").getByText("Overload", { exact: true }).waitFor();
  await region(page, "Agents")
    .getByText(/^Paused for the power limit/)
    .waitFor();
  house.baseW = 200;

  const capacity = await region(page, "Capacity tariff").innerText();
  assert.match(capacity, /month's peak\s+0 W\s+Step up to 5.0 kW\s+£210.00\s+Next step\s+£350.00/);
  await go(page, "Negotiations");
  await press(page, "Living off");
  await page.getByText("the house was over its limit").waitFor();
});

test("a refused band or absence is told beside its form, and an error in a folded section is shown", async (t) => {
  const page = await visit(t, `${house.url}#controls`);
  const living = region(page, "Living");
  await living.getByLabel("Comfortable to").fill("50");
  await press(living, "Save");
  await living
    .getByRole("alert")
    .getByText(/must lie between/)
    .waitFor();
  assert.equal(await page.getByText("Saved for").count(), 0);
  await press(living, "Discard");

  await living.getByText("Schedule").click();
  await press(living, "Add a period");
  await living.getByLabel("Period starts").fill("22:00");
  await press(living, "Add a period");
  await living.getByText("This overlaps 22:00–06:30 above").waitFor();
  await living.getByLabel("In this period from").last().fill("");
  await living.getByText("Schedule").click();
  await press(living, "Save");
  await living.getByLabel("In this period from").last().waitFor({ state: "visible" });

  await page.getByLabel("Back on").fill("2999-01-01T17:00");
  await press(page, "Go away");
  await region(page, "Away")
    .getByText(/1 Jan 2999 is more than a year away. Away is off/)
    .waitFor();
});

test("a rejected order is told as such, and a standing one leads to its occurrence", async (t) => {
  const page = await visit(t, `${house.url}#orders`);
  const form = region(page, "New order");
  await page.getByLabel("When").selectOption("weekdays");
  await page.getByLabel("Energy in kWh").fill("900");
  await press(form, "Place order");
  await form
    .getByRole("alert")
    .getByText(/^Rejected: .*no car takes more than/)
    .waitFor();
  assert.equal(await page.getByText("is placed").count(), 0);

  await page.getByLabel("Energy in kWh").fill("0.5");
  await press(form, "Place order");
  await press(region(page, "Standing orders"), "Next: order 4");
  await row(page, 4).and(page.locator(":focus")).getByText("From standing order 3").waitFor();
  await press(page, "Cancel order 3");
  await page.getByText("Order 3 is cancelled").waitFor();
});

test("a double click places one order, a retry no second one, and two clicks cancel only one", async (t) => {
  const page = await visit(t, `${house.url}#orders`);
  const before = (await orders()).length;
  await page.getByLabel("Energy in kWh").fill("1");
  await page.getByRole("button", { name: "Place order" }).dblclick({ delay: 100 });
  await page.getByText(`Order ${before + 1} is placed`).waitFor();

  const loseReply = async (route) => (await route.fetch(), route.abort());
  await page.route("**/api/orders", loseReply, { times: 1 });
  await page.getByLabel("Energy in kWh").fill("2");
  await press(page, "Place order");
  await page.getByText("It is safe to try again").waitFor();
  await press(page, "Place order");
  await page.getByText(`Order ${before + 2} is placed`).waitFor();
  assert.equal((await orders()).length, before + 2);

  await region(page, "In progress").getByRole("button", { name: "Cancel" }).nth(1).waitFor();
  const { x, y } = await page.getByRole("button", { name: `Cancel order ${before + 2}` }).boundingBox();
  await page.mouse.click(x + 10, y + 10);
  await row(page, before + 2)
    .getByText("cancelled", { exact: true })
    .waitFor();
  await page.mouse.click(x + 10, y + 10);
  await region(page, "Completed")
    .getByRole("listitem", { name: `Order ${before + 2}` })
    .waitFor();
  assert.notEqual((await orders())[1].status, "cancelled");

  await press(page, `Cancel order ${before + 1}`);
  const latest = region(page, "Completed").getByRole("listitem").first();
  await latest.and(row(page, before + 1)).waitFor();
});

test("history that cannot be read is an error, and a day or an hour without data is a gap", async (t) => {
  const page = await visit(t, house.url);
  await page.route("**/history/overloads*", (route) => route.fulfill({ status: 503, json: { error: "disk" } }));
  await page.route("**/history/energy?*", (route) => {
    const start = new URL(route.request().url()).searchParams.get("from");
    const day = (agent, drawn_kwh) => ({ start, agent, drawn_kwh, supplied_kwh: 0, cost: drawn_kwh / 4 });
    return route.fulfill({ json: [day("grid", 10), day("living", 6)] });
  });
  const level = (time) => ({ at: `2026-01-09T${time}:00Z`, measured: 20, predicted: 21 });
  await page.route("**/history/levels/*", (route) => route.fulfill({ json: ["10:00", "14:00", "14:15"].map(level) }));
  await go(page, "History");
  const overloads = region(page, "Overloads averted");
  await overloads.getByRole("alert").getByText("could not be loaded: disk").waitFor();
  assert.doesNotMatch(await overloads.innerText(), /\b0\b/);
  await page.getByRole("row", { name: "Everything else 4.0 kWh – £1.00" }).waitFor();

  for (const [name, first] of [
    ["Each agent's energy", /Total from the grid\s*10.0 kWh/],
    [/^Predicted and measured level/, /Measured\s*20.0/],
  ]) {
    const chart = page.getByRole("figure", { name });
    await chart.press("ArrowRight");
    await chart.getByRole("status").getByText(first).waitFor();
    await chart.press("ArrowRight");
    await chart.getByText("No data").waitFor();
  }
});

test("a cost without prices is not zero, and one from estimated or some prices is marked", async (t) => {
  for (const [bases, shown, note] of [
    [["unknown", "unknown"], "–", /below zero\.\s*$/],
    [["estimated", "known"], "≈ £4.00", /Costs with ≈ rest on estimated prices/],
    [["unknown", "known"], "£2.00*", /Costs with \* leave out time without a price/],
  ]) {
    const page = await visit(t, house.url);
    await page.route("**/history/energy?*", (route) => {
      const month = new URL(route.request().url()).searchParams.get("from").slice(0, 7);
      const day = (cost_basis, index) => {
        const cost = cost_basis === "unknown" ? 0 : 2;
        return { start: `${month}-0${index + 1}`, agent: "grid", drawn_kwh: 8, supplied_kwh: 0, cost, cost_basis };
      };
      return route.fulfill({ json: bases.map(day) });
    });
    await go(page, "History");
    await page.getByRole("row", { name: `Everything else 16.0 kWh – ${shown}`, exact: true }).waitFor();
    const card = region(page, "Energy and cost");
    assert.equal(await card.getByRole("definition").first().innerText(), shown);
    await card.getByText(note).waitFor();
    await press(page, "Cost");
    const chart = page.getByRole("figure", { name: "Each agent's cost" });
    await chart.press("ArrowRight");
    await chart.getByText(bases[0] === "unknown" ? "No data" : /Bill\s*≈ £2.00/).waitFor();
  }
});

test("on a phone a swipe over the map scrolls, and tidying can be undone", async (t) => {
  const page = await visit(t, house.url, PHONE);
  const touch = await page.context().newCDPSession(page);
  const place = async () => (await api(house.url, "agents/living")).place;
  async function swipeUp() {
    const token = page.getByRole("button", { name: "Move Living" });
    await token.evaluate((element) => element.scrollIntoView({ block: "center" }));
    const [{ x, y }, scrolled] = [await token.boundingBox(), await page.evaluate(() => scrollY)];
    for (const [step, type] of ["touchStart", "touchMove", "touchMove", "touchMove"].entries())
      await touch.send("Input.dispatchTouchEvent", { type, touchPoints: [{ x: x + 24, y: y + 24 - 25 * step }] });
    await touch.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    return scrolled;
  }
  const scrolled = await swipeUp();
  await until("the page to scroll", async () => (await page.evaluate(() => scrollY)) > scrolled);
  await press(page, "Arrange");
  assert.equal(await place(), null);
  await swipeUp();
  const chosen = await until("a place", place);
  await press(page, "Tidy up");
  await until("no place", async () => !(await place()));
  await press(page, "Undo");
  assert.deepEqual(await until("the place again", place), chosen);
});

test("on a phone a read-out hides no chart", async (t) => {
  // No click leads here: it would leave a mouse on the page, which takes the pointer back from the finger.
  const page = await visit(t, `${house.url}#plan`, PHONE);
  const chart = page.getByRole("figure", { name: "Planned power" });
  await chart.locator(".u-over").tap();
  const [canvas, readout] = [
    await chart.locator("canvas").boundingBox(),
    await chart.getByRole("status").boundingBox(),
  ];
  assert.ok(readout.y >= canvas.y + canvas.height - 1);
});

test("what the house uses is the sum of its sources, and unknown while one of them is silent", async (t) => {
  const page = await visit(t, house.url);
  const reports = { roof: ["solar", -1460], store: ["battery", 540] };
  for (const [id, [kind, power_w]] of Object.entries(reports)) {
    await house.retain(`mahas/agent/${id}/presence`, { online: true, kind, mechanisms: [] });
    await house.retain(`mahas/agent/${id}/status`, { power_w });
  }
  const balance = () => page.locator(".balance dd").allInnerTexts();
  await until("all sources", async () => (await balance()).length === 4 && (await balance())[2] === "−0.5 kW");
  const [grid, made, stored, used] = (await balance()).map((text) => 10 * parseFloat(text.replace("−", "-")));
  assert.deepEqual([made, grid + made + stored], [15, used]);
  await house.retain("mahas/agent/roof/presence", { online: false, kind: "solar" });
  await until("no figure", async () => (await balance())[3] === "?");
});

test("an acknowledged alarm is folded away, and goes when it clears", async (t) => {
  const page = await visit(t, house.url);
  const report = (alarms) => house.retain("mahas/agent/pump/status", { alarms });
  await report([{ name: "dry", text: "it runs dry" }]);
  await press(page.getByRole("alert").getByRole("listitem").filter({ hasText: "It runs dry" }), "Acknowledge");
  const folded = page.getByText("One acknowledged alarm still stands");
  await folded.waitFor();
  assert.equal(await page.getByRole("alert").getByText("It runs dry").count(), 0);
  await report([]);
  await folded.waitFor({ state: "detached" });
});

test("watch-only is said above every view", async (t) => {
  const page = await visit(t, (await furnished(["--dry-run"])).url, PHONE);
  for (const view of ["Now", "Controls", "Negotiations"]) {
    await go(page, view);
    await page.getByRole("heading", { level: 1, name: view }).waitFor();
    await page.getByRole("status").getByText("Watch-only.").waitFor();
  }
});

test("a simulation's report fits a phone, and tells a what-if's discomfort beside its saving", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "mahas-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const study = "simulate --scenario three-heaters --days 1 --pace coarse --what-if-limit-w 1000 --out";
  await promisify(execFile)(process.env.MAHAS_BIN ?? "target/debug/mahas", [...study.split(" "), `${folder}/r.html`]);
  const page = await visit(t, `file://${folder}/r.html`, PHONE);
  await page.getByText(/1000 W limit: the bill is .* less .* Discomfort comes to .* more in all/).waitFor();
  const { x, width } = await page.getByRole("table").first().boundingBox();
  assert.ok(x + width <= PHONE.viewport.width);
});
