// The page's side of a worker that holds a device.

import { type Remote, wrap } from "comlink";

import { showDevice, showNoDevice } from "./badge.ts";
import { messageOf } from "./format.ts";
import type { Status } from "./host.ts";

export class Connection<Api> {
  /** What the worker gave to `host`. Once the connection is closed, no call of it settles. */
  readonly api: Promise<Remote<Api>>;
  readonly #worker: Worker;
  readonly #onFailure: (message: string) => void;

  constructor(worker: Worker, onFailure: (message: string) => void) {
    this.#worker = worker;
    this.#onFailure = onFailure;
    worker.onerror = () => this.fail("the worker’s script did not run");
    this.api = new Promise((resolve) => {
      worker.onmessage = ({ data }: MessageEvent<Status>) => {
        if (data.type === "failed") this.fail(data.message);
        if (data.type !== "opened") return;
        showDevice(data.info);
        resolve(wrap<Api>(worker));
      };
    });
  }

  /** Ends the worker, which gives back all its memory. */
  close(): void {
    this.#worker.terminate();
  }

  /** Closes the connection because the device is of no more use. */
  fail(cause: unknown): void {
    this.close();
    showNoDevice();
    this.#onFailure(messageOf(cause));
  }
}
