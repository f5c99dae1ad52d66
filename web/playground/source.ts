// Where the picture comes from: the sample, a visitor's file or the camera.

import sample from "../../examples/data/cat.png";
import { byId, element, messageOf, say } from "./dom.ts";

/** Larger photographs are scaled down, so that typing stays quick on a phone. */
const LONGEST_SIDE = 2048;

export class Source {
  #photo: ImageBitmap | undefined;
  #video: HTMLVideoElement | undefined;
  /** Counts the visitor's choices, so that a slow one cannot replace a later one. */
  #choice = 0;
  readonly #onChange: () => void;
  readonly #onFrame: () => void;

  constructor(onChange: () => void, onFrame: () => void) {
    this.#onChange = onChange;
    this.#onFrame = onFrame;
    const file = byId<HTMLInputElement>("file");
    byId("choose").onclick = () => file.click();
    file.onchange = () => {
      this.#receive(file.files);
      file.value = "";
    };
    document.ondragover = (event) => this.#hover(event, true);
    document.ondragleave = (event) => this.#hover(event, false);
    document.ondrop = (event) => {
      this.#hover(event, false);
      this.#receive(event.dataTransfer?.files);
    };
    byId("camera").onclick = () => (this.#video ? this.#show(undefined) : void this.#startCamera());
    void this.#open(
      fetch(sample).then((response) => response.blob()),
      "The sample",
    );
  }

  get current(): ImageBitmap | HTMLVideoElement | undefined {
    return this.#video ?? this.#photo;
  }

  #hover(event: DragEvent, over: boolean): void {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", over);
  }

  #receive(files: FileList | null | undefined): void {
    const file = files?.[0];
    if (file) void this.#open(file, file.name);
  }

  async #open(file: Blob | Promise<Blob>, name: string): Promise<void> {
    const choice = ++this.#choice;
    try {
      const photo = await decode(await file);
      if (choice !== this.#choice) return photo.close();
      this.#photo?.close();
      this.#photo = photo;
      this.#show(undefined);
    } catch {
      say("trouble", `${name} is not a picture that this browser can open.`);
    }
  }

  async #startCamera(): Promise<void> {
    const choice = ++this.#choice;
    const video = element("video", { muted: true, playsInline: true });
    try {
      if (!isSecureContext) throw new Error("it needs HTTPS or localhost");
      video.srcObject = await navigator.mediaDevices.getUserMedia({ video: true });
      await video.play();
    } catch (error) {
      stop(video);
      return say("trouble", `The camera did not start: ${messageOf(error)}`);
    }
    if (choice !== this.#choice) return stop(video);
    const frame = (): void => {
      if (this.#video !== video) return;
      video.requestVideoFrameCallback(frame);
      this.#onFrame();
    };
    this.#show(video);
    frame();
  }

  #show(video: HTMLVideoElement | undefined): void {
    stop(this.#video);
    this.#video = video;
    byId("camera").ariaPressed = String(video !== undefined);
    say("trouble");
    this.#onChange();
  }
}

function stop(video: HTMLVideoElement | undefined): void {
  (video?.srcObject as MediaStream | null | undefined)?.getTracks().forEach((track) => track.stop());
}

async function decode(file: Blob): Promise<ImageBitmap> {
  const full = await createImageBitmap(file);
  const scale = LONGEST_SIDE / Math.max(full.width, full.height);
  if (scale >= 1) return full;
  const [resizeWidth, resizeHeight] = [full.width, full.height].map((side) => Math.max(1, Math.round(side * scale)));
  return createImageBitmap(full, { resizeWidth, resizeHeight, resizeQuality: "high" }).finally(() => full.close());
}
