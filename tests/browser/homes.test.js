// Three ordinary homes, each set up from an empty folder by the page alone, on a phone and in its owner's language.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { describe, it } from "node:test";
import { freePort, go, press, until } from "./harness.js";
import { ZIGBEE, amsReader, zigbeeBridge } from "./homes/mqtt.js";
import { ENTITY, homeAssistant, homeWizardP1, jsonServer, modbusUnit, wallbox } from "./homes/network.js";
import { Owner } from "./homes/owner.js";
import {
  dutchDynamic,
  heuresCreuses,
  isNight,
  norwegianSpot,
  planFollows,
  tempoRed,
  wallClock,
} from "./homes/prices.js";
import { services } from "./homes/services.js";

const TOKEN = "a-long-lived-token";

/** The guide's last look at the plan shows the highest of these prices, as the owner writes numbers. */
async function showsHighest(owner, slots) {
  const highest = Math.max(...slots.map((slot) => slot.import));
  const figure = owner.page.locator("dl > div", { hasText: owner.word("price-highest") });
  const shown = async () => Number((await figure.textContent()).match(/\d+,\d+/)[0].replace(",", "."));
  await until("the highest price", async () => Math.abs((await shown()) - highest) <= (highest < 1 ? 0.001 : 0.01));
}

/** Every agent's devices have been heard. */
const allOnline = (owner) =>
  until("the devices", async () => {
    const { grid, agents } = await owner.api("status");
    return [grid, ...agents].every(({ online, device }) => online && device?.online);
  });

