const STEP = "t = x*x - y*y + a; y = 2*x*y + b; x = t; n += x*x + y*y < 4\n";

export const EXAMPLES = {
  Edges: `# Sobel's operator: smooth one way, subtract the other
g = img @ [0.299, 0.587, 0.114]
v = g[:-2] + 2 * g[1:-1] + g[2:]
h = g[:, :-2] + 2 * g[:, 1:-1] + g[:, 2:]
dx = v[:, 2:] - v[:, :-2]
dy = h[2:] - h[:-2]

# Keep the colours of the photograph
(img[1:-1, 1:-1] + 40) * hypot(dx, dy)[..., None] * k / 60`,

  Blur: `# A 9 × 9 box, as three taps twice along each axis
b = img[:-2] + img[1:-1] + img[2:]
b = b[:-6] + b[3:-3] + b[6:]
b = b[:, :-2] + b[:, 1:-1] + b[:, 2:]
b = b[:, :-6] + b[:, 3:-3] + b[:, 6:]

mix = sqrt(k)
b / 81 * mix + img[4:-4, 4:-4] * (1 - mix)`,

  Sharpen: `# Push each pixel away from its four neighbours
centre = img[1:-1, 1:-1]
around = (img[:-2, 1:-1] + img[2:, 1:-1]
        + img[1:-1, :-2] + img[1:-1, 2:]) / 4

centre + 8 * k * (centre - around)`,

  Duotone: `# Normalise the brightness, then blend two inks
g = img @ [0.299, 0.587, 0.114]
z = (g - mean(g)) / (std(g) + 1)
t = sigmoid(z * (0.5 + 3 * k))[..., None]

(1 - t) * [30, 16, 90] + t * [255, 190, 100]`,

  Halftone: `# Compare the brightness with a tilted screen of dots
g = img @ [0.299, 0.587, 0.114]
f = 1.2 - k
x = arange(g.shape[1]) * f
y = arange(g.shape[0])[:, None] * f

255 * sigmoid((g - 115 - 75 * sin(x + y) * sin(x - y)) / 12)`,

  "Low pass": `# The FFT: keep only the slow waves, and see edges ring
h, w = img.shape[:2]
waves = rfft2(img, axes=(0, 1))
f = hypot(fftfreq(h)[:, None], rfftfreq(w))
slow = f < 0.01 + 0.15 * k * k

irfft2(waves * slow[..., None], (h, w), axes=(0, 1))`,

  Spectrum: `# The FFT: the strength of each wave, slowest in the middle
g = img @ [0.299, 0.587, 0.114]
s = log1p(abs(fftshift(fft2(g - mean(g)))))
z = (s - mean(s)) / (std(s) + 0.01)

(z[..., None] + 4 * k - 1) * [70, 42, 24]`,

  "Low rank": `# The SVD: a picture as a sum of a few outer products
g = img @ [0.299, 0.587, 0.114]
h, w = g.shape
g = resize(g, (1 + 160 * h // (h + w), 1 + 160 * w // (h + w)))
u, s, vh = svd(g, full_matrices=False)
rank = 1 + 40 * k * k

resize((u * s * (arange(len(s)) < rank)) @ vh, (h, w), 'cubic')`,

  Histogram: `# Vectors are plotted: the levels of red, green and blue
levels = astype(255 * (img / 255) ** (2 ** (1 - 2 * k)), int32)
bins = ravel(levels // 4 + [0, 64, 128])

reshape(bincount(bins, minlength=192), (3, 64))`,

  Mandelbrot: `# Each line is one step of z = z*z + c; k zooms
w = 3 ** (1 - 2 * k)
a = linspace(-1.8, 1.8, 900) * w - 0.7
b = linspace(-1.2, 1.2, 600)[:, None] * w
x = a; y = b; n = 0
${STEP.repeat(20)}
n = n[..., None]
(n < 20) * 128 * (1 - cos(n * [0.2, 0.14, 0.5] + [0, 0, 0.7]))`,
};
