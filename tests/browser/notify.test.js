// What the owner does about alarms and messages.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { daemon, press, visit } from "./harness.js";

test("an alarm is quiet once acknowledged, and the test button shows what each server answered", async (t) => {
  const server = createServer((request, reply) => reply.writeHead(request.url === "/hook" ? 200 : 403).end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const at = `http://127.0.0.1:${server.address().port}`;
  const house = await daemon(`[grid]\nlimit_w = 6000\n[notify]\nwebhook.url = "${at}/hook"\nntfy.url = "${at}/topic"`);
  await house.retain("mahas/agent/pump/status", { alarms: [{ name: "leak", text: "it leaks" }] });
  const page = await visit(t, `${house.url}#settings/notify`, { viewport: { width: 390, height: 800 } });

  const alarm = page.getByRole("alert").getByRole("listitem").filter({ hasText: "It leaks" });
  await alarm.getByRole("button").click();
  await alarm.waitFor({ state: "detached" });
  assert.match(await page.locator(".banner.known").textContent(), /It leaks/);

  await press(page, "Send a test message");
  await page.getByText("Webhook: accepted by the server.").waitFor();
  await page.getByText("ntfy: not delivered (HTTP 403 Forbidden).").waitFor();
});
