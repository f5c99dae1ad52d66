export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Says that `device.lost` has come. The browser's reason may be empty. */
export function lossMessage(reason: string): string {
  return reason ? `the GPU was lost: ${reason}` : "the GPU was lost";
}

/** To so many significant digits, without zeros at the end. */
export function rounded(value: number, digits: number): string {
  return String(Number(value.toPrecision(digits)));
}

export function duration(ms: number): string {
  return `${rounded(ms, ms < 1 ? 2 : 3)} ms`;
}

export function percent(share: number, decimals = 0): string {
  return `${(100 * share).toFixed(decimals)}%`;
}
