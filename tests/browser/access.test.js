// Signing in, and the page inside Home Assistant.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { daemon, press, signIn, visit } from "./harness.js";
import { ingress } from "./ingress.js";

const HOUSE = "[grid]\nlimit_w = 6000";
const clock = (page) => page.getByRole("banner").locator("time");

test("a session outlasts a restart, and ends with a new password or by signing out", async (t) => {
  const house = await daemon(HOUSE, 'password = "sesame"');
  const page = await visit(t, house.url, { viewport: { width: 390, height: 800 } });
  await signIn(page, "a guess");
  await page.getByRole("alert").getByText("password is wrong").waitFor();
  assert.match(house.log(), /wrong web login from 127.0.0.1/);
  assert.doesNotMatch(house.log(), /a guess|sesame/);
  await signIn(page, "sesame");
  await clock(page).waitFor();
  assert.equal(await page.evaluate("document.cookie"), "");

  await house.stop();
  await page.locator("time.lost").waitFor();
  await house.start();
  await page.locator("time.lost").waitFor({ state: "detached" });
  await clock(page).waitFor();

  writeFileSync(house.file, readFileSync(house.file, "utf8").replace("sesame", "barley"));
  house.reload();
  await page.getByText("Please sign in again").waitFor();
  assert.equal(await page.getByRole("alert").count(), 0);
  await signIn(page, "barley");
  await press(page, "Sign out");
  await page.getByLabel("Password").waitFor();
  await page.reload();
  await page.getByLabel("Password").waitFor();
});

test("through ingress the page works in Home Assistant's frame, and nowhere else", async (t) => {
  const house = await daemon(HOUSE, 'ingress_from = "127.0.0.2"');
  const supervisor = await ingress(house.url, "127.0.0.2");
  t.after(supervisor.close);
  const page = await visit(t, supervisor.panel);
  await clock(page.frameLocator("iframe")).waitFor();
  assert.deepEqual(supervisor.strays, []);
  assert.equal((await fetch(house.url)).status, 403);

  const elsewhere = await page.context().newPage();
  const refusal = elsewhere.waitForEvent("console", (line) => line.text().includes("frame-ancestors"));
  const otherSite = await ingress(house.url);
  t.after(otherSite.close);
  await elsewhere.goto(otherSite.panel);
  await elsewhere.setContent(`<iframe src="${supervisor.url}"></iframe>`);
  await refusal;
});
