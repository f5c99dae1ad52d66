/** The kinds of the Rust crate, which may gain more. `Internal` is a crash of the wasm module, which ends all work. */
export type ErrorKind =
  | "Shape"
  | "Index"
  | "Type"
  | "Argument"
  | "Limit"
  | "OutOfMemory"
  | "Compile"
  | "Device"
  | "Syntax"
  | "Derivative"
  | "Io"
  | "Internal"
  | (string & {});

/** A part of a formula, as `text.slice(start, end)` takes it. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

export class GridstrideError extends Error {
  override readonly name = "GridstrideError";
  readonly kind: ErrorKind;
  /** The text at fault, if a formula failed. It is empty at the end of an unfinished one. */
  readonly span: Span | undefined;

  constructor(kind: ErrorKind, message: string, span?: Span) {
    super(message);
    this.kind = kind;
    this.span = span;
  }
}
