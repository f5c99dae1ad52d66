import type { Kernel } from "gridstride";

import { byId, element } from "../shared/dom.ts";
import type { Failure } from "./protocol.ts";

/** A long formula can launch thousands, which would take the page seconds to list. */
const MOST_LISTED = 200;

export function showKernels(kernels: Kernel[] | Failure): void {
  const list = byId("kernels");
  byId("launches").textContent = Array.isArray(kernels) ? String(kernels.length) : "–";
  if (!Array.isArray(kernels)) return list.replaceChildren(remark(`The kernels cannot be listed: ${kernels.message}`));
  // What the visitor has opened stays open while they type.
  const opened = [...list.querySelectorAll("details")].map((details) => details.open);
  const listed = kernels.slice(0, MOST_LISTED);
  list.replaceChildren(...listed.map((kernel, index) => element("li", {}, describe(kernel, opened[index] ?? false))));
  if (kernels.length === 0) list.append(remark("No kernel: the result is only a view."));
  if (kernels.length > MOST_LISTED) list.append(remark(`And ${kernels.length - MOST_LISTED} more.`));
}

function remark(text: string): HTMLElement {
  return element("li", { className: "hint" }, text);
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
