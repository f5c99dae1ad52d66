// The playground's editor.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { ROOT } from "../tools/paths.js";
import { button, editor, formula, onPage, run, settled, showsShape, write } from "./playground_visitor.js";

onPage("Ctrl+Z and the Undo button bring back what an example replaced", async (page) => {
  await write(page, "img[:20] * 2");
  for (const undo of [() => page.keyboard.press("Control+z"), () => button(page, "Undo").click()]) {
    await button(page, "Blur").click();
    assert.match(await formula(page), /9 × 9 box/);
    await undo();
    assert.equal(await formula(page), "img[:20] * 2");
    await showsShape(page, "20 × 451 × 3");
  }
});

onPage("a mistake in line 28 is marked at its place and its number, as text", async (page) => {
  await run(page, `# <img src=x> é\n${"x = 1\n".repeat(26)}img * gain${"\n".repeat(60)}`);
  assert.match(await page.getByRole("alert").textContent(), /unknown name `gain` \(line 28, column 7\)/);
  await button(page, "Go to line 28").click();
  assert.equal(await page.locator("mark").textContent(), "gain");
  assert.equal(await page.locator(".cm-lineNumbers .faulty-line").textContent(), "28");
  assert.equal(await page.locator("main img").count(), 0);
  await page.keyboard.insertText("2 # ");
  await settled(page);
  assert.equal(await page.locator("mark, .faulty-line").count(), 0);
  assert.ok(await page.locator("#fault").isHidden());
  await run(page, "x = 1\nimg +");
  assert.equal(await page.locator(".faulty-end").textContent(), "img +");
});

onPage("names are completed, with their parameters and descriptions", async (page) => {
  await write(page, "bright = 2\n");
  // The list ignores keys for a moment after it opens, so the test clicks.
  const complete = async (start, name) => {
    await page.keyboard.type(start);
    const option = page.getByRole("option", { name }).first();
    while (!(await option.isVisible())) await editor(page).press("Control+Space", { delay: 200 });
    return option;
  };
  const hypot = await complete("hypo", "hypot(x, y, /)");
  await page.getByText("without overflow on the way").waitFor();
  await hypot.click();
  await (await complete("(bri", "bright")).click();
  await (await complete(", deg2r", "deg2rad")).click();
  await page.keyboard.type("(img)) * k\n");
  assert.equal(await formula(page), "bright = 2\nhypot(bright, deg2rad(img)) * k\n");
});

onPage("the list has every function of the manual, and one can be found and inserted", async (page) => {
  await write(page, "img");
  await page.keyboard.press("Control+a");
  await button(page, "Functions").click();
  const search = page.getByRole("searchbox");
  await search.waitFor();
  const rows = readFileSync(join(ROOT, "docs/functions.md"), "utf8").match(/^\| `/gm);
  const derivatives = await page
    .locator("dialog details", { hasText: /^Derivatives/ })
    .locator("b")
    .allTextContents();
  assert.deepEqual(derivatives, ["grad", "value_and_grad", "jvp", "vjp"]);
  assert.equal(await page.locator("dialog li").count(), rows.length + derivatives.length);
  await page.locator("dialog summary", { hasText: "Fourier" }).click();
  assert.ok(await page.getByRole("button", { name: /^fftshift\(/ }).isVisible());
  await search.fill("no such thing");
  assert.equal(await page.locator("#families").textContent(), "No function matches.");
  await search.fill("Cube ROOT");
  assert.deepEqual(await page.locator("dialog li").allTextContents(), ["cbrt(a, /)The cube root."]);
  await page.locator("dialog li button").click();
  assert.equal(await formula(page), "cbrt(img)");
});
