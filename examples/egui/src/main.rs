//! Two chemicals react and diffuse (the Gray-Scott model) on egui's own GPU device. No value passes through the host.
//!
//! `cargo run --release --manifest-path examples/egui/Cargo.toml`

use eframe::egui;
use gridstride::interop::wgpu_30::{self as interop, wgpu};
use gridstride::{Array, DType, Device, PadMode, Result, s};

const SIDE: usize = 384;
const STEPS_A_FRAME: usize = 16;

struct Reaction {
    /// The concentrations of the food, and of what feeds on it.
    u: Array,
    v: Array,
    feed: f64,
    kill: f64,
}

impl Reaction {
    fn new(device: &Device) -> Self {
        let seeds = Array::uniform(device, [SIDE / 8, SIDE / 8], 1, DType::F32).less(0.02).astype(DType::F32);
        let v = seeds.repeat(8, 0).repeat(8, 1) * 0.25;
        Self { u: 1.0 - 2.0 * &v, v, feed: 0.037, kill: 0.06 }
    }

    fn step(&mut self) -> Result<()> {
        let Self { u, v, feed, kill } = &*self;
        let eaten = u * v.square();
        (self.u, self.v) = (
            u + 0.2 * laplacian(u) - &eaten + *feed * (1.0 - u),
            v + 0.1 * laplacian(v) + &eaten - (feed + kill) * v,
        );
        drop(eaten);
        gridstride::eval([&self.u, &self.v])
    }

    /// RGBA bytes.
    fn picture(&self, palette: &Array) -> Array {
        let colours = palette.slice(s![0]) + self.v.expand_dims(-1) * palette.slice(s![1]);
        colours.astype(DType::U8)
    }
}

/// On a torus.
#[allow(clippy::reversed_empty_ranges, reason = "in `s![1..-1]`, -1 counts from the end")]
fn laplacian(x: &Array) -> Array {
    let p = x.pad([(1, 1), (1, 1)], PadMode::Wrap);
    p.slice(s![..-2, 1..-1]) + p.slice(s![2.., 1..-1]) + p.slice(s![1..-1, ..-2]) + p.slice(s![1..-1, 2..]) - 4.0 * x
}

struct App {
    reaction: Reaction,
    /// A colour, and what a concentration of 1 adds to it.
    palette: Array,
    texture: wgpu::Texture,
    image: egui::TextureId,
}

impl App {
    fn new(state: &eframe::egui_wgpu::RenderState) -> Result<Self> {
        let device = interop::adopt(&state.device, &state.queue)?;
        let texture = state.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: SIDE as u32, height: SIDE as u32, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage: wgpu::TextureUsages::COPY_DST | wgpu::TextureUsages::TEXTURE_BINDING,
            view_formats: &[],
        });
        let view = texture.create_view(&Default::default());
        let image = state.renderer.write().register_native_texture(&state.device, &view, wgpu::FilterMode::Linear);
        let palette = Array::from_slice(&device, [2, 4], &[10.0_f32, 20.0, 50.0, 255.0, 700.0, 560.0, 150.0, 0.0]);
        Ok(Self { reaction: Reaction::new(&device), palette, texture, image })
    }

    fn advance(&mut self) -> Result<()> {
        (0..STEPS_A_FRAME).try_for_each(|_| self.reaction.step())?;
        interop::to_texture(&self.reaction.picture(&self.palette), &self.texture)
    }
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        let device = self.palette.device().clone();
        // Numbers are parameters of the kernels, so moving a slider compiles nothing.
        ui.add(egui::Slider::new(&mut self.reaction.feed, 0.01..=0.08).text("feed"));
        ui.add(egui::Slider::new(&mut self.reaction.kill, 0.045..=0.07).text("kill"));
        if ui.button("Start again").clicked() {
            self.reaction = Reaction::new(&device);
        }
        ui.label(match self.advance() {
            Ok(()) => format!("{} bytes read back from {}", device.counters().bytes_downloaded, device.info().name()),
            Err(error) => error.to_string(),
        });
        ui.image((self.image, egui::Vec2::splat(ui.available_size().min_elem())));
        ui.ctx().request_repaint();
    }
}

fn main() -> eframe::Result {
    let start = |context: &eframe::CreationContext<'_>| {
        let state = context.wgpu_render_state.as_ref().ok_or("egui is not drawing with wgpu")?;
        Ok(Box::new(App::new(state)?) as Box<dyn eframe::App>)
    };
    eframe::run_native("Reaction and diffusion", Default::default(), Box::new(start))
}
