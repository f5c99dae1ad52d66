// A blank page with the package, in either browser.

import { launch, serve } from "./browser.js";
import { openFirefox } from "./firefox.js";
import { WEB } from "./paths.js";

/**
 * `evaluate` takes one expression at a time, whose value must survive JSON.
 * @typedef {{ evaluate: (expression: string) => Promise<unknown>, close: () => Promise<void> }} Session
 */

/** @type {(options: { webgpu: boolean }) => Promise<Session>} */
async function openChromium(options) {
  const browser = await launch(options);
  const server = await serve(WEB);
  const close = () => browser.close().then(server.close);
  try {
    const page = await browser.newPage();
    await page.goto(`${server.url}tools/blank.html`);
    return { evaluate: (expression) => page.evaluate(expression), close };
  } catch (error) {
    await close();
    throw error;
  }
}

export const BROWSERS = new Map([
  ["chromium", openChromium],
  ["firefox", openFirefox],
]);
