// A proxy that behaves like Home Assistant's ingress: a path prefix, its headers, and a panel that frames the page.

import { once } from "node:events";
import { createServer, request } from "node:http";

const PREFIX = "/api/hassio_ingress/tLl9-oken_4";

/**
 * `url` is the page under the prefix, and `panel` frames it. `strays` lists what was asked for outside the prefix.
 * @param {string} target @param {string} [from] The address that the daemon sees.
 */
export async function ingress(target, from = "127.0.0.1") {
  const { hostname, port } = new URL(target);
  const strays = [];
  const server = createServer((asked, reply) => {
    if (asked.url === "/panel") {
      reply.writeHead(200, { "content-type": "text/html" });
      return reply.end(`<link rel="icon" href="data:,"><iframe src="${PREFIX}/" width="1200" height="900"></iframe>`);
    }
    if (!asked.url.startsWith(`${PREFIX}/`)) {
      if (asked.url !== "/favicon.ico") strays.push(asked.url);
      return reply.writeHead(404).end();
    }
    const headers = {
      ...asked.headers,
      "x-ingress-path": PREFIX,
      "x-forwarded-for": "192.0.2.7, 172.30.32.1",
      "x-forwarded-host": asked.headers.host,
      "x-forwarded-proto": "http",
    };
    const path = asked.url.slice(PREFIX.length);
    const passed = request({ hostname, port, localAddress: from, method: asked.method, path, headers, agent: false });
    passed.on("response", (answer) => {
      // Ingress keeps only the media type, without its charset.
      const type = answer.headers["content-type"]?.split(";")[0] ?? "application/octet-stream";
      reply.writeHead(answer.statusCode, { ...answer.headers, "content-type": type });
      answer.on("error", () => reply.end()).pipe(reply);
    });
    passed.on("error", () => (reply.headersSent ? reply : reply.writeHead(502)).end());
    reply.on("close", () => passed.destroy());
    asked.pipe(passed);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  const close = () => server.close().closeAllConnections();
  return { url: `${origin}${PREFIX}/`, panel: `${origin}/panel`, strays, close };
}
