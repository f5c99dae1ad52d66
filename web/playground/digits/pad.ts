// The pad on which the visitor draws a digit.

import { byId } from "../shared/dom.ts";

type Point = readonly [x: number, y: number];
type Context = CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D;

/** The digits of the data were scaled to fill a square of 32, whose ink was then counted in blocks of 4 × 4. */
const [SIDE, BLOCK] = [32, 4];
/** The width of their pen, and about the most that they spread sideways. */
const [PEN, MOST_WIDTH] = [5.5, 22];

export class Pad {
  readonly #canvas = byId<HTMLCanvasElement>("pad");
  #strokes: Point[][] = [];

  constructor(onChange: () => void) {
    const canvas = this.#canvas;
    const extend = ({ offsetX, offsetY }: PointerEvent): void => {
      const scale = canvas.width / canvas.clientWidth;
      this.#strokes.at(-1)?.push([offsetX * scale, offsetY * scale]);
      this.#paint();
    };
    canvas.onpointerdown = (event) => {
      if (event.button !== 0 || !event.isPrimary) return;
      canvas.setPointerCapture(event.pointerId);
      this.#strokes.push([]);
      extend(event);
    };
    canvas.onpointermove = (event) => canvas.hasPointerCapture(event.pointerId) && extend(event);
    canvas.onlostpointercapture = onChange;
    byId("clear").onclick = () => {
      this.#strokes = [];
      this.#paint();
      onChange();
    };
  }

  /** The drawing in the form of the data, unless the pad is empty. */
  get pixels(): number[] | undefined {
    if (this.#strokes.length === 0) return undefined;
    const context = new OffscreenCanvas(SIDE, SIDE).getContext("2d", { willReadFrequently: true })!;
    trace(context, fitted(this.#strokes), PEN);
    const { data } = context.getImageData(0, 0, SIDE, SIDE);
    const blocks = SIDE / BLOCK;
    const pixels = new Array<number>(blocks ** 2).fill(0);
    for (let at = 0; at < SIDE ** 2; at++) {
      const [row, column] = [Math.floor(at / SIDE / BLOCK), Math.floor((at % SIDE) / BLOCK)];
      pixels[row * blocks + column]! += data[4 * at + 3]! / 255 / BLOCK ** 2;
    }
    return pixels;
  }

  #paint(): void {
    const context = this.#canvas.getContext("2d")!;
    context.reset();
    trace(context, this.#strokes, this.#canvas.width / 16);
  }
}

/** Centres the strokes in the square, and scales them to its height. */
function fitted(strokes: Point[][]): Point[][] {
  const extent = (axis: 0 | 1): [middle: number, size: number] => {
    const places = strokes.flat().map((point) => point[axis]);
    const [low, high] = [Math.min(...places), Math.max(...places)];
    return [(low + high) / 2, Math.max(high - low, 1)];
  };
  const [[middleX, width], [middleY, height]] = [extent(0), extent(1)];
  const scaleY = (SIDE - PEN) / height;
  const scaleX = Math.min(scaleY, (MOST_WIDTH - PEN) / width);
  const fit = ([x, y]: Point): Point => [SIDE / 2 + (x - middleX) * scaleX, SIDE / 2 + (y - middleY) * scaleY];
  return strokes.map((stroke) => stroke.map(fit));
}

function trace(context: Context, strokes: Point[][], lineWidth: number): void {
  Object.assign(context, { lineWidth, lineCap: "round", lineJoin: "round" });
  for (const stroke of strokes) {
    context.moveTo(...stroke[0]!);
    for (const point of stroke) context.lineTo(...point);
  }
  context.stroke();
}
