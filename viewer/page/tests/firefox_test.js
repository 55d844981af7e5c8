// Usage: node firefox_test.js SLUICE
//
// Steps through every lesson in headless Firefox. It needs no driver: a page served on loopback opens
// each lesson in a frame, walks through it, and posts what it saw. Without Firefox, the exit status
// is 77, which CTest takes as a skip.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { it } from "node:test";

import { findProgram } from "./browser.js";
import { FOLDER, gallery } from "./command.js";
import * as sight from "./sight.js";

/** @typedef {{name: string, position: string, sentences: string[], faults: string[]}} Report */

const FIREFOX = findProgram("firefox-esr", "firefox");
if (!FIREFOX) {
  console.log("Firefox is not on PATH: apt-get install firefox-esr");
  process.exit(77);
}
const SITE = gallery();

/** Runs in a lesson's frame, before and after the lesson's own script. */
const PROBE = `<script>
  const faults = [];
  addEventListener("error", ({ message }) => faults.push(message));
  addEventListener("load", () => {
    ${Object.values(sight).join("\n")}
    for (const key of ["Home", ...(location.pathname.includes("predict") ? ["p"] : [])]) {
      document.dispatchEvent(new KeyboardEvent("keydown", { key }));
    }
    const sentences = walk(() => {
      faults.push(...findObstacles("#stage .current"), ...findClashes());
      return textOf("#sentence");
    });
    const name = location.pathname.slice(1);
    parent.postMessage({ name, position: textOf("#position"), sentences, faults }, "*");
  });
</script>`;

const CONDUCTOR = `<!doctype html><iframe width="1024" height="768"></iframe><script type="module">
  const reports = [];
  for (const name of ${JSON.stringify(SITE.pages)}) {
    document.querySelector("iframe").src = name;
    reports.push((await new Promise((resolve) => (onmessage = resolve))).data);
  }
  await fetch("/", { method: "POST", body: JSON.stringify(reports) });
</script>`;

/** Serves the lessons, and sends "reports" when those are posted. */
function serve() {
  const server = createServer(async ({ url = "" }, response) => {
    const name = url.slice(1);
    response.setHeader("Content-Type", "text/html; charset=utf-8");
    if (SITE.pages.includes(name)) {
      response.end(
        readFileSync(join(SITE.folder, name), "utf8").replace("<body>", () => `<body>${PROBE}`),
      );
    } else if (url === "/" && response.req.method === "POST") {
      server.emit("reports", JSON.parse(await text(response.req)));
      response.end();
    } else {
      response.writeHead(url === "/" ? 200 : 404).end(url === "/" ? CONDUCTOR : "");
    }
  });
  return server.listen(0, "127.0.0.1");
}

/**
 * A profile whose proxy is the test's own server, so that Firefox reaches nothing else.
 * @param {number} port
 */
function newProfile(port) {
  const settings = {
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.http_port": port,
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.ssl_port": port,
    "network.proxy.failover_direct": false,
    "network.proxy.allow_bypass": false,
    "network.dns.disablePrefetch": true,
    "network.captive-portal-service.enabled": false,
    "network.connectivity-service.enabled": false,
    "datareporting.policy.dataSubmissionEnabled": false,
    "ui.prefersReducedMotion": 1,
  };
  const profile = join(FOLDER, "profile");
  mkdirSync(profile);
  const lines = Object.entries(settings).map(
    ([key, value]) => `user_pref("${key}", ${JSON.stringify(value)});`,
  );
  writeFileSync(join(profile, "user.js"), lines.join("\n"));
  return profile;
}

it("loads every lesson, and steps to its end", async () => {
  const server = serve();
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const profile = newProfile(port);
  const words = ["--headless", "--no-remote", "--profile", profile, `http://127.0.0.1:${port}/`];
  const firefox = spawn(FIREFOX, words, {
    stdio: "ignore",
    env: { ...process.env, HOME: profile },
  });
  const exited = once(firefox, "exit");
  try {
    const posted = await once(server, "reports", { signal: AbortSignal.timeout(300_000) });
    const reports = /** @type {Report[]} */ (posted[0]);
    assert.deepEqual(
      reports.map(({ name }) => name),
      SITE.pages,
    );
    for (const { name, position, sentences, faults } of reports) {
      assert.deepEqual(faults, [], name);
      assert.equal(position, `${sentences.length} / ${sentences.length}`, name);
      assert.ok(sentences.length > 2 && sentences.every(Boolean), name);
    }
    const loop = reports.find(({ name }) => name === "loop.html");
    assert.ok(loop?.sentences.includes("power takes 125 out of frame grow."));
  } finally {
    firefox.kill();
    await exited;
    server.closeAllConnections();
    server.close();
  }
});
