import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";

const here = (name) => join(import.meta.dirname, name);
const pages = readdirSync(import.meta.dirname).filter((name) => name.endsWith(".html"));

/** Puts the header where a page has `<!-- header -->`, and marks the link to that page. */
function addHeader(html, { filename }) {
  const link = `href="./${basename(filename).replace(/^index\.html$/, "")}"`;
  const header = readFileSync(here("shared/header.html"), "utf8").replace(link, `${link} aria-current="page"`);
  return html.replace("<!-- header -->", () => header);
}

export default {
  base: "./",
  appType: "mpa",
  plugins: [{ name: "header", transformIndexHtml: { order: "pre", handler: addHeader } }],
  build: { rolldownOptions: { input: pages.map(here) } },
  worker: { format: "es" },
  // The list of functions, the workloads and the digits are outside web/.
  server: { fs: { allow: ["..", "../../docs", "../../benches", "../../examples/data"] } },
};
