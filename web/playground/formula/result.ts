// Shows a formula's result, and saves it if it is a picture.

import { byId, element } from "../shared/dom.ts";
import { duration } from "../shared/format.ts";
import { plot } from "../shared/plot.ts";
import type { Result, View } from "./protocol.ts";

/** Below this many pixels on each side, they are enlarged as squares. */
const SMALL_PICTURE = 100;
/** They are used again, since a camera would otherwise make dozens in a second. */
const canvases: HTMLCanvasElement[] = [];

export function showResult({ views, ms }: Result): void {
  const figures = views.map((view, index) =>
    element("figure", {}, render(view, index), view.caption ? element("figcaption", {}, view.caption) : ""),
  );
  byId("result").replaceChildren(...figures);
  byId("time").textContent = duration(ms);
  byId("shape").textContent = views.length === 1 ? views[0]?.shape.join(" × ") || "one number" : "a tuple";
  const [save, picture] = [byId<HTMLButtonElement>("save"), byId("result").querySelector("canvas")];
  save.disabled = !picture;
  save.onclick = () => picture?.toBlob(download);
  document.body.classList.remove("stale");
}

/** The last result stays, dimmed, so that the page does not flash while a formula is half typed. */
export function showNoResult(): void {
  for (const id of ["time", "launches", "shape"]) byId(id).textContent = "–";
  document.body.classList.add("stale");
}

function render(view: View, index: number): HTMLElement {
  switch (view.type) {
    case "picture":
      return paint((canvases[index] ??= element("canvas", { role: "img", ariaLabel: "The picture" })), view.pixels);
    case "plot":
      return plot(view.series, { label: `A plot of ${view.length} values`, xRange: [0, view.length - 1] });
    case "table": {
      const rows = view.rows.map((row) => element("tr", {}, ...row.map((text) => element("td", {}, text))));
      return element("table", {}, ...rows);
    }
    case "number":
      return element("output", {}, view.text);
    case "words":
      return element("p", {}, view.text);
  }
}

function paint(canvas: HTMLCanvasElement, pixels: ImageData): HTMLCanvasElement {
  const { width, height } = pixels;
  Object.assign(canvas, { width, height }).getContext("2d")?.putImageData(pixels, 0, 0);
  canvas.classList.toggle("small", Math.max(width, height) < SMALL_PICTURE);
  return canvas;
}

function download(png: Blob | null): void {
  if (!png) return;
  const href = URL.createObjectURL(png);
  element("a", { href, download: "gridstride.png" }).click();
  // Safari reads the blob only after it has asked the visitor.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
