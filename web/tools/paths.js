import { resolve } from "node:path";

export const WEB = resolve(import.meta.dirname, "..");
export const ROOT = resolve(WEB, "..");
export const TARGET = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target");
