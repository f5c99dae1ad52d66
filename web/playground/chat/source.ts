// Where a model is, from what the visitor gives.

export type Source = { name: string } & ({ url: string } | { files: File[] });

/** A model's name, or the address of its page. An owner has no dot, which tells it from a host. */
const HUGGING_FACE = /^(?:https:\/\/huggingface\.co\/)?([\w-]+\/[\w.-]+)(?:\/tree\/([\w.-]+))?\/?$/;

export function sourceAt(address: string): Source {
  const [, name, revision = "main"] = HUGGING_FACE.exec(address) ?? [];
  if (name) return { name, url: `https://huggingface.co/${name}/resolve/${revision}/` };
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) {
    throw new Error("the address is neither a name on Hugging Face, as in owner/model, nor a URL with http or https");
  }
  const url = new URL(address);
  url.pathname = url.pathname.replace(/\/?$/, "/");
  return { name: url.pathname.split("/").at(-2) || url.host, url: url.href };
}

/** Takes the files of a folder that was picked, without those of the folders in it. */
export function sourceOf(picked: readonly File[]): Source {
  const pathOf = (file: File): string[] => file.webkitRelativePath.split("/");
  return {
    name: picked.map(pathOf)[0]?.[0] ?? "The folder",
    files: picked.filter((file) => pathOf(file).length === 2),
  };
}
