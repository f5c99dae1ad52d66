// How the playground keeps, shares and saves a visitor's work.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { deflateSync } from "node:zlib";

import { PNG } from "pngjs";

import { button, formula, onPage, picture, run, settled, showsShape, slider, write } from "./playground_visitor.js";

const MINE = ["img[:30] * k # mine", "0.25"];

const fragment = (work) => `#formula=${deflateSync(JSON.stringify(work)).toString("base64url")}`;
const work = async (page) => [await formula(page), await slider(page).inputValue()];

async function make(page, [text, k]) {
  await write(page, text);
  await slider(page).fill(k);
}

/** Loads the page anew, which a change of the fragment alone would not. */
async function arrive(page, fragment = "") {
  const home = page.url().split("#")[0];
  await page.goto("about:blank");
  await page.goto(home + fragment);
  await settled(page);
}

onPage("the formula and the slider return after a reload", async (page) => {
  await make(page, MINE);
  await page.reload();
  await showsShape(page, "30 × 451 × 3");
  assert.deepEqual(await work(page), MINE);
  await page.evaluate(() => Object.keys(localStorage).forEach((key) => localStorage.setItem(key, "{")));
  await page.reload();
  await showsShape(page, "298 × 449 × 3");
});

onPage("a link shares the formula and the slider, and its text stays text", async (page) => {
  const shared = ["# <img src=x onerror=alert(1)> é 🐈\nimg[:40] + '<img src=x>'", "0.83"];
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await make(page, shared);
  await button(page, "Copy a link").click();
  await page.getByText("Copied.").waitFor();
  const link = await page.evaluate(() => navigator.clipboard.readText());
  await page.evaluate(() => localStorage.clear());
  await arrive(page, new URL(link).hash);
  await page.getByRole("alert").waitFor();
  assert.deepEqual(await work(page), shared);
  assert.equal(await page.locator("img[src=x]").count(), 0);
  await write(page, "img[:50]");
  await page.waitForURL(({ hash }) => !hash);
  await page.reload();
  await showsShape(page, "50 × 451 × 3");
});

onPage("a button saves the picture", async (page) => {
  await run(page, "img[:20, :30] * k");
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Save the picture").click()]);
  assert.equal(download.suggestedFilename(), "gridstride.png");
  const saved = PNG.sync.read(readFileSync(await download.path()));
  assert.deepEqual([saved.width, saved.height], [30, 20]);
  assert.deepEqual(saved.data, (await picture(page)).data);
});

onPage("the visitor's own work outlasts links, edits of them and reloads", async (page) => {
  await make(page, MINE);
  const [first, second] = [11, 12].map((height) => fragment({ text: `img[:${height}]`, k: 1 }));
  await arrive(page, first);
  await showsShape(page, "11 × 451 × 3");
  await button(page, "Back to mine").click();
  assert.deepEqual(await work(page), MINE);

  await arrive(page, first);
  await showsShape(page, "11 × 451 × 3");
  await write(page, "img[:13]");
  await page.evaluate((hash) => (location.hash = hash), second);
  await showsShape(page, "12 × 451 × 3");
  await write(page, "img[:14]");
  await arrive(page);
  assert.equal(await formula(page), "img[:14]");
  await button(page, "Discard").click();
  await button(page, "Back to mine").click();
  assert.deepEqual(await work(page), MINE);
  assert.equal(await button(page, "Back to mine").count(), 0);
});

onPage("a damaged or oversized link gets a message, and loses nothing", async (page) => {
  await make(page, MINE);
  const good = fragment({ text: "img[::-1] * k + 1", k: 0.5 });
  const links = [
    [good.slice(0, -3), "damaged"],
    [`${good.slice(0, 20)}${good[20] === "A" ? "B" : "A"}${good.slice(21)}`, "damaged"],
    ["#formula=%%<b>", "damaged"],
    [fragment({ text: ["img"], k: 0.5 }), "damaged"],
    [fragment({ text: "img", k: 7 }), "damaged"],
    [`#formula=${"A".repeat(1_000_000)}`, "too long"],
    [fragment({ text: " ".repeat(10_000_000), k: 0.5 }), "too long"],
  ];
  for (const [link, fault] of links) {
    await page.evaluate((hash) => void (location.hash = hash), link);
    await page
      .locator(".notice", { hasText: `The link is ${fault}` })
      .getByRole("button")
      .click();
    assert.deepEqual(await work(page), MINE);
  }
  await arrive(page, links[0][0]);
  await page.getByText("The link is damaged").waitFor();
  assert.deepEqual(await work(page), MINE);

  await write(page, `img #${"x".repeat(100_000)}`);
  await button(page, "Copy a link").click();
  await page.getByText("too long for a link").waitFor();
});

onPage("a browser that stores nothing says so, and still draws", async (page) => {
  await page.evaluate(() => {
    Storage.prototype.setItem = () => {
      throw new DOMException("full", "QuotaExceededError");
    };
  });
  await write(page, "img[:30]");
  await showsShape(page, "30 × 451 × 3");
  assert.ok(await page.getByText("does not keep your formula").isVisible());
});
