import type { Remote } from "comlink";

import { Connection } from "../shared/connection.ts";
import { byId, say } from "../shared/dom.ts";
import { dismiss, notify } from "../shared/notices.ts";
import { showDigits, showGuesses } from "./gallery.ts";
import { Pad } from "./pad.ts";
import { type Round, showProgress, STEPS_PER_ROUND } from "./progress.ts";
import { showReading } from "./reading.ts";
import { currentSettings } from "./settings.ts";
import type { Score, Trainer } from "./trainer.ts";

type State = "waiting" | "ready" | "training" | "ended";
type Task = (trainer: Remote<Trainer>) => Promise<void>;

const MOST_STEPS = 2000;

const [toggle, reset] = [byId<HTMLButtonElement>("toggle"), byId<HTMLButtonElement>("reset")];
const pad = new Pad(() => perform(readPad));
let connection: Connection<Trainer>;
/** The end of the last task. Each waits for the one before, so that a reset never meets a round. */
let queue: Promise<void>;
let state: State;
let rounds: Round[] = [];

function enter(next: State, remark = ""): void {
  state = next;
  toggle.textContent = state === "training" ? "Stop" : "Start";
  toggle.disabled = state === "waiting" || state === "ended";
  reset.disabled = state === "waiting";
  say("remark", remark);
}

function connect(): void {
  dismiss("device");
  enter("waiting");
  connection = new Connection(new Worker(new URL("./worker.ts", import.meta.url), { type: "module" }), (message) => {
    enter("waiting");
    notify("device", `Training cannot go on: ${message}`, { "Start again": connect });
  });
  queue = Promise.resolve();
  perform(async (trainer) => {
    showDigits(await trainer.heldOutDigits);
    await begin(trainer);
    enter("ready");
  });
}

function perform(task: Task): void {
  queue = queue.then(async () => task(await connection.api)).catch((error) => connection.fail(error));
}

async function begin(trainer: Remote<Trainer>): Promise<void> {
  await trainer.reset();
  rounds = [];
  await record(trainer, { steps: 0, trainingLoss: NaN, stepsPerSecond: NaN });
}

async function trainRound(trainer: Remote<Trainer>): Promise<void> {
  if (state !== "training") return;
  const [start, steps] = [performance.now(), rounds.length * STEPS_PER_ROUND];
  const trainingLoss = await trainer.train(STEPS_PER_ROUND, currentSettings());
  const stepsPerSecond = (1000 * STEPS_PER_ROUND) / (performance.now() - start);
  await record(trainer, { steps, trainingLoss, stepsPerSecond });
  if (state !== "training") return;
  if (!Number.isFinite(trainingLoss)) enter("ended", "The loss has overflowed. Lower the rate, and reset.");
  else if (steps >= MOST_STEPS) enter("ended", "The run is over. Reset to try other settings.");
  else perform(trainRound);
}

async function record(trainer: Remote<Trainer>, figures: Omit<Round, keyof Score>): Promise<void> {
  const score = await trainer.score();
  rounds.push({ ...figures, ...score });
  showProgress(rounds);
  showGuesses(score.guesses);
  await readPad(trainer);
}

async function readPad(trainer: Remote<Trainer>): Promise<void> {
  const { pixels } = pad;
  showReading(pixels && (await trainer.read(pixels)));
}

toggle.onclick = () => {
  if (state === "training") return enter("ready");
  enter("training");
  perform(trainRound);
};
reset.onclick = () => {
  enter("ready");
  perform(begin);
};
connect();
