// The settings of a home whose file was written by hand, and what the forms do with mistakes and accidents.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { INGRESS_KEY, folder, freePort, region, until } from "./harness.js";
import { ZIGBEE, amsReader, zigbeeBridge } from "./homes/mqtt.js";
import { modbusUnit, sunspecHybrid } from "./homes/network.js";
import { Owner, runOffline } from "./homes/owner.js";
import { services } from "./homes/services.js";

const POND = `# The pond, since the herons left.
[agents.pond]
kind = "runtime"
power_w = 400 # measured
hours_per_day = 4
from = "08:00"
to = "20:00"
switch = { dialect = "tasmota", topic = "pond", channel = 2 }
`;

async function settings(test, section) {
  const [file, web, port] = [join(folder(), "home.toml"), await freePort(), await freePort()];
  writeFileSync(
    file,
    `[home]\ntimezone = "Europe/London"\nstate_dir = "state"\nwatch_only = true\n[web]\nlisten = "127.0.0.1:${web}"
${INGRESS_KEY}\n[mqtt]\nlisten = "127.0.0.1:${port}"\n[grid]\nlimit_w = 13800\nmeter = { dialect = "ams", topic = "ams" }\n${POND}`,
  );
  await runOffline(test, file, / is ready/);
  const owner = await Owner.visit(test, `http://127.0.0.1:${web}/#settings`, "en-GB", "Europe/London");
  await owner.open(section);
  return { owner, port, text: () => readFileSync(file, "utf8"), write: (text) => writeFileSync(file, text) };
}

const problemOf = (owner, name) => owner.page.locator(".field", { has: owner.field(name) }).locator(".problem");

test("an agent is changed, added and removed, and the rest of the file stays", async (test) => {
  const { owner, port, text, write } = await settings(test, "appliances");
  const { page } = owner;
  const before = text();
  await owner.tap("change", owner.entry("Pond"));
  await owner.fill({ power_w: "0,45", hours_per_day: "five" });
  await owner.tap("save");
  assert.equal(await problemOf(owner, "power_w").textContent(), "Enter a number from 5 to 50000 W.");
  assert.equal(await problemOf(owner, "hours_per_day").textContent(), "Enter a number, such as 2.5.");

  // Only the daemon knows that these hours do not fit between the two times that the form does not show.
  await owner.fill({ power_w: "450", hours_per_day: "13" });
  await owner.tap("save");
  await page.locator("form .problem", { hasText: "mahas cannot use this" }).waitFor();
  assert.equal(text(), before);

  await owner.fill({ hours_per_day: "4,5" });
  await page.reload();
  await owner.tap("back");
  await page.goBack();
  write(`${before}\n# Added meanwhile.\n`);
  await owner.tap("save");
  await page.getByText(owner.word("refused-stale")).waitFor();
  await owner.save();
  assert.equal(text(), `${before.replace("= 400", "= 450").replace("day = 4", "day = 4.5")}\n# Added meanwhile.\n`);

  zigbeeBridge(test, { port }, { "<b>dishwasher": ZIGBEE.plug() });
  await owner.tap("use", owner.entry("B dishwasher"));
  await owner.fill({ name: " POND " });
  await owner.tap("save");
  assert.equal(await problemOf(owner, "name").textContent(), owner.word("name-taken"));
  await owner.fill({ name: 'Dish "washer"', power_w: "2.000" });
  const sent = [];
  await page.route("**/api/setup", (route) => sent.push(route));
  await owner.control("save").dblclick();
  await owner.control("saving").waitFor();
  assert.ok(!(await owner.entry("Dish washer").isVisible()));
  await until("the request", () => sent.length > 0);
  await sent[0].continue();
  await owner.entry("Dish washer").waitFor();
  assert.equal(sent.length, 1);
  await page.unroute("**/api/setup");
  assert.equal((await owner.api("setup")).config.agents["dish-washer"].power_w, 2000);

  await owner.tap("change", owner.entry("Pond"));
  await owner.tap("remove");
  await owner.leaveBy("yes");
  await until("the agents", async () => `${(await owner.api("status")).agents.map(({ id }) => id)}` === "dish-washer");
});

test("a switch is tested only once its load is known to fit", async (test) => {
  const { owner, port } = await settings(test, "appliances");
  amsReader(test, { port }, 11_000);
  const commands = zigbeeBridge(test, { port }, { lamp: ZIGBEE.plug() });
  await until("the meter", async () => (await owner.api("status")).grid.status?.supply?.balance);
  const lamp = owner.entry("Lamp");
  await owner.tap("click", lamp);
  await lamp.getByText(owner.word("refused-near-limit")).waitFor();
  assert.deepEqual(commands, []);
  await owner.checkLayout();
  await lamp.getByLabel(owner.word("power-w")).fill("60");
  await owner.tap("click", lamp);
  await lamp.getByText(owner.word("clicked-on")).waitFor();
});

