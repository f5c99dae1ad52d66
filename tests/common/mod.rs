//! Devices, seeded data and comparisons for the integration tests.
//!
//! Expected values are held as `f64`, which is exact for every type but the 64-bit integers. Tests of their whole range use those.

mod backends;

use std::sync::OnceLock;

use gridstride::half::{bf16, f16};
use gridstride::ndarray::{ArrayD, Slice};
use gridstride::{Array, Backend, DType, Device, Index};
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

pub use backends::{backends, has, has_all, open_each};

/// The best device of each backend, with the CPU first.
pub fn devices() -> &'static [Device] {
    static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();
    DEVICES.get_or_init(fresh_devices)
}

/// The same, newly opened, for a test that changes a registry or reads counters.
pub fn fresh_devices() -> Vec<Device> {
    open_each(backends())
}

/// How many times its usual cases a property test checks: `GRIDSTRIDE_TEST_ROUNDS`, for a longer search.
pub fn rounds() -> u32 {
    std::env::var("GRIDSTRIDE_TEST_ROUNDS").map_or(1, |text| text.parse().expect("a number of rounds"))
}

/// Checks a property on every device, from a fixed seed.
///
/// `cases` is the count for OpenCL, where a new kernel can take a second to compile. The others go further.
pub fn check_property<S: Strategy>(seed: u8, cases: u32, strategy: S, property: impl Fn(&Device, S::Value)) {
    let cases = cases * rounds();
    for device in devices() {
        let cases = match device.info().backend() {
            Backend::Cpu => 20 * cases,
            Backend::Wgpu => 3 * cases,
            _ => cases,
        };
        let config = Config { cases, failure_persistence: None, max_shrink_iters: 200, ..Config::default() };
        let mut runner = TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]));
        let outcome = runner.run(&strategy, |case| {
            property(device, case);
            Ok(())
        });
        if let Err(failure) = outcome {
            panic!("{}: {failure}", device.info());
        }
    }
}

/// Reproducible bulk data (SplitMix64).
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.bits() % limit as u64) as usize
    }

    /// An `f32` between the bounds.
    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        f64::from((low + (high - low) * (self.bits() as f64 / u64::MAX as f64)) as f32)
    }

    /// Values over the whole range of an integer type. Floats and `i64`s are whole, small and never zero, so that their sums and
    /// products are exact in any order and no term can go missing unnoticed.
    pub fn array(&mut self, shape: &[usize], dtype: DType) -> ArrayD<f64> {
        ArrayD::from_shape_simple_fn(shape, || match dtype {
            DType::U64 => (1 + self.below(20)) as f64,
            DType::I64 | DType::F16 | DType::BF16 | DType::F32 | DType::F64 => {
                (1 + self.below(20)) as f64 * [1.0, -1.0][self.below(2)]
            }
            DType::Bool => self.below(2) as f64,
            _ => wrap(self.bits().into(), dtype),
        })
    }
}

/// What a whole number becomes in `dtype`.
pub fn wrap(value: i128, dtype: DType) -> f64 {
    match dtype {
        DType::Bool => f64::from(value != 0),
        DType::U8 => f64::from(value as u8),
        DType::I8 => value as i8 as f64,
        DType::I16 => value as i16 as f64,
        DType::U16 => value as u16 as f64,
        DType::U64 => value as u64 as f64,
        DType::I32 => f64::from(value as i32),
        DType::U32 => f64::from(value as u32),
        DType::I64 => value as i64 as f64,
        DType::F16 => f16::from_f64(value as f64).into(),
        DType::BF16 => bf16::from_f64(value as f64).into(),
        DType::F32 => f64::from(value as f32),
        DType::F64 => value as f64,
        other => panic!("no model of {other}"),
    }
}

/// A dense array of `dtype` with these values.
pub fn upload(device: &Device, values: &ArrayD<f64>, dtype: DType) -> Array {
    fn converted<T: gridstride::Element>(device: &Device, values: &ArrayD<f64>, convert: fn(f64) -> T) -> Array {
        Array::from_slice(device, values.shape(), &values.iter().map(|&value| convert(value)).collect::<Vec<_>>())
    }
    match dtype {
        DType::Bool => converted(device, values, |value| value != 0.0),
        DType::U8 => converted(device, values, |value| value as u8),
        DType::I8 => converted(device, values, |value| value as i8),
        DType::I16 => converted(device, values, |value| value as i16),
        DType::U16 => converted(device, values, |value| value as u16),
        DType::U64 => converted(device, values, |value| value as u64),
        DType::I32 => converted(device, values, |value| value as i32),
        DType::U32 => converted(device, values, |value| value as u32),
        DType::I64 => converted(device, values, |value| value as i64),
        DType::F16 => converted(device, values, f16::from_f64),
        DType::BF16 => converted(device, values, bf16::from_f64),
        DType::F32 => converted(device, values, |value| value as f32),
        DType::F64 => converted(device, values, |value| value),
        other => panic!("no model of {other}"),
    }
}

