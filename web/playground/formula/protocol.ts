// What the page and its worker say to each other.

import type { DeviceInfo, Kernel, Span } from "gridstride";

import type { Series } from "../shared/plot.ts";

/** What the visitor has made. */
export interface Work {
  text: string;
  k: number;
}

export interface Task extends Work {
  wanted: "result" | "kernels";
  /** Absent if it is that of the task before. */
  photo?: ImageBitmap;
}

/** One array, in the form in which it is shown. */
export type View = { shape: readonly number[]; caption?: string } & (
  | { type: "picture"; pixels: ImageData }
  | { type: "plot"; series: Series[]; length: number }
  | { type: "table"; rows: string[][] }
  | { type: "number"; text: string }
  | { type: "words"; text: string }
);

export interface Result {
  /** One for each item of a tuple. */
  views: View[];
  ms: number;
}

export interface Failure {
  message: string;
  span?: Span;
}

/** The worker answers each task once. It may say `broken` at any time, and is of no use after that. */
export type Reply =
  | { type: "opened"; info: DeviceInfo }
  | { type: "result"; result: Result }
  | { type: "kernels"; kernels: Kernel[] }
  | { type: "failure"; failure: Failure }
  | { type: "broken"; message: string };
