import type { Kernel } from "gridstride";

import { byId, element } from "./dom.ts";

export function showKernels(kernels: Kernel[]): void {
  const list = byId("kernels");
  // What the visitor has opened stays open while they type.
  const opened = [...list.querySelectorAll("details")].map((details) => details.open);
  const items = kernels.map((kernel, index) => element("li", {}, describe(kernel, opened[index] ?? false)));
  list.replaceChildren(...items);
  if (items.length === 0) list.append(element("li", { className: "hint" }, "No kernel: the result is only a view."));
  byId("launches").textContent = String(kernels.length);
}

function describe({ operation, algorithm, choices, source }: Kernel, open: boolean): HTMLElement {
  const inside = new Set(choices.slice(1).map((choice) => choice.split(":")[0]));
  return element(
    "details",
    { open },
    element(
      "summary",
      {},
      element("code", {}, `${operation}, ${algorithm}`),
      element("span", {}, [...inside].join(" · ")),
    ),
    element("pre", { className: "choices" }, [...new Set(choices)].join("\n")),
    element("pre", { className: "source" }, source ?? "The CPU runs Rust, so there is no WGSL."),
  );
}
