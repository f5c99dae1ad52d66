// Headless Chromium, and servers on this machine for it to visit.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { chromium } from "playwright-core";
import { preview } from "vite";

const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
const CAMERA = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"];
// The first gives an adapter. The others put the compositor on SwiftShader too, for canvases and video.
const WEBGPU = [
  "--enable-unsafe-webgpu",
  "--enable-features=Vulkan",
  "--use-vulkan=swiftshader",
  "--use-angle=swiftshader",
  "--use-webgpu-adapter=swiftshader",
];

/** @returns {string} */
function executable() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const places = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const found = process.env.CHROMIUM ?? places.find(existsSync);
  if (!found) throw new Error("there is no Chromium on PATH; install it, or set CHROMIUM to its path");
  return found;
}

/**
 * WebGPU is SwiftShader, which needs no GPU.
 * @param {{ webgpu: boolean }} options
 * @returns {Promise<import("playwright-core").Browser>}
 */
export function launch({ webgpu }) {
  const args = [...QUIET, ...CAMERA, ...(webgpu ? WEBGPU : ["--disable-gpu"])];
  return chromium.launch({ executablePath: executable(), args });
}

/**
 * Serves a folder's files as they are.
 * @param {string} folder
 * @param {import("vite").Connect.NextHandleFunction} [handler] sees each request first
 * @returns {Promise<{ url: string, close: () => Promise<void> }>}
 */
export async function serve(folder, handler) {
  const server = await preview({
    configFile: false,
    logLevel: "error",
    appType: "mpa",
    root: folder,
    plugins: handler && [{ name: "handler", configurePreviewServer: (server) => void server.middlewares.use(handler) }],
    build: { outDir: "." },
    preview: { host: "127.0.0.1", port: 0 },
  });
  return { url: server.resolvedUrls?.local[0] ?? "", close: () => server.close() };
}