/// The values of an array of any type.
#[track_caller]
pub fn download(array: &Array) -> ArrayD<f64> {
    fn widened<T: gridstride::Element + Into<f64>>(array: &Array) -> gridstride::Result<Vec<f64>> {
        Ok(array.to_vec::<T>()?.into_iter().map(Into::into).collect())
    }
    let values = match array.dtype() {
        DType::Bool => widened::<bool>(array),
        DType::U8 => widened::<u8>(array),
        DType::I8 => widened::<i8>(array),
        DType::I16 => widened::<i16>(array),
        DType::U16 => widened::<u16>(array),
        DType::U64 => array.to_vec::<u64>().map(|values| values.into_iter().map(|value| value as f64).collect()),
        DType::I32 => widened::<i32>(array),
        DType::U32 => widened::<u32>(array),
        DType::I64 => array.to_vec::<i64>().map(|values| values.into_iter().map(|value| value as f64).collect()),
        DType::F16 => widened::<f16>(array),
        DType::BF16 => widened::<bf16>(array),
        DType::F32 => widened::<f32>(array),
        DType::F64 => widened::<f64>(array),
        other => panic!("no model of {other}"),
    };
    match values {
        Ok(values) => ArrayD::from_shape_vec(array.shape(), values).unwrap(),
        Err(error) => panic!("{}: {error}", array.device().info()),
    }
}

/// Asserts equal shapes and `|got - want| <= tolerance * max(1, |want|)`. NaN and infinities match only themselves.
#[track_caller]
pub fn assert_close(array: &Array, want: &ArrayD<f64>, tolerance: f64, context: &str) {
    let (got, device) = (download(array), array.device().info());
    assert_eq!(got.shape(), want.shape(), "{device}: shape of {context}");
    for (position, (&got, &want)) in got.iter().zip(want).enumerate() {
        let close = want.is_finite() && (got - want).abs() <= tolerance * want.abs().max(1.0);
        assert!(
            close || got == want || (got.is_nan() && want.is_nan()),
            "{device}: {context}: element {position} of {:?} is {got}, not {want}",
            array.shape()
        );
    }
}

/// Asserts equal shapes and values.
#[track_caller]
pub fn assert_same(array: &Array, want: &ArrayD<f64>, context: &str) {
    assert_close(array, want, 0.0, context);
}

/// A way to lay values out in a buffer.
#[derive(Clone, Copy, Debug)]
pub enum Storage {
    Dense,
    /// The last two axes are swapped.
    Transposed,
    /// The first axis is the fastest.
    ColumnMajor,
    /// Every axis runs backwards.
    Reversed,
    /// Every other element of the first and last axes.
    Stepped,
    /// Inside a larger array, so that rows start at unaligned addresses.
    Offset,
}

impl Storage {
    pub const ALL: [Self; 6] =
        [Self::Dense, Self::Transposed, Self::ColumnMajor, Self::Reversed, Self::Stepped, Self::Offset];

    /// A view that shows `values`. The gaps in its buffer hold a value that spoils any result that reads it.
    pub fn view(self, device: &Device, values: &ArrayD<f64>, dtype: DType) -> Array {
        let rank = values.ndim();
        // Both orders are their own inverses.
        let permuted = |order: Vec<usize>| {
            let axes: Vec<isize> = order.iter().map(|&axis| axis as isize).collect();
            upload(device, &values.clone().permuted_axes(order), dtype).permute_dims(&axes[..])
        };
        let embedded = |start: usize, step: usize| {
            let placing = |axis: usize| if axis == 0 || axis == rank - 1 { (start, step) } else { (0, 1) };
            let slices: Vec<Slice> = (0..rank)
                .map(|axis| {
                    let (start, step) = placing(axis);
                    Slice::from(start..start + values.shape()[axis] * step).step_by(step as isize)
                })
                .collect();
            let shape: Vec<usize> = slices.iter().map(|slice| (slice.end.unwrap() + slice.start) as usize).collect();
            let mut buffer = ArrayD::from_elem(shape, if dtype.is_float() { f64::NAN } else { 255.0 });
            buffer.slice_each_axis_mut(|axis| slices[axis.axis.index()]).assign(values);
            let indices: Vec<Index> = slices
                .iter()
                .map(|slice| Index::Range { start: Some(slice.start), stop: slice.end, step: slice.step })
                .collect();
            upload(device, &buffer, dtype).slice(&indices[..])
        };
        match self {
            Self::Transposed if rank >= 2 => permuted((0..rank - 2).chain([rank - 1, rank - 2]).collect()),
            Self::Dense | Self::Transposed => upload(device, values, dtype),
            Self::ColumnMajor => permuted((0..rank).rev().collect()),
            Self::Reversed => {
                upload(device, &values.slice_each_axis(|_| Slice::new(0, None, -1)).to_owned(), dtype).flip(..)
            }
            Self::Stepped => embedded(0, 2),
            Self::Offset => embedded(1, 1),
        }
    }
}
