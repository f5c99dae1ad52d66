// Checks of what a program passes, where a mistake would otherwise go unnoticed.

import { GridstrideError } from "./error.js";
import { isPlainObject } from "./tree.js";

export function describe(value: unknown): string {
  if (value instanceof Promise) return "a promise, which must be awaited first";
  if (value === undefined || value === null) return String(value);
  if (Array.isArray(value)) return "a list";
  if (typeof value !== "object") return `a ${typeof value}`;
  return isPlainObject(value) ? "a plain object" : `an object of the class ${value.constructor?.name}`;
}

/** `kinds` has each option, with what it may be: results of `typeof`, or `list`. */
export function checkOptions(owner: string, options: unknown, kinds: Record<string, string>): void {
  const refuse = (cause: string): never => {
    throw new GridstrideError("Argument", `${owner} ${cause}; its options are { ${Object.keys(kinds).join(", ")} }`);
  };
  if (options === undefined) return;
  if (typeof options !== "object" || !options || Array.isArray(options))
    return refuse(`cannot take ${describe(options)}`);
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(kinds, name)) refuse(`has no option \`${name}\``);
    if (
      value === undefined ||
      (kinds[name]?.includes(Array.isArray(value) ? "list" : typeof value) && !Number.isNaN(value))
    )
      continue;
    throw new GridstrideError("Argument", `${owner}: \`${name}\` must be a ${kinds[name]}`);
  }
}
