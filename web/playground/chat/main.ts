import { proxy } from "comlink";

import { Connection } from "../shared/connection.ts";
import { dismiss, notify } from "../shared/notices.ts";
import {
  type Choice,
  offerModels,
  showChoices,
  showLoaded,
  showLoading,
  showProgress,
  showRefusal,
} from "./chooser.ts";
import { Conversation } from "./conversation.ts";
import type { Host } from "./worker.ts";

const conversation = new Conversation();
/** A worker serves one model, so that its end stops any download and frees all the memory. */
let connection: Connection<Host> | undefined = connect();
let chosen: Choice | undefined;

function connect(): Connection<Host> {
  return new Connection(new Worker(new URL("./worker.ts", import.meta.url), { type: "module" }), (message) => {
    const choice = chosen;
    unload();
    showChoices();
    notify("device", `The device failed: ${message}`, choice && { "Load the model again": () => void load(choice) });
  });
}

async function load(choice: Choice): Promise<void> {
  const current = (connection ??= connect());
  chosen = choice;
  dismiss("device");
  showLoading();
  try {
    const assistant = await (await current.api).load(choice.source, choice.bits, proxy(showProgress));
    const capacity = await assistant.capacity;
    showLoaded(choice);
    conversation.continueWith({ assistant, capacity, onFailure: (error) => current.fail(error) });
  } catch (error) {
    unload();
    showRefusal(error);
  }
}

function unload(): void {
  connection?.close();
  connection = chosen = undefined;
  conversation.continueWith(undefined);
}

offerModels((choice) => void load(choice), unload);
