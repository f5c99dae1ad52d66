// Holds the trainer, so that the page answers while it works.

import { host } from "../shared/host.ts";
import { fetchDigits } from "./data.ts";
import { Trainer } from "./trainer.ts";

void host(async (device) => {
  const { training, heldOut } = await fetchDigits();
  return new Trainer(device, training, heldOut);
});
