// What the network makes of the visitor's drawing.

import { byId, element } from "../shared/dom.ts";
import { percent } from "../shared/format.ts";

const bars = Array.from({ length: 10 }, (_, digit) => element("meter", { ariaLabel: `The chance of ${digit}` }));

/** There are no chances for an empty pad. */
export function showReading(chances: readonly number[] = []): void {
  bars.forEach((bar, digit) => (bar.value = chances[digit] || 0));
  const best = Math.max(...chances);
  byId("reading").textContent = best > 0 ? `It reads ${chances.indexOf(best)}, and is ${percent(best)} sure.` : "";
}

byId("chances").append(...bars.map((bar, digit) => element("li", {}, String(digit), bar)));
