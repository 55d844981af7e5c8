// The gallery, and the lessons in it.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { describe, it } from "node:test";

import { SCREENS } from "../browser.js";
import { gallery, lesson } from "../command.js";
import { onEveryScreen, visit } from "../harness.js";

const SITE = gallery();

describe("the gallery", () => {
  for (const [screen, { viewport }] of Object.entries(SCREENS)) {
    it(`fits a ${screen}, and links to just the files that it has`, () =>
      visit(screen, "gallery/index.html", async (reader) => {
        const { page } = reader;
        assert.equal(
          await page.evaluate(() => document.documentElement.scrollWidth),
          viewport.width,
        );
        const links = await page.$$eval("a", (all) => all.map((a) => a.getAttribute("href")));
        assert.deepEqual([...links, "index.html"].sort(), readdirSync(SITE.folder).sort());
        await reader.touch("a");
        await page.getByText("Nothing has fired yet").waitFor();
      }));

    it(`has the current node readable at every step of every lesson, on a ${screen}`, async () => {
      for (const name of SITE.pages.filter((page) => !page.startsWith("predict"))) {
        await visit(screen, `gallery/${name}`, async (reader) => {
          await reader.press("Home");
          assert.deepEqual(await reader.obstaclesOnWalk(), [], name);
        });
      }
    });
  }

  it("has a command in the tutorial for each of its lessons", () => {
    const tutorial = readFileSync(new URL("../../../../docs/tutorial.md", import.meta.url), "utf8");
    const listings = readdirSync(SITE.folder).filter((name) => name.endsWith(".txt"));
    assert.ok(listings.length > 10);
    for (const name of listings) {
      const section = tutorial
        .split(/^## /m)
        .find((text) => text.startsWith(`${parseInt(name)}. `));
      assert.match(section ?? "", new RegExp(`^\\$ sluice \\w+ examples/${name}[^]*\\.html`, "m"));
    }
  });
});

describe("the building of a gradient", () => {
  const words = ["draw", lesson("13_building_a_gradient"), "--of=y", "--wrt=x"];
  onEveryScreen("opens each b_switch, and closes it", words, async (reader) => {
    const steps = [await reader.look(), ...(await reader.walk())];
    const told = steps.map(({ sentence }) => sentence).join("\n");
    assert.match(told, /forward counter f_count[^]*b_count[^]*switch map[^]*history[^]*with zeros/);
    assert.ok(steps.every(({ built }, i) => i === 0 || built > steps[i - 1].built));
    assert.equal(steps.at(-1)?.built, await reader.page.locator(".node").count());

    const changes = steps.filter((step, i) => step.switchMap !== (steps[i - 1]?.switchMap ?? ""));
    const [ofP, ofLast] = ["route_p → b_switch · ", "route_last → b_switch_1 · "];
    assert.deepEqual(
      changes.map(({ switchMap, openEdges }) => [switchMap, openEdges]),
      [
        [`${ofP}open`, 1],
        [`${ofP}open | ${ofLast}open`, 2],
        [`${ofP}closed | ${ofLast}open`, 1],
        [`${ofP}closed | ${ofLast}closed with zeros`, 0],
      ],
    );
  });
});
