// The page in other languages than English.

import assert from "node:assert/strict";
import { test } from "node:test";
import { daemon, visit } from "./harness.js";

const house = await daemon(`
  [grid]
  limit_w = 6000
  [tariff]
  source = "schedule"
  per_kwh = 0.312
  [agents.living]
  kind = "room"
  power_w = 1500
  comfort = [18, 20, 22, 24]
  switch = { dialect = "generic", topic = "living/relay", command_topic = "living/command" }
  sensor = { dialect = "generic", topic = "living/temperature", unit = "C" }
`);

test("reasons and prices follow the browser's language, until another is chosen", async (t) => {
  const page = await visit(t, house.url, { locale: "de-AT" });
  const shown = (text) => page.getByText(text).first().waitFor();
  await shown(/\d\sW von 6000\sW sind frei/);
  await shown(/£\s?0,312|0,312\s£/);
  assert.equal(await page.locator("html").getAttribute("lang"), "de");

  await page.getByRole("combobox", { name: "Sprache" }).selectOption("nb");
  await shown(/\d\sW av 6000\sW er ledig/);
  await page.reload();
  await shown("språkmodell");
});

test("an outside agent's words stay English where its phrase is of no use", async (t) => {
  const phrases = { "Out for delivery": { id: "Courier-Out" }, "No van": { id: "Reason-SetToHold" } };
  await house.retain("mahas/agent/courier/status", { action: "No van", reason: "Out for delivery", phrases });
  const page = await visit(t, house.url, { locale: "fr-FR" });
  await page.getByText("Out for delivery").first().waitFor();
});
