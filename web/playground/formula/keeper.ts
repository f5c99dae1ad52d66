// Keeps the visitor's work across visits, and lets links come and go without harming it.

import { byId, say } from "../shared/dom.ts";
import { dismiss, mention, notify } from "../shared/notices.ts";
import type { Controls } from "./controls.ts";
import { EXAMPLES } from "./examples.ts";
import { isLink, pack, TooLong, unpack } from "./link.ts";
import type { Work } from "./protocol.ts";
import { isWork, load, store, type Stored } from "./storage.ts";

const isOwn = (work: Work | undefined): work is Work =>
  work !== undefined && !["", ...Object.values(EXAMPLES)].includes(work.text);

export class Keeper {
  readonly #controls: Controls;
  /** Whether the page shows a link's work. That is stored only once the visitor changes it. */
  #borrowed = false;
  #canStore = true;

  constructor(controls: Controls) {
    this.#controls = controls;
    byId("share").onclick = () => void this.#share();
    addEventListener("hashchange", () => void this.followLink());
    this.#offerReturn();
  }

  /** To be called when the visitor has changed the work. */
  keep(): void {
    const { current, setAside } = load();
    const { work } = this.#controls;
    const wasBorrowed = this.#borrowed;
    if (wasBorrowed && isOwn(current) && current.text !== work.text) setAside.push(current);
    // If that failed, the next change must again spare what is stored.
    if (this.#store({ current: work, setAside })) this.#borrowed = false;
    if (wasBorrowed) this.#offerReturn();
    forgetLink();
  }

  async followLink(): Promise<void> {
    const { hash } = location;
    if (!isLink(hash)) return;
    try {
      const work = await unpack(hash);
      if (!isWork(work)) throw new TypeError("the link holds no work");
      this.#controls.work = work;
      this.#borrowed = work.text !== load().current?.text;
      dismiss("link");
      this.#offerReturn();
    } catch (error) {
      const fault = error instanceof TooLong ? "too long to open" : "damaged, or was cut short";
      mention("link", `The link is ${fault}. Your formula is unchanged.`);
      forgetLink();
    }
  }

  #offerReturn(): void {
    const { current, setAside } = load();
    const latest = setAside.at(-1);
    if (this.#borrowed && isOwn(current)) {
      notify("return", "This formula is from a link.", { "Back to mine": () => this.#settle(current) });
    } else if (latest) {
      notify("return", "Your formula from before a link is kept.", {
        "Back to mine": () => this.#settle(latest, latest),
        Discard: () => this.#settle(this.#controls.work, latest),
      });
    } else dismiss("return");
  }

  /** Makes `work` the visitor's own, and stops keeping `released` aside. */
  #settle(work: Work, released?: Work): void {
    this.#controls.work = work;
    this.#borrowed = false;
    this.#store({ current: work, setAside: load().setAside.filter(({ text }) => text !== released?.text) });
    this.#offerReturn();
    forgetLink();
  }

  #store(stored: Stored): boolean {
    const worked = store(stored);
    if (this.#canStore && !worked) mention("storage", "This browser does not keep your formula. A link does.");
    return (this.#canStore = worked);
  }

  async #share(): Promise<void> {
    try {
      history.replaceState(null, "", await pack(this.#controls.work));
      await navigator.clipboard.writeText(location.href);
      say("shared", "Copied. The link holds the formula and k, and not the photo.");
    } catch (error) {
      say(
        "shared",
        error instanceof TooLong ? "The formula is too long for a link." : "The link is in the address bar.",
      );
    }
  }
}

/** A reload would otherwise bring the link's work back. */
function forgetLink(): void {
  say("shared");
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
}
