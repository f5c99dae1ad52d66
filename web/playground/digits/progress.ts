// The curves and the figures of a run.

import { byId } from "../shared/dom.ts";
import { percent } from "../shared/format.ts";
import { plot, type Series } from "../shared/plot.ts";
import type { Score } from "./trainer.ts";

export interface Round extends Score {
  /** Since the start of the run. */
  steps: number;
  /** Both are NaN before the first step. */
  trainingLoss: number;
  stepsPerSecond: number;
}

export const STEPS_PER_ROUND = 10;
/** A run starts with room for its curves to grow into. */
const LEAST_POINTS = 41;

export function showProgress(rounds: readonly Round[]): void {
  const last = rounds.at(-1);
  if (!last) return;
  const points = Math.max(rounds.length, LEAST_POINTS);
  const xRange = [0, (points - 1) * STEPS_PER_ROUND] as const;
  const curve = (name: string, valueOf: (round: Round) => number): Series => ({
    name,
    values: Array.from({ length: points }, (_, at) => (rounds[at] ? valueOf(rounds[at]) : NaN)),
  });
  const losses = [curve("training", ({ trainingLoss }) => trainingLoss), curve("held out", ({ loss }) => loss)];
  const accuracies = [curve("held out", ({ accuracy }) => 100 * accuracy)];
  byId("loss-curve").replaceChildren(plot(losses, { label: "The loss by step", xRange, yIncludes: [0] }));
  byId("accuracy-curve").replaceChildren(
    plot(accuracies, { label: "The accuracy by step", xRange, yIncludes: [0, 100] }),
  );
  byId("accuracy").textContent = percent(last.accuracy, 1);
  byId("steps").textContent = String(last.steps);
  byId("speed").textContent = last.steps > 0 ? `${last.stepsPerSecond.toFixed(0)} a second` : "–";
  byId("memory").textContent = `${(last.bytesInUse / 1e3).toFixed(0)} kB`;
}