describe("a home is set up by the page alone", { concurrency: true }, () => {
  it("a flat in France", async (test) => {
    const { url, requests } = await services(test);
    const owner = await Owner.firstRun(test, "fr-FR", "Europe/Paris");
    await owner.next({ latitude: "45,76", longitude: "4,84", url });
    await owner.next({ limit_w: "6 kVA" });
    const devices = {
      linky: ZIGBEE.zlinky({ current_price: "HEURE PLEINE" }),
      contacteur: ZIGBEE.contactor(),
      "convecteur salon": ZIGBEE.plug(),
      "radiateur chambre": ZIGBEE.pilotWire(),
      "thermomètre salon": ZIGBEE.thermometer(19.5),
    };
    const commands = zigbeeBridge(test, await owner.brokerLogin(), devices);
    await owner.page.getByText("5 appareils trouvés").waitFor();
    await owner.checkLayout();
    await owner.next();
    await owner.page
      .getByText("Dernier relevé")
      .filter({ hasText: /64\d\sW/ })
      .waitFor();
    await owner.next();
    await owner.fill({ tariff: "France : heures creuses", per_kwh: "0,2081", off_peak_per_kwh: "0,1635" });
    await owner.addRow("off_peak", { from: "22:30", to: "06:30" });
    await owner.next();

    await owner.control("click", owner.entry("Contacteur")).dblclick();
    await owner.entry("Contacteur").getByText("Il s’est éteint, puis rallumé.").waitFor();
    const clicked = [
      ["contacteur", { state: "OFF" }],
      ["contacteur", { state: "ON" }],
    ];
    assert.deepEqual(commands, clicked);
    await owner.setUp("Contacteur", { kind: "Chauffe-eau", name: "Ballon", power_w: "2 200", litres: "200" });
    const room = { kind: "Le chauffage d’une pièce" };
    await owner.setUp("Convecteur salon", {
      ...room,
      name: "Salon",
      thermometer: "Thermomètre salon",
      power_w: "1500",
      fallback: "Allumé : son thermostat prend le relais",
    });
    await owner.setUp("Radiateur chambre", { ...room, name: "Chambre", thermostat_c: "19,5", power_w: "1000" });
    await owner.next();
    await showsHighest(owner, await planFollows(owner, ["ballon", "salon", "chambre"], heuresCreuses, 24));
    await owner.next();
    assert.ok(!existsSync(owner.file));
    assert.match(await owner.finish(), /^limit_w = 6000$/m);

    const { config } = await owner.api("setup");
    const contactor = { dialect: "zigbee2mqtt", topic: "zigbee2mqtt/contacteur" };
    const tank = { kind: "water-heater", power_w: 2200, litres: 200, switch: contactor, fallback: "on" };
    assert.deepEqual(config.agents.ballon, tank);
    assert.deepEqual([config.agents.chambre.thermostat_c, config.home.language], [19.5, "fr"]);
    assert.ok(requests.some(({ search }) => search.includes("latitude=45.76&longitude=4.84")));
    await allOnline(owner);

    // The owner changes to Tempo, on a red day that only the meter tells of.
    const period = () => (isNight(Date.now()) ? "HC  ROUGE" : "HP  ROUGE");
    Object.defineProperty(devices.linky.state, "current_price", { get: period });
    await go(owner.page, "Réglages");
    await owner.open("tariff");
    await owner.save({
      tariff: "France : Tempo",
      ...{ "blue.off_peak_per_kwh": "0,1325", "blue.peak_per_kwh": "0,1612" },
      ...{ "white.off_peak_per_kwh": "0,1499", "white.peak_per_kwh": "0,1871" },
      ...{ "red.off_peak_per_kwh": "0,1575", "red.peak_per_kwh": "0,7060" },
    });
    await planFollows(owner, ["ballon"], tempoRed, 0);

    assert.deepEqual(commands, clicked, "nothing is switched while mahas only watches");
    devices["thermomètre salon"].state.temperature = 15;
    await owner.tap("begin-steering");
    await owner.tap("yes");
    await until("the cold room's heater", () => devices["convecteur salon"].state.state === "ON");
  });

  it("a house in the Netherlands", async (test) => {
    const { url } = await services(test);
    const pump = { area: "Berging", device: "pump" };
    const house = await homeAssistant(test, TOKEN, {
      "switch.sg_ready_1": { ...ENTITY.switch(), ...pump },
      "switch.sg_ready_2": { ...ENTITY.switch(), ...pump },
      "sensor.warmtepomp_vermogen": { ...ENTITY.power(900), ...pump },
      "sensor.boilervat": { ...ENTITY.temperature(48), ...pump },
      "sensor.kamertemperatuur": { ...ENTITY.temperature(20.5), area: "Woonkamer" },
    });
    const inverter = await modbusUnit(test, { input: { 5016: 1200, 13021: -300, 13022: 640 }, holding: { 13049: 0 } });
    const owner = await Owner.firstRun(test, "nl-NL", "Europe/Amsterdam");
    await owner.next({ url });
    await owner.next({ fuse: "25" });
    await owner.open("connection-http");
    await owner.save({ name: "P1", url: await homeWizardP1(test, 300) });
    await owner.open("connection-home-assistant");
    await owner.save({ url: house.address, token: TOKEN });
    await owner.open("connection-modbus");
    await owner.save({ address: inverter });
    await owner.open("connection-ocpp");
    await owner.save({ listen: `127.0.0.1:${await freePort()}` });
    const [address, id, password] = await owner.toType("Wallboxes");
    await owner.entry("P1").locator(".seen").waitFor();
    assert.equal(await owner.entry("Wallboxes").locator(".seen").count(), 0);
    const calls = wallbox(test, { url: address, id, password });
    for (const name of ["Home assistant", "Wallboxes"]) await owner.entry(name).locator(".seen").waitFor();
    await owner.next();
    await owner.next({ meter: "P1" });
    // The rates that change by law are typed in, so that the prices do not depend on the day of the test.
    const fees = { fee_per_kwh: "0,0165", export_fee_per_kwh: "0,011", tax_per_kwh: "0,0916" };
    await owner.next({ tariff: "Nederland: dynamisch", ...fees, url });

    await owner.setUp("Sg ready 1 (Berging)", {
      kind: "Warmtepomp voor het hele huis",
      name: "Warmtepomp",
      boost: "Sg ready 2 (Berging)",
      meter: "Warmtepomp vermogen (Berging)",
      power_w: "2,5",
      thermometer: "Kamertemperatuur (Woonkamer)",
      tank: "250",
      probe: "Boilervat (Berging)",
      phase: "Alle drie",
    });
    await owner.setUp("Wallbox", { kind: "Laadpaal", name: "Auto", power_w: "11" });
    const byRegister = (role, register) => ({
      [role]: "Inverter",
      [`${role}.inverter.map`]: "Ander: via het register",
      [`${role}.inverter.register`]: register,
    });
    await owner.tap("new-appliance");
    await owner.save({
      kind: "Zonnepanelen",
      name: "Dak",
      peak_w: "8",
      ...byRegister("meter", "5016"),
      table: "Input",
    });
    await owner.tap("new-appliance");
    await owner.fill({
      ...{ kind: "Thuisbatterij", name: "Batterij", capacity_kwh: "9,6", power_w: "5" },
      takes: "Met standen: normaal, vasthouden, laden",
      ...{ ...byRegister("setpoint", "13049"), normal: "0", hold: "1", "modes.charge": "2" },
      ...{ ...byRegister("meter", "13021"), "meter.inverter.table": "Input", "meter.inverter.type": "i16" },
      ...{ ...byRegister("battery.charge", "13022"), "charge.inverter.table": "Input", "charge.inverter.scale": "0,1" },
      phase: "Alle drie",
    });
    await owner.checkLayout();
    await owner.save();
    await owner.next();
    await showsHighest(owner, await planFollows(owner, ["warmtepomp", "auto", "dak", "batterij"], dutchDynamic, 9));
    await owner.next();
    await owner.finish();

    const { grid, agents } = (await owner.api("setup")).config;
    assert.deepEqual([grid.limit_w, grid.phase_limit_a], [17_250, 25]);
    assert.deepEqual(agents.warmtepomp.switch, { via: "home-assistant", entity: "switch.sg_ready_1", invert: true });
    assert.deepEqual(agents.auto.departures, [{ days: "daily", at: "07:00", energy_kwh: 15 }]);
    await allOnline(owner);
    const { device } = await owner.api("agents/batterij");
    assert.deepEqual([device.charge_percent, device.power_w], [64, -300]);
    assert.deepEqual([house.calls, calls.filter((call) => call === "SetChargingProfile")], [[], []]);
  });

  it("a house in Norway", async (test) => {
    const { url } = await services(test);
    const house = await homeAssistant(test, TOKEN, {
      "climate.panelovn": { ...ENTITY.climate(19), area: "Soverom" },
      "climate.varmepumpe": { ...ENTITY.climate(21), area: "Stue" },
      "number.ladestrom": { ...ENTITY.current(16), area: "Garasje", device: "charger" },
      "switch.lading": { ...ENTITY.switch("on"), area: "Garasje", device: "charger" },
      "sensor.ladeeffekt": { ...ENTITY.power(0), area: "Garasje", device: "charger" },
    });
    const owner = await Owner.firstRun(test, "nb-NO", "Europe/Oslo");
    await owner.next({ url });
    await owner.next({ supply: "Trefase, 230 V (IT eller TT)", fuse: "63 A" });
    const login = await owner.brokerLogin();
    amsReader(test, login, 3200);
    zigbeeBridge(test, login, { badegulv: ZIGBEE.thermostat(22), bereder: ZIGBEE.plug(), ute: ZIGBEE.thermometer(-4) });
    await owner.open("connection-home-assistant");
    await owner.save({ url: house.address, token: TOKEN });
    await owner.next();
    await owner.next({ meter: "Ams" });
    await owner.fill({
      ...{ tariff: "Norge: spotpris med strømstøtte", zone: "NO1", fee_per_kwh: "0,04" },
      ...{ grid_fee_per_kwh: "0,29", off_peak_grid_fee_per_kwh: "0,17" },
      ...{ tax_per_kwh: "0,0813", support_above_per_kwh: "0,77", url },
      ...Object.fromEntries(["125", "190", "300", "410", "520"].map((price, step) => [`steps.${step}.price`, price])),
    });
    const today = wallClock(Date.now()).date;
    await owner.addRow("reached_w", {
      day: new Date(today).toLocaleDateString("nb", { day: "numeric", month: "short", timeZone: "UTC" }),
      watts: "8,2",
    });
    await owner.checkLayout();
    await owner.next();

    const room = { kind: "Oppvarming av et rom" };
    await owner.setUp("Badegulv", {
      ...room,
      power_w: "800",
      "comfort-from": "21",
      "comfort-to": "24",
      outside: "Ute",
    });
    await owner.setUp("Panelovn (Soverom)", { power_w: "1000" });
    await owner.setUp("Varmepumpe (Stue)", { power_w: "1600", "is-heat-pump": true });
    await owner.setUp("Bereder", { kind: "Varmtvannsbereder", power_w: "2000", litres: "200" });
    await owner.setUp("Ladestrom (Garasje)", {
      name: "Bil",
      phases: "Én fase",
      switch: "Lading (Garasje)",
      power_w: "7,3",
    });
    await owner.next();
    const all = ["badegulv", "panelovn", "varmepumpe", "bereder", "bil"];
    await showsHighest(owner, await planFollows(owner, all, norwegianSpot, 9));
    await owner.next();
    await owner.finish();

    const { grid, agents } = (await owner.api("setup")).config;
    assert.deepEqual([grid.limit_w, grid.peak.reached_w], [25_097, { [today]: 8200 }]);
    const outside = { dialect: "zigbee2mqtt", topic: "zigbee2mqtt/ute", quantity: "outside_temperature" };
    assert.deepEqual(agents.varmepumpe.sensor, [{ via: "home-assistant", entity: "climate.varmepumpe" }, outside]);
    assert.deepEqual(
      all.map((id) => agents[id].fallback),
      ["restore", "restore", "restore", "on", "restore"],
    );
    await allOnline(owner);
    await until("the month's peak", async () => (await owner.api("status")).grid.status.supply.peak?.billed_w > 0);

    const messages = [];
    const phone = await jsonServer(test, (_, body) => (messages.push(body), {}));
    await go(owner.page, "Innstillinger");
    await owner.open("notify");
    await owner.fill({ ntfy: true, url: `http://${phone}/huset` });
    await owner.tap("save");
    await owner.page.getByText(owner.word("saved")).waitFor();
    assert.deepEqual((await owner.api("setup")).config.notify, { ntfy: { url: true }, weekly_summary: true });
    await press(owner.page, /testmelding/);
    await until("the message on the phone", () => messages.some((text) => /test/i.test(text)));
  });
});
