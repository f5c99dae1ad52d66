// Work as the fragment of an address, which a browser sends to no server.

import type { Work } from "./protocol.ts";

const PREFIX = "#formula=";
const LONGEST_FRAGMENT = 16_000;
/** Of the unpacked work. The longest fragment unpacks to at most 12 MB, which is still quick to refuse. */
const MOST_BYTES = 100_000;

export class TooLong extends Error {}

export function isLink(fragment: string): boolean {
  return fragment.startsWith(PREFIX);
}

/** The `deflate` format has a checksum, so a link that was cut short or changed is never taken for another formula. */
export async function pack(work: Work): Promise<string> {
  const json = new Blob([JSON.stringify(work)]);
  if (json.size > MOST_BYTES) throw new TooLong();
  const bytes = await new Response(json.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  const base64 = btoa(Array.from(new Uint8Array(bytes), (byte) => String.fromCharCode(byte)).join(""));
  const fragment = PREFIX + base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  if (fragment.length > LONGEST_FRAGMENT) throw new TooLong();
  return fragment;
}

export async function unpack(fragment: string): Promise<unknown> {
  if (fragment.length > LONGEST_FRAGMENT) throw new TooLong();
  const base64 = fragment.slice(PREFIX.length).replaceAll("-", "+").replaceAll("_", "/");
  const packed = new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]);
  const json = await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).blob();
  if (json.size > MOST_BYTES) throw new TooLong();
  return JSON.parse(await json.text());
}
