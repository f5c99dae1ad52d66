// Some of the held-out digits, with the network's guesses.

import { byId, element } from "../shared/dom.ts";
import type { Digit } from "./data.ts";

const SHOWN = 48;

let tiles: { digit: Digit; caption: HTMLElement }[] = [];

export function showDigits(digits: readonly Digit[]): void {
  tiles = sample(digits).map((digit) => ({ digit, caption: element("span", {}) }));
  byId("gallery").replaceChildren(...tiles.map(({ digit, caption }) => element("li", {}, picture(digit), caption)));
}

export function showGuesses(guesses: readonly number[]): void {
  const shown = sample(guesses);
  tiles.forEach(({ digit: { label }, caption }, at) => {
    const isWrong = shown[at] !== label;
    caption.classList.toggle("wrong", isWrong);
    caption.replaceChildren(element("b", {}, String(shown[at])), isWrong ? `≠${label}` : "");
  });
}

/** Evenly spaced, since the first digits alone are easier than the rest. */
function sample<T>(all: readonly T[]): T[] {
  return Array.from({ length: SHOWN }, (_, at) => all[Math.floor((at * all.length) / SHOWN)]!);
}

function picture({ pixels, label }: Digit): HTMLElement {
  const canvas = element("canvas", { className: "ink", width: 8, height: 8, role: "img", ariaLabel: `A ${label}` });
  const rgba = Uint8ClampedArray.from(pixels.flatMap((ink) => [0, 0, 0, 255 * ink]));
  canvas.getContext("2d")?.putImageData(new ImageData(rgba, 8), 0, 0);
  return canvas;
}
