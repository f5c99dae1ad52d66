// The handwritten digits.

import address from "../../../examples/data/digits.csv?url";

export interface Digit {
  /** 8 rows of 8, from 0 for paper to 1 for ink. */
  pixels: number[];
  label: number;
}

const TRAINING_COUNT = 1500;
const FULL_INK = 16;

export async function fetchDigits(): Promise<{ training: Digit[]; heldOut: Digit[] }> {
  const response = await fetch(address);
  if (!response.ok) throw new Error(`the digits did not load: the server gave the status ${response.status}`);
  const [, ...rows] = (await response.text()).trim().split("\n");
  const digits = rows.map((row): Digit => {
    const cells = row.split(",").map(Number);
    return { pixels: cells.slice(0, -1).map((ink) => ink / FULL_INK), label: cells.at(-1)! };
  });
  return { training: digits.slice(0, TRAINING_COUNT), heldOut: digits.slice(TRAINING_COUNT) };
}
