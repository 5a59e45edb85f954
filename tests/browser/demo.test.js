// The demo, as a visitor meets it.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import axe from "axe-core";
import { freePort, go, mahas, press, region, until, visit } from "./harness.js";

const VIEWS = {
  Now: ".token",
  Plan: "canvas",
  Savings: "tfoot",
  Orders: "form",
  Negotiations: ".diagram",
  History: "td",
  Controls: ".panel",
};

const ports = ["--mqtt-port", await freePort(), "--web-port", await freePort()];
const [url] = (await mahas(["demo", ...ports], /http:\/\/\S+\/(?=\s)/)).match;

test("the page at the printed address is full and moving, and its buttons work", async (t) => {
  const page = await visit(t, url);
  await region(page, "Agents").getByRole("listitem").nth(9).waitFor();
  const time = () => page.getByRole("banner").locator("time").textContent();
  const first = await time();
  await until("the clock to move", async () => (await time()) !== first);

  const unmanaged = page.locator('.gauge [title^="Everything else"]');
  await until("the kettle", async () => {
    // It boils in seconds, which a busy machine can miss.
    await press(page, "Switch on the kettle");
    return /: [2-9]\.\d kW/.test(await unmanaged.getAttribute("title"));
  });
  await press(page, "Unplug a heater");
  await page.getByRole("alert").getByText("Living").first().waitFor();
});

test("an order is bid for, carried out and completed", async (t) => {
  const page = await visit(t, url);
  await press(page, "Plug in the car");
  await go(page, "Orders");
  await page.getByLabel("Service").selectOption("car");
  await page.getByLabel("When").selectOption("soon");
  await page.getByLabel("Energy in kWh").fill("0.1");
  await press(page, "Place order");
  const [, number] = (await page.getByText(/Order \d+ is placed/).textContent()).split(" ");
  const order = region(page, "Completed").getByRole("listitem", { name: `Order ${number}`, exact: true });
  await order.getByText("done", { exact: true }).waitFor();
  await order.getByText(/Car bid .* and won/).waitFor();

  await go(page, "Negotiations");
  await page.getByRole("button", { name: "Order", exact: true }).click();
  await press(page, `bids on order ${number} `);
  await page.getByText(`wins order ${number}`).waitFor();
});

test("the history can be read by keyboard and exported", async (t) => {
  const page = await visit(t, `${url}#history`);
  await page.getByLabel("Each agent's energy").press("ArrowRight");
  await page
    .getByRole("status")
    .getByText(/1 February/)
    .waitFor();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "CSV" }).click(),
  ]);
  assert.match(await readFile(await download.path(), "utf8"), /^\d{4}-\d\d-\d\d,living,\d+\.\d{3},/m);
});

test("the savings show a loss as a loss, and what is not known as unknown", async (t) => {
  const page = await visit(t, `${url}#savings`);
  await region(page, "By agent")
    .getByRole("row", { name: /Living.*±/ })
    .waitFor();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "CSV" }).click(),
  ]);
  assert.match(await readFile(await download.path(), "utf8"), /^2026-02-09,living,\d+\.\d{3},/m);

  await page.route("**/api/savings?*", async (route) => {
    const periods = await (await route.fetch()).json();
    const { house, agents } = periods.at(-1);
    house.saving = { money: -1.5, margin: 0.2, kwh: -2, outside_band_k_h: 3 };
    Object.assign(house, { cost: 7, cost_basis: "estimated" });
    Object.assign(agents.living, { drawn_kwh: 4, estimated: true, cost: null, saving: null });
    await route.fulfill({ json: periods });
  });
  await press(page, "Month");
  await page.getByText("≈ −€1.50 ± €0.20 (it cost more)").waitFor();
  await page.getByText(/3\.0 degree-hours more/).waitFor();
  await page.getByRole("row", { name: "Living ≈ 4.0 kWh – –" }).waitFor();
  await page.getByRole("row", { name: /Whole house.*≈ €7\.00/ }).waitFor();
  await page.getByText("Costs with ≈ rest on estimated prices.").waitFor();
  await press(page, "Earlier");
  await page.getByText("Nothing is recorded for this period.").waitFor();
});

for (const [width, colorScheme] of [
  [360, "dark"],
  [1280, "light"],
]) {
  test(`every view fits ${width} pixels and passes an accessibility audit in the ${colorScheme} theme`, async (t) => {
    const page = await visit(t, url, { viewport: { width, height: 800 }, colorScheme });
    await page.evaluate(axe.source);
    for (const [view, content] of Object.entries(VIEWS)) {
      await go(page, view);
      await page.getByRole("heading", { level: 1, name: view }).waitFor();
      await page.locator(content).first().waitFor();
      assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= width, view);
      const options = { runOnly: ["wcag2a", "wcag2aa"], resultTypes: ["violations"], preload: false };
      const { violations } = await page.evaluate((options) => window.axe.run(options), options);
      assert.deepEqual(
        violations.map(({ help, nodes }) => `${view}: ${help}: ${nodes[0].html}`),
        [],
      );
    }
  });
}
