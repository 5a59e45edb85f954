// An owner with a phone, who starts mahas in an empty folder and from then on has only the page.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { BEHIND_INGRESS, INGRESS_KEY, folder, freePort, mahas, signIn, until, visit } from "../harness.js";
import { closedProxy } from "./network.js";

const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };
const PASSWORD = "three good words";

/** `mahas run` on `file`. Should it try to reach a real service, a proxy stops it and the test fails. */
export async function runOffline(test, file, ready, ...flags) {
  const strays = [];
  const proxy = `http://${await closedProxy(test, strays)}`;
  const env = { HTTPS_PROXY: proxy, https_proxy: proxy, NO_PROXY: "", no_proxy: "" };
  const running = await mahas(["run", "--config", file, ...flags], ready, env);
  test.after(async () => (await running.stop(), assert.deepEqual(strays, [])));
  return running;
}

export class Owner {
  /** Opens the page in the language of `locale`. It must miss no text. */
  static async visit(test, url, locale, timezoneId) {
    const page = await visit(test, url, { ...PHONE, locale, timezoneId });
    const missing = [];
    page.on("console", (line) => line.text().startsWith("the text ") && missing.push(line.text()));
    test.after(() => assert.deepEqual([...new Set(missing)], []));
    const texts = await (await fetch(new URL(`locales/${locale.split("-")[0]}.ftl`, url))).text();
    return Object.assign(new Owner(), { page, texts });
  }

  /** The preset only keeps the daemon on loopback ports and in a folder of its own. */
  static async firstRun(test, locale, timezoneId) {
    const [file, preset] = [join(folder(), "mahas.toml"), join(folder(), "preset.toml")];
    const [web, mqtt] = [await freePort(), await freePort()];
    const listen = (table, port) => `[${table}]\nlisten = "127.0.0.1:${port}"\n`;
    writeFileSync(preset, `[home]\nstate_dir = "state"\n${listen("web", web)}${INGRESS_KEY}\n${listen("mqtt", mqtt)}`);
    const { log } = await runOffline(test, file, / is ready/, "--preset", preset);
    const owner = await Owner.visit(test, `http://127.0.0.1:${web}/`, locale, timezoneId);
    // Behind ingress, Home Assistant has signed the owner in.
    if (!BEHIND_INGRESS)
      await signIn(owner.page, await until("the code", () => log().match(/enter the code (\S+)/)?.[1]));
    return Object.assign(owner, { file });
  }

  /** The text `setup-<id>` in the owner's language. */
  word(id) {
    return this.texts.match(new RegExp(`^setup-${id} = (.*)$`, "m"))[1];
  }

  /** The field whose name ends in `name`, which is the last if there are several. */
  field(name) {
    return this.page.locator(`[name="${name}"], [name$=".${name}"]`).last();
  }

  /** Types, ticks or picks each of `answers`. A pick is by the option's text. */
  async fill(answers) {
    for (const [name, answer] of Object.entries(answers)) {
      const field = this.field(name);
      const [tag, isFolded] = await field.evaluate((one) => [one.tagName, one.closest("details")?.open === false]);
      if (isFolded) await this.page.getByText(this.word("more"), { exact: true }).click();
      if (typeof answer === "boolean") await field.setChecked(answer);
      else if (tag === "SELECT") await field.selectOption({ label: answer });
      else await field.fill(answer);
    }
  }

  /** Adds a row to a list of rows, and fills it in. */
  async addRow(list, answers) {
    const rows = this.field(list).getByRole("group");
    const before = await rows.count();
    await this.tap("add-row", this.field(list));
    await rows.nth(before).waitFor();
    await this.fill(answers);
  }

  /** The button or link with the text `setup-<id>`. */
  control(id, within = this.page) {
    const name = this.word(id);
    return within.getByRole("button", { name, exact: true }).or(within.getByRole("link", { name, exact: true }));
  }

  tap(id, within) {
    return this.control(id, within).click();
  }

  /** Follows the link that begins with the text `setup-<id>`. */
  open(id) {
    return this.page.locator(".ways a", { has: this.page.getByText(this.word(id), { exact: true }) }).click();
  }

  entry(name) {
    return this.page.getByRole("listitem", { name, exact: true });
  }

  /** Taps a button, and waits until the page has moved on. A fault that it shows in place of that fails the test. */
  async leaveBy(id) {
    const from = this.page.url();
    await this.tap(id);
    await until(`the page after ${from}`, async () => {
      assert.deepEqual(await this.page.locator("form .problem").allTextContents(), [], from);
      return this.page.url() !== from;
    });
  }

  async next(answers = {}) {
    await this.fill(answers);
    await this.leaveBy("next");
  }

  async save(answers = {}) {
    await this.fill(answers);
    await this.leaveBy("save");
  }

  /** Makes an appliance of a device that was found. */
  async setUp(device, answers) {
    await this.tap("use", this.entry(device).first());
    await this.save(answers);
  }

  /** What the page says to type into a device. */
  async toType(entry) {
    const codes = this.entry(entry).locator("code");
    await codes.first().waitFor();
    return codes.allTextContents();
  }

  /** Makes a login for devices on MQTT, and gives it. */
  async brokerLogin() {
    await this.open("connection-mqtt");
    const proposed = await this.field("listen").inputValue();
    assert.match(proposed, /^0\.0\.0\.0:/, "real plugs are not on loopback");
    await this.save({ listen: proposed.replace("0.0.0.0", "127.0.0.1") });
    const [host, port, username, password] = await this.toType("MQTT: devices");
    assert.equal(host, "127.0.0.1");
    return { port, username, password };
  }

  /** Ends the guide as it proposes, and gives the file that it has written. */
  async finish() {
    if (!BEHIND_INGRESS) await this.fill({ password: PASSWORD, "password-again": PASSWORD });
    await this.leaveBy("finish");
    await this.page.getByRole("navigation").waitFor();
    return readFileSync(this.file, "utf8");
  }

  /** What the daemon gives the page. */
  api(path) {
    return this.page.evaluate(async (path) => (await fetch(`api/${path}`)).json(), path);
  }

  /** What is shown fits the phone's width, and passes the checks for accessibility. */
  async checkLayout() {
    assert.ok((await this.page.evaluate(() => document.documentElement.scrollWidth)) <= PHONE.viewport.width);
    await this.page.evaluate(axe.source);
    const options = { runOnly: ["wcag2a", "wcag2aa"], resultTypes: ["violations"], preload: false };
    const { violations } = await this.page.evaluate((options) => window.axe.run(options), options);
    assert.deepEqual(
      violations.map(({ help, nodes }) => `${help}: ${nodes[0].html}`),
      [],
    );
  }
}