test("a connection brings its devices, and the fuse, the broker and the password are changed", async (test) => {
  const { owner, text } = await settings(test, "connections");
  await owner.open("connection-broker");
  await owner.fill({ url: `127.0.0.1:${await freePort()}` });
  await owner.tap("save");
  assert.equal(await problemOf(owner, "url").textContent(), owner.word("refused-unreachable"));
  await owner.tap("back");
  await owner.open("connection-modbus");
  await owner.save({ address: await modbusUnit(test, { holding: sunspecHybrid() }) });
  await owner.leaveBy("done");

  await owner.open("appliances");
  await owner.setUp("Inverter solar", { name: "Roof", peak_w: "8" });
  await owner.setUp("Inverter battery", { name: "Battery", capacity_kwh: "10", power_w: "5" });
  await until("the battery", async () => (await owner.api("agents/battery")).device?.charge_percent === 64);
  await owner.leaveBy("done");

  await owner.open("connection");
  assert.equal(await owner.field("fuse").inputValue(), "60");
  const phases = { "pond.phase": "L2", "roof.phase": "All three", "battery.phase": "All three" };
  await owner.save({ supply: "Three phases, 400 V", fuse: "25", ...phases });
  assert.match(text(), /^limit_w = 17250$[^]*^phase_limit_a = 25$[^]*^phase = 2$/m);

  await owner.open("login");
  await owner.save({ password: "a new password", "password-again": "a new password" });
  assert.equal((await owner.api("setup")).config.web.password, true);
});

/** An answer that any tariff takes, by the end of the field's name. */
const ANSWERS = {
  kwh: "0,05",
  region: "c",
  token: "id:secret",
  from: "22:00",
  to: "06:00",
  percent: "6",
  price: "100",
  kw: "4",
};

test("every national tariff can be answered, and is taken by the daemon", async (test) => {
  const { owner } = await settings(test, "tariff");
  const { page } = owner;
  const { url } = await services(test);
  for (const { name, currency, peak_scheme } of (await owner.api("setup/catalogue")).tariffs) {
    await owner.fill({ tariff: owner.word(`tariff-${name}`) });
    await owner.tap("save");
    const open = await page
      .locator(":is(input, select)[aria-invalid=true]")
      .evaluateAll((all) => all.map((one) => one.name));
    for (const field of open) {
      if (field.endsWith(".zone")) await owner.field(field).selectOption({ index: 1 });
      else await owner.fill({ [field]: ANSWERS[field.split(/[._]/).at(-1)] });
    }
    await owner.save((await owner.field("url").count()) > 0 ? { url } : {});
    const { tariff, home, grid } = (await owner.api("setup")).config;
    assert.deepEqual([tariff.name, home.currency, grid.peak?.scheme ?? null], [name, currency, peak_scheme]);
    await owner.open("tariff");
  }
  await owner.fill({ fee_per_kwh: "4" });
  await owner.tap("save");
  assert.match(await problemOf(owner, "fee_per_kwh").textContent(), /in SEK, not in cents/);
});

test("a rate that has run out is asked for openly", async (test) => {
  const { owner } = await settings(test, "tariff");
  const { until } = (await owner.api("setup/catalogue")).tariffs.find(({ name }) => name === "nl-dynamic");
  const lastNoon = Date.parse(`${until.tax_per_kwh}T12:00Z`);
  for (const isOutdated of [false, true]) {
    await owner.page.clock.setFixedTime(isOutdated ? lastNoon + 86_400_000 : lastNoon);
    await owner.fill({ tariff: owner.word("tariff-none") });
    await owner.fill({ tariff: owner.word("tariff-nl-dynamic") });
    await owner.page.getByText(isOutdated ? "knows the following only until" : "as it knew them").waitFor();
    assert.equal(await owner.field("tax_per_kwh").isVisible(), isOutdated);
  }
});

test("a Swedish home gives the hours that count, after a warning that its peak is not followed", async (test) => {
  const { owner, text, write } = await settings(test, "tariff");
  const { url } = await services(test);
  const flemish = `[tariff]\nname = "be-flanders-fixed"\nper_kwh = 0.3\n`;
  write(`${text()}${flemish}`);
  await owner.page.goto(owner.page.url().replace(/#.*/, "#settings"));
  await owner.page.reload();
  await region(owner.page, owner.word("warnings")).getByText("has a capacity tariff").waitFor();

  await owner.open("tariff");
  await owner.fill({ tariff: owner.word("tariff-se-spot"), zone: "SE3", fee_per_kwh: "0,04", grid_fee_per_kwh: "0,2" });
  const winterDays = { months: "Nov – Mar", days: "Weekdays", from: "07:00", to: "19:00" };
  await owner.addRow("grid_fees", { ...winterDays, per_kwh: "0,6" });
  await owner.fill({ url, "peak-sweden": true, price_per_kw: "80" });
  await owner.addRow("shares", { ...winterDays, share: "100" });
  await owner.addRow("shares", { share: "0" });
  await owner.save();
  const { grid, tariff } = (await owner.api("setup")).config;
  const when = { months: [11, 12, 1, 2, 3], days: "weekdays", from: "07:00", to: "19:00" };
  assert.deepEqual([tariff.grid_fees, grid.peak.shares[0]], [[{ ...when, per_kwh: 0.6 }], { ...when, share: 1 }]);
  assert.equal(await region(owner.page, owner.word("warnings")).count(), 0);
});

test("without a meter, the rest of a three-phase house leaves room on each phase", async (test) => {
  const { owner, text, write } = await settings(test, "appliances");
  write(`${text().replace(/^meter = .*$/m, "phase_limit_a = 20")}phase = 1\n`);
  await owner.page.goto(owner.page.url().replace(/#.*/, "#settings/mains"));
  await owner.page.reload();
  assert.equal(await owner.field("base_w").inputValue(), "1533");
});
