// The controls of training, which take effect at once.

import { byId } from "../shared/dom.ts";
import { rounded } from "../shared/format.ts";
import type { Settings } from "./trainer.ts";

/** Its value is the rate's logarithm. */
const rate = byId<HTMLInputElement>("rate");
const rateText = (): string => rounded(10 ** rate.valueAsNumber, 1);

export function currentSettings(): Settings {
  return {
    method: byId<HTMLSelectElement>("method").value as Settings["method"],
    learningRate: Number(rateText()),
    batchSize: Number(byId<HTMLSelectElement>("batch").value),
  };
}

function showRate(): void {
  byId("rate-value").textContent = rate.ariaValueText = rateText();
}

rate.oninput = showRate;
showRate();
