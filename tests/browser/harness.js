// The real daemon, real MQTT clients and Chromium, all on loopback.

import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import mqtt from "mqtt";
import { chromium } from "playwright-core";
import { ingress } from "./ingress.js";

/** Long enough for a loaded machine. */
const PATIENCE_MS = 60_000;
/** Set MAHAS_INGRESS to visit every page through a proxy that behaves like Home Assistant's ingress. */
export const BEHIND_INGRESS = Boolean(process.env.MAHAS_INGRESS);
/** What `[web]` then needs. */
export const INGRESS_KEY = BEHIND_INGRESS ? 'ingress_from = "127.0.0.1"' : "";

const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium || command -v chromium-browser");
const browser = await chromium.launch({ executablePath: String(executablePath).trim() });
const cleanups = [() => browser.close()];
after(async () => {
  for (const cleanup of cleanups.reverse()) await cleanup();
});

export async function until(what, holds) {
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await sleep(50)) {
    const found = await holds();
    if (found) return found;
  }
  assert.fail(`gave up waiting for ${what}`);
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** An empty one, which is removed after the tests. */
export function folder() {
  const path = mkdtempSync(join(tmpdir(), "mahas-"));
  cleanups.push(() => rmSync(path, { recursive: true }));
  return path;
}

/** Starts `mahas`, and waits until it has printed something that matches `ready`. */
export async function mahas(args, ready, env = {}) {
  const child = spawn(process.env.MAHAS_BIN ?? "target/debug/mahas", args, {
    stdio: ["ignore", "pipe", "pipe"],
    env: { ...process.env, ...env },
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  const ended = once(child, "exit");
  const stop = () => (child.kill(), ended);
  cleanups.push(stop);
  const match = await until(ready, () => (assert.equal(child.exitCode, null, output), output.match(ready)));
  return { match, stop, log: () => output, reload: () => child.kill("SIGHUP") };
}

/** `mahas run` with `tables` added to its configuration, and a client of its broker. */
export async function daemon(tables, web = INGRESS_KEY, flags = []) {
  const [file, webPort, mqttPort] = [join(folder(), "home.toml"), await freePort(), await freePort()];
  writeFileSync(
    file,
    `[home]\ntimezone = "Asia/Kathmandu"\ncurrency = "GBP"\nstate_dir = "state"
    [web]\nlisten = "127.0.0.1:${webPort}"\n${web}\n[mqtt]\nlisten = "127.0.0.1:${mqttPort}"\n${tables}`,
  );
  let running;
  const start = async () => (running = await mahas(["run", "--config", file, ...flags], / is ready/));
  await start();
  const client = await mqtt.connectAsync(`mqtt://127.0.0.1:${mqttPort}`, { reconnectPeriod: 200 });
  // Refused connections are expected while the daemon is down.
  client.on("error", () => {});
  cleanups.push(() => client.endAsync(true));
  const retain = (topic, payload) =>
    client.publishAsync(topic, typeof payload === "string" ? payload : JSON.stringify(payload), { retain: true });
  const [stop, log, reload] = [() => running.stop(), () => running.log(), () => running.reload()];
  return { url: `http://127.0.0.1:${webPort}/`, file, client, retain, start, stop, log, reload };
}

/** A page for one test, in another time zone than the home's. It must raise no error and stay on its own server. */
export async function visit(test, url, options = {}) {
  const proxy = BEHIND_INGRESS && new URL(url).pathname === "/" ? await ingress(url) : null;
  if (proxy) url = proxy.url + new URL(url).search + new URL(url).hash;
  const context = await browser.newContext({
    viewport: { width: 1280, height: 1000 },
    timezoneId: "America/Denver",
    reducedMotion: "reduce",
    ...options,
  });
  const page = await context.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => (faults.push(`a dialog: ${dialog.message()}`), dialog.dismiss()));
  page.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => new URL(request.url()).host === new URL(url).host || faults.push(request.url()));
  test.after(async () => {
    await context.close();
    proxy?.close();
    assert.deepEqual([...faults, ...(proxy?.strays ?? [])], []);
  });
  await page.goto(url);
  return page;
}

export async function signIn(page, password) {
  await page.locator('.sign-in [name="password"]').fill(password);
  await page.locator(".sign-in button.primary").click();
}

export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const press = (scope, name) => scope.getByRole("button", { name }).first().click();
export async function go(page, view) {
  const navigation = page.getByRole("navigation");
  await navigation.waitFor();
  const link = navigation.getByRole("link", { name: view });
  if (!(await link.isVisible())) await navigation.getByRole("button").click();
  await link.click();
}
export const api = async (url, path) => (await fetch(`${url}api/${path}`)).json();
