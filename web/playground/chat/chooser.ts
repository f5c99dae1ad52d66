// The card in which the visitor chooses a model, and sees it load.

import { byId, say } from "../shared/dom.ts";
import { messageOf } from "../shared/format.ts";
import type { Progress } from "./folder.ts";
import type { Bits } from "./matrix.ts";
import { type Source, sourceAt, sourceOf } from "./source.ts";

export interface Choice {
  source: Source;
  bits: Bits | undefined;
}

export function offerModels(onChoice: (choice: Choice) => void, onUnload: () => void): void {
  const picker = byId<HTMLInputElement>("folder");
  const choose = (source: Source): void => {
    const bits = Number(byId<HTMLSelectElement>("bits").value) as Bits | 0;
    onChoice({ source, bits: bits || undefined });
  };
  byId("choosing").onsubmit = (event) => {
    event.preventDefault();
    try {
      choose(sourceAt(byId<HTMLInputElement>("address").value.trim()));
    } catch (error) {
      showRefusal(error);
    }
  };
  byId("pick").onclick = () => picker.click();
  picker.onchange = () => {
    choose(sourceOf([...(picker.files ?? [])]));
    // So that the same folder can be picked again.
    picker.value = "";
  };
  byId("cancel").onclick = byId("unload").onclick = () => {
    onUnload();
    showChoices();
    byId("address").focus();
  };
}

export function showChoices(): void {
  show("choosing");
}

export function showRefusal(error: unknown): void {
  show("choosing");
  say("refusal", `The model did not load: ${messageOf(error)}`);
}

export function showLoading(): void {
  show("loading");
  showProgress({ task: "Opening a device" });
}

export function showProgress({ task, bytes, totalBytes }: Progress): void {
  const megabytes = (count: number): string => (count / 1e6).toFixed(0);
  // A server that compresses a file tells the smaller size.
  const total = bytes && totalBytes && bytes <= totalBytes ? totalBytes : undefined;
  say("task", `${task}…`);
  say("amount", bytes ? `${megabytes(bytes)}${total ? ` of ${megabytes(total)}` : ""} MB` : "");
  if (bytes && total) byId<HTMLProgressElement>("progress").value = bytes / total;
  else byId("progress").removeAttribute("value");
}

export function showLoaded({ source, bits }: Choice): void {
  show("loaded");
  say("model", source.name + (bits ? `, in ${bits} bits` : ""));
}

function show(view: "choosing" | "loading" | "loaded"): void {
  for (const id of ["choosing", "loading", "loaded"]) byId(id).hidden = id !== view;
  say("refusal");
}
