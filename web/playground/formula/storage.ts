// The visitor's work in this browser. It is read anew each time, since other tabs write it too.

import type { Work } from "./protocol.ts";

const KEY = "gridstride.formula";

export interface Stored {
  current?: Work;
  /** What links have displaced, with the latest last. */
  setAside: Work[];
}

export function isWork(value: unknown): value is Work {
  const { text, k } = Object(value) as Partial<Work>;
  return typeof text === "string" && typeof k === "number" && k >= 0 && k <= 1;
}

export function load(): Stored {
  try {
    const { current, setAside } = JSON.parse(localStorage.getItem(KEY) ?? "") as Stored;
    return { current: isWork(current) ? current : undefined, setAside: setAside.filter(isWork) };
  } catch {
    return { setAside: [] };
  }
}

/** Says whether it worked: storage can be full or forbidden. */
export function store(stored: Stored): boolean {
  try {
    localStorage.setItem(KEY, JSON.stringify(stored));
    return true;
  } catch {
    return false;
  }
}
