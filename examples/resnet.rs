//! Classifies a photograph with ResNet-18, from the weights `timm/resnet18.a1_in1k` on Hugging Face.
//!
//! ```sh
//! weights=$(hf download --quiet timm/resnet18.a1_in1k model.safetensors)
//! cargo run --release --features io --example resnet -- "$weights" [--small]
//! ```

mod common;

use std::collections::HashMap;

use common::{check, repeat, size};
use gridstride::io::{self, Archive, Format};
use gridstride::{Array, Conv2d, DType, Device, Error, ErrorKind, Interpolation, Pool2d, Result, s};

/// ImageNet's class "Egyptian cat".
const CAT: i32 = 285;

struct ResNet(HashMap<String, Array>);

impl ResNet {
    fn load(device: &Device, path: &str) -> Result<Self> {
        let (mut archive, mut weights) = (Archive::open(path)?, HashMap::new());
        // The counts of training batches are `i64`, which WebGPU lacks. An archive reads only what it is asked for.
        for name in archive.names().to_vec().into_iter().filter(|name| !name.ends_with("num_batches_tracked")) {
            weights.insert(name.clone(), archive.load(device, &name)?);
        }
        Ok(Self(weights))
    }

    fn get(&self, layer: &str, part: &str) -> Result<&Array> {
        let name = format!("{layer}.{part}");
        self.0.get(&name).ok_or_else(|| Error::new(ErrorKind::Io, format!("the weights lack {name}")))
    }

    /// A convolution and its batch normalisation, which runs in the same kernel with whatever follows.
    fn convolve(&self, x: &Array, convolution: &str, norm: &str, stride: usize) -> Result<Array> {
        let weights = self.get(convolution, "weight")?;
        let y =
            x.conv2d(weights, Conv2d::new().stride(stride).padding(weights.shape().last().map_or(0, |side| side / 2)));
        let channels = |part| self.get(norm, part).map(|vector| vector.reshape([-1, 1, 1]));
        let scale = channels("weight")? / (channels("running_var")? + 1e-5).sqrt();
        Ok((y - channels("running_mean")?) * scale + channels("bias")?)
    }

    fn block(&self, x: Array, name: &str, stride: usize) -> Result<Array> {
        let part = |x: &Array, convolution, norm, stride| {
            self.convolve(x, &format!("{name}.{convolution}"), &format!("{name}.{norm}"), stride)
        };
        let y = part(&part(&x, "conv1", "bn1", stride)?.relu(), "conv2", "bn2", 1)?;
        let shortcut = if stride == 1 { x } else { part(&x, "downsample.0", "downsample.1", stride)? };
        Ok((y + shortcut).relu())
    }

    fn logits(&self, images: &Array) -> Result<Array> {
        let mut x = self.convolve(images, "conv1", "bn1", 2)?.relu().max_pool2d(Pool2d::new(3).stride(2).padding(1));
        for (layer, stride) in [(1, 1), (2, 2), (3, 2), (4, 2)] {
            x = self.block(x, &format!("layer{layer}.0"), stride)?;
            x = self.block(x, &format!("layer{layer}.1"), 1)?;
        }
        Ok(x.mean([2, 3]).matmul(&self.get("fc", "weight")?.t()) + self.get("fc", "bias")?)
    }
}

/// The middle of the photograph as `[3, 224, 224]`, scaled as in training.
fn prepared(device: &Device) -> Result<Array> {
    let photo = common::cat(device)?.astype(DType::F32).resize([235, 353], Interpolation::Cubic);
    let [mean, deviation] =
        [[0.485_f32, 0.456, 0.406], [0.229, 0.224, 0.225]].map(|rgb| Array::from_slice(device, [3], &rgb));
    Ok(((photo.slice(s![6..230, 64..288]) / 255.0 - mean) / deviation).permute_dims([2, 0, 1]))
}

fn main() -> Result<()> {
    let usage = "give the path of model.safetensors, from `hf download timm/resnet18.a1_in1k model.safetensors`";
    let path = common::argument().ok_or_else(|| Error::new(ErrorKind::Argument, usage))?;
    let device = common::device()?;
    let network = ResNet::load(&device, &path)?;
    let (batch, rounds) = size((32, 50), (1, 1));
    let images = prepared(&device)?.broadcast_to([batch, 3, 224, 224]).contiguous();
    images.eval()?;

    let mut logits = Array::zeros(&device, [batch, 1000], DType::F32);
    repeat(&device, &format!("batch of {batch}"), rounds, |_| {
        logits = network.logits(&images)?;
        logits.eval()
    })?;
    let (chance, class) = logits.slice(s![0]).softmax(0).top_k(1, 0);
    let (chance, class) = (chance.item::<f32>()?, class.item::<i32>()?);
    check(class == CAT, format!("the class is {class}, with a chance of {:.0}%", 100.0 * chance))?;
    let reference = io::decode(&device, include_bytes!("data/resnet_logits.npy"), Format::Npy)?;
    let error = (logits - reference).abs().max(..).item::<f32>()?;
    check(error < 1e-3, format!("the logits are within {error:.1e} of torchvision's"))
}
