// Turns a file into the pixels that formulas get.

/** Larger photographs are scaled down, so that typing stays quick on a phone. */
const LONGEST_SIDE = 2048;
const THUMBNAIL_SIDE = 64;
/** The mean level above which what is drawn on a clear ground would be lost on white. */
const PALE = 200;

export async function decode(file: Blob): Promise<ImageBitmap> {
  const full = await createImageBitmap(file);
  const scale = Math.min(1, LONGEST_SIDE / Math.max(full.width, full.height));
  const scaled = (side: number): number => Math.max(1, Math.round(side * scale));
  const context = draw(full, scaled(full.width), scaled(full.height));
  // Formulas get no alpha, and clear pixels would be black.
  context.globalCompositeOperation = "destination-over";
  context.fillStyle = isPale(full) ? "black" : "white";
  context.fillRect(0, 0, context.canvas.width, context.canvas.height);
  full.close();
  return context.canvas.transferToImageBitmap();
}

function draw(image: ImageBitmap, width: number, height: number): OffscreenCanvasRenderingContext2D {
  // This keeps the pixels on the host, where they outlive the loss of the GPU.
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  if (!context) throw new Error("the browser offers no 2d canvas");
  context.imageSmoothingQuality = "high";
  context.drawImage(image, 0, 0, width, height);
  return context;
}

function isPale(image: ImageBitmap): boolean {
  const { data } = draw(image, THUMBNAIL_SIDE, THUMBNAIL_SIDE).getImageData(0, 0, THUMBNAIL_SIDE, THUMBNAIL_SIDE);
  let excess = 0;
  for (let pixel = 0; pixel < data.length; pixel += 4) {
    const [red = 0, green = 0, blue = 0, alpha = 0] = data.subarray(pixel, pixel + 4);
    excess += alpha * (0.299 * red + 0.587 * green + 0.114 * blue - PALE);
  }
  return excess > 0;
}
