// Fetches from an address, which under Node can be that of a file.

interface FileSystem {
  createReadStream(path: string | URL): AsyncIterable<Uint8Array>;
}

interface Host {
  process?: { getBuiltinModule?(name: "node:fs"): FileSystem };
}

/** Not imported, so that bundlers for the browser need not know it. */
function fileSystem(): FileSystem | undefined {
  return (globalThis as Host).process?.getBuiltinModule?.("node:fs");
}

export function hasFiles(): boolean {
  return !!fileSystem();
}

export async function retrieve(address: string | URL, type = ""): Promise<Response> {
  // One letter is a drive's.
  const scheme = /^([a-z][a-z\d+.-]+):/i.exec(String(address))?.[1];
  const files = (scheme ?? "file") === "file" ? fileSystem() : undefined;
  if (!files) return fetch(address);
  const body = files.createReadStream(scheme ? new URL(address) : address) as unknown as BodyInit;
  return new Response(body, { headers: { "content-type": type } });
}
