// Keeps a worker busy with the newest job, and replaces the worker when it is stuck or has lost its device.

import type { DeviceInfo, Kernel } from "gridstride";

import type { Failure, Reply, Result, Task, Work } from "./protocol.ts";

export interface Job extends Work {
  photo: ImageBitmap;
  /** Tells photographs apart, but not the frames of a camera. */
  source: number;
}

export interface Listener {
  onBusy(busy: boolean): void;
  onOpened(info: DeviceInfo): void;
  onResult(result: Result): void;
  onFailure(failure: Failure): void;
  onKernels(kernels: Kernel[] | Failure): void;
  /** Unless it is `retrying`, the next change of the job opens a device. */
  onBroken(message: string, retrying: boolean): void;
}

interface Running {
  job: Job;
  wanted: Task["wanted"];
}

/** How long a job may keep the worker once it is outdated. Nothing but the end of a worker can stop it. */
const PATIENCE_MS = 3000;

const alike = (a: Job | undefined, b: Job | undefined): boolean =>
  a?.text === b?.text && a?.k === b?.k && a?.source === b?.source;

export class Runner {
  readonly #listener: Listener;
  #worker: Worker | undefined;
  #opened = false;
  #uploaded: ImageBitmap | undefined;
  #newest: Job | undefined;
  #running: Running | undefined;
  #answered: Job | undefined;
  /** The job whose kernels the page shows. */
  #listed: Job | undefined;
  #kernelsDue = false;
  #impatience: ReturnType<typeof setTimeout> | undefined;
  /** Only once a device has seen a job through, so that a formula that breaks each device is not tried for ever. */
  #mayRetry = false;

  constructor(listener: Listener) {
    this.#listener = listener;
    this.#start();
  }

  /** Of the jobs that come while one runs, only the last is run, so a slow device drops frames and never lags. */
  run(job: Job): void {
    if (!this.#worker && !alike(job, this.#newest)) this.#start();
    this.#newest = job;
    if (!this.#running) this.#proceed();
    else if (!alike(job, this.#running.job)) this.#impatience ??= setTimeout(() => this.#start(), PATIENCE_MS);
  }

  #start(): void {
    this.#stop();
    this.#worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
    this.#worker.onmessage = ({ data }: MessageEvent<Reply>) => this.#receive(data);
    this.#worker.onerror = () => this.#recover("the worker’s script did not run");
    this.#listener.onBusy(true);
  }

  #stop(): void {
    this.#worker?.terminate();
    this.#worker = this.#uploaded = this.#answered = this.#listed = undefined;
    this.#opened = false;
    this.#endTask();
  }

  #endTask(): void {
    clearTimeout(this.#impatience);
    this.#running = this.#impatience = undefined;
  }

  #recover(message: string): void {
    this.#stop();
    this.#listener.onBroken(message, this.#mayRetry);
    if (this.#mayRetry) this.#start();
    else this.#listener.onBusy(false);
    this.#mayRetry = false;
  }

  /** The visitor's changes come first, then the list of kernels, and then the camera's frames. */
  #proceed(): void {
    const job = this.#newest;
    if (!this.#opened || !job) return;
    if (!alike(job, this.#answered)) this.#send(job, "result");
    else if (this.#kernelsDue) this.#send(job, "kernels");
    else if (job.photo !== this.#answered?.photo) this.#send(job, "result");
    this.#listener.onBusy(this.#running !== undefined);
  }

  #send(job: Job, wanted: Task["wanted"]): void {
    const { text, k, photo } = job;
    this.#worker?.postMessage({ wanted, text, k, photo: photo === this.#uploaded ? undefined : photo } satisfies Task);
    this.#uploaded = photo;
    this.#running = { job, wanted };
  }

  #receive(reply: Reply): void {
    if (reply.type === "broken") return this.#recover(reply.message);
    if (reply.type === "opened") {
      this.#opened = true;
      this.#listener.onOpened(reply.info);
    } else if (this.#running) {
      this.#deliver(reply, this.#running);
      this.#mayRetry ||= !this.#kernelsDue;
      this.#endTask();
    }
    this.#proceed();
  }

  #deliver(reply: Exclude<Reply, { type: "opened" | "broken" }>, { job, wanted }: Running): void {
    this.#kernelsDue = reply.type === "result" && !alike(job, this.#listed);
    if (wanted === "kernels") this.#listed = job;
    else this.#answered = job;
    if (wanted === "result" && reply.type === "failure") this.#listed = undefined;
    if (reply.type === "result") this.#listener.onResult(reply.result);
    else if (reply.type === "kernels") this.#listener.onKernels(reply.kernels);
    else if (wanted === "kernels") this.#listener.onKernels(reply.failure);
    // The span of an outdated text would mark the wrong place.
    else if (job.text === this.#newest?.text) this.#listener.onFailure(reply.failure);
  }
}
