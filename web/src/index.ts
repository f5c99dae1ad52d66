export type * from "./api.js";
export { open } from "./device.js";
export { GridstrideError, type ErrorKind, type Span } from "./error.js";
