// Chooses how an array is shown, and reads only as much of it as that needs.

import type { ElementType, NDArray, Scope } from "gridstride";

import { rounded } from "../shared/format.ts";
import type { Series } from "../shared/plot.ts";
import type { View } from "./protocol.ts";

type AnyArray = NDArray<ElementType>;

const MOST_VIEWS = 6;
const LARGEST_TABLE = 8;
const MOST_SERIES = 4;
const MOST_POINTS = 2048;
const MOST_CHANNELS = 4;
/** Some browsers leave a larger canvas blank. */
const LONGEST_CANVAS = 16_384;
const DIGITS_IN_LISTS = 5;

const isComplex = (x: AnyArray): boolean => x.dtype.startsWith("complex");

export async function viewsOf(scope: Scope, arrays: AnyArray[]): Promise<View[]> {
  const views = await Promise.all(arrays.slice(0, MOST_VIEWS).map((x) => viewOf(scope, x)));
  const more = arrays.length - views.length;
  return more ? [...views, { type: "words", shape: [], text: `And ${more} more` }] : views;
}

async function viewOf(scope: Scope, x: AnyArray): Promise<View> {
  const { shape } = x;
  const [height = 1, width = 1, channels = 1] = shape;
  if (shape.includes(0)) return { type: "words", shape, text: "The array is empty." };
  if (shape.length === 0) return number(x);
  if (shape.length === 2 && Math.max(height, width) <= LARGEST_TABLE) return table(x, width);
  if (shape.length === 1 || (shape.length === 2 && !isComplex(x) && Math.min(height, width) <= MOST_SERIES))
    return plot(scope, x);
  if (shape.length <= 3 && channels <= MOST_CHANNELS && Math.max(height, width) <= LONGEST_CANVAS)
    return picture(scope, x);
  const start = await scope.run<ElementType>(`ravel(x)[:${LARGEST_TABLE}]`, { x });
  const elements = (await spell(start, DIGITS_IN_LISTS)).join(", ");
  return { type: "words", shape, text: `An array of ${shape.join(" × ")} has no picture. It starts with ${elements}.` };
}

async function number(x: AnyArray): Promise<View> {
  const [text = ""] = await spell(x, ["float64", "complex128"].includes(x.dtype) ? 15 : 7);
  return { type: "number", shape: x.shape, text, caption: x.dtype };
}

async function table(x: AnyArray, width: number): Promise<View> {
  return { type: "table", shape: x.shape, rows: inRows(await spell(x, DIGITS_IN_LISTS), width) };
}

async function picture(scope: Scope, x: AnyArray): Promise<View> {
  const { shape } = x;
  if (!isComplex(x)) return { type: "picture", shape, pixels: await x.toImageData() };
  const levels = await scope.run("m = log1p(abs(x)); 255 * m / max(m)", { x });
  return { type: "picture", shape, pixels: await levels.toImageData(), caption: "Complex: the log of the magnitude" };
}

async function plot(scope: Scope, x: AnyArray): Promise<View> {
  const { shape } = x;
  const length = Math.max(...shape);
  const [formula, nameOf] = seriesOf(x);
  const rows = await thin(scope, await scope.run(formula, { x }), length);
  const values = inRows(Array.from<number | bigint, number>(await rows.read(), Number), rows.shape[1] ?? 1);
  const series = values.map((values, index): Series => ({ values, name: nameOf(index) }));
  const caption = length <= LARGEST_TABLE ? `[${(await spell(x, DIGITS_IN_LISTS)).join(", ")}]` : undefined;
  return { type: "plot", shape, series, length, caption };
}

/** A formula that gives a row for each line of a plot, and the names of those. */
function seriesOf(x: AnyArray): [formula: string, nameOf: (index: number) => string | undefined] {
  const [height = 1, width] = x.shape;
  if (isComplex(x)) return ["stack([real(x), imag(x)])", (index) => ["real", "imaginary"][index]];
  if (width === undefined) return ["x[None]", () => undefined];
  return height > width ? ["x.T", (index) => `column ${index}`] : ["x", (index) => `row ${index}`];
}

/** Keeps the least and the greatest of each stretch of long rows, so that no peak is lost. */
async function thin(scope: Scope, rows: NDArray, length: number): Promise<NDArray> {
  if (length <= MOST_POINTS) return rows;
  const stretch = Math.ceil((2 * length) / MOST_POINTS);
  const formula = `whole = pad(astype(rows, float32), [(0, 0), (0, -rows.shape[1] % stretch)], 'edge')
    parts = reshape(whole, (len(rows), -1, stretch))
    reshape(stack([nanmin(parts, 2), nanmax(parts, 2)], 2), (len(rows), -1))`;
  return scope.run(formula, { rows, stretch: BigInt(stretch) });
}

/** Each element as Python writes it. */
async function spell(x: AnyArray, digits: number): Promise<string[]> {
  const values = [...(await x.read())];
  if (x.dtype === "bool") return values.map((value) => (value ? "True" : "False"));
  const texts = values.map((value) =>
    typeof value === "bigint" || Number.isSafeInteger(value)
      ? String(value)
      : rounded(value, digits).replace("Infinity", "inf").toLowerCase(),
  );
  return isComplex(x) ? inRows(texts, 2).map(([re, im]) => `${re}+${im}j`.replace("+-", "-")) : texts;
}

function inRows<T>(items: T[], width: number): T[][] {
  return Array.from({ length: items.length / width }, (_, row) => items.slice(row * width, (row + 1) * width));
}
