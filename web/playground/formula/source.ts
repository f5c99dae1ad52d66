// Where the picture comes from: the sample, a visitor's file or the camera.

import { byId, element, say } from "../shared/dom.ts";
import { messageOf } from "../shared/format.ts";
// A lossy copy of examples/data/cat.png, at a tenth of its size.
import sample from "./cat.webp";
import { decode } from "./photo.ts";

export class Source {
  #photo: ImageBitmap | undefined;
  #video: HTMLVideoElement | undefined;
  #frame: ImageBitmap | undefined;
  /** Counts the visitor's choices, so that a slow one cannot replace a later one. */
  #choice = 0;
  #shown = 0;
  readonly #onChange: () => void;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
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
    byId("camera").onclick = () => (this.#video ? this.#showPhoto() : void this.#startCamera());
    void this.#open(
      fetch(sample).then((response) => response.blob()),
      "The sample",
    );
  }

  /** `source` changes with the photograph or the camera, and not with each frame. */
  get current(): { photo: ImageBitmap; source: number } | undefined {
    const photo = this.#frame ?? this.#photo;
    return photo && { photo, source: this.#shown };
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
      // Without any photograph, there would be nothing to return to from the camera.
      if (choice !== this.#choice && this.#photo) return photo.close();
      this.#photo?.close();
      this.#photo = photo;
      if (choice === this.#choice) this.#showPhoto();
      else this.#onChange();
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
    this.#setCamera(video);
    for (const track of tracksOf(video)) track.onended = () => this.#loseCamera(video);
    this.#follow(video).catch(() => this.#loseCamera(video));
  }

  async #follow(video: HTMLVideoElement): Promise<void> {
    for (;;) {
      await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
      const frame = await createImageBitmap(video);
      if (this.#video !== video) return frame.close();
      if (this.#frame) this.#frame.close();
      else this.#shown++;
      this.#frame = frame;
      this.#onChange();
    }
  }

  #loseCamera(video: HTMLVideoElement): void {
    if (this.#video !== video) return;
    this.#showPhoto();
    say("trouble", "The camera was unplugged, or its permission was withdrawn. Press Camera to try again.");
  }

  #showPhoto(): void {
    this.#setCamera(undefined);
    this.#frame?.close();
    this.#frame = undefined;
    this.#shown++;
    this.#onChange();
  }

  #setCamera(video: HTMLVideoElement | undefined): void {
    stop(this.#video);
    this.#video = video;
    byId("camera").ariaPressed = String(video !== undefined);
    say("trouble");
  }
}

function tracksOf(video: HTMLVideoElement | undefined): MediaStreamTrack[] {
  return (video?.srcObject as MediaStream | null | undefined)?.getTracks() ?? [];
}

function stop(video: HTMLVideoElement | undefined): void {
  for (const track of tracksOf(video)) track.stop();
}
