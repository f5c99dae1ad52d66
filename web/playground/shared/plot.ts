// A line plot that fills its container. It is cheap to make anew, so a live curve replaces it.

import "./plot.css";

import { element } from "./dom.ts";
import { rounded } from "./format.ts";

export interface Series {
  /** For the legend, which a plot has if any series is named. */
  name?: string;
  /** A few thousand at most. One that is not finite leaves a gap. */
  values: readonly number[];
}

export interface PlotOptions {
  /** What a screen reader says. */
  label: string;
  /** The x of the first and of the last value. The default is their indices. */
  xRange?: Range;
  /** Values that the y axis shows, whatever the series hold. */
  yIncludes?: readonly number[];
}

type Range = readonly [low: number, high: number];

/** The side of the square in which the lines are drawn, before it is stretched. */
const SIDE = 1000;
const MOST_TICKS = 6;
const MOST_DOTS = 32;

export function plot(series: readonly Series[], { label, xRange, yIncludes = [] }: PlotOptions): HTMLElement {
  const length = Math.max(...series.map(({ values }) => values.length));
  const yRange = rangeOf([...yIncludes, ...series.flatMap(({ values }) => values)].filter(Number.isFinite));
  const lines = svg("svg", { viewBox: `0 0 ${SIDE} ${SIDE}`, preserveAspectRatio: "none" });
  for (const { values } of series) lines.append(line(values, length, yRange));
  const across = ticks(xRange ?? [0, length - 1], "left", 1);
  const area = element("div", { className: "plot-area" }, ...ticks(yRange, "bottom"), ...across, lines);
  const names = series.flatMap(({ name }) => (name ? element("li", {}, name) : []));
  const legend = element("ul", { className: "plot-legend", hidden: names.length === 0 }, ...names);
  return element("div", { className: "plot", role: "img", ariaLabel: label }, legend, area);
}

function rangeOf(values: number[]): Range {
  if (values.length === 0) return [0, 1];
  const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  const margin = (high - low || Math.abs(high) || 1) / 20;
  return [low - margin, high + margin];
}

function share(value: number, [low, high]: Range): number {
  return high > low ? (value - low) / (high - low) : 0.5;
}

function line(values: readonly number[], length: number, yRange: Range): SVGElement {
  const points = values.map((value, index) => {
    const [x, y] = [share(index, [0, length - 1]), 1 - share(value, yRange)];
    return Number.isFinite(y) ? `${(x * SIDE).toFixed(1)} ${(y * SIDE).toFixed(1)}` : "";
  });
  // A stroke of no length is a dot, which also shows a point between two gaps.
  const steps = points.map((point, index) => point && (points[index - 1] ? `L${point}` : `M${point}h0`));
  const dots = length > MOST_DOTS ? [] : points.map((point) => point && `M${point}h0`);
  const group = svg("g", {});
  group.append(svg("path", { d: steps.join("") }), svg("path", { d: dots.join(""), class: "plot-dots" }));
  return group;
}

/** Labels at the multiples of 1, 2 or 5 times a power of ten, placed by their distance from one edge. */
function ticks(range: Range, edge: "left" | "bottom", leastStep = Number.MIN_VALUE): HTMLElement[] {
  const [low, high] = range;
  const wanted = Math.max((high - low) / MOST_TICKS, leastStep);
  const power = 10 ** Math.floor(Math.log10(wanted));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= wanted) ?? 10);
  const first = Math.ceil(low / step);
  const values = Array.from({ length: MOST_TICKS + 1 }, (_, index) => (first + index) * step);
  return values
    .filter((value) => value <= high)
    .map((value) => {
      const tick = element("div", { className: `plot-tick from-${edge}` }, element("span", {}, tickText(value)));
      tick.style[edge] = `${100 * share(value, range)}%`;
      return tick;
    });
}

function tickText(value: number): string {
  const plain = rounded(value, 7);
  const scientific = Number(plain).toExponential().replace("+", "");
  return plain.length > 6 && scientific.length < plain.length ? scientific : plain;
}

function svg(tag: string, attributes: Record<string, string>): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}
