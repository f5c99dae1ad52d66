//! Judges a result: by the CPU backend's in `float64`, or by the workload's own residual.

use gridstride::formula::{Formula, Input};
use gridstride::{Array, DType, Device};

use super::call::Call;
use super::inputs::{Named, random_bits};
use super::setback::{Setback, Status};
use super::workload::Workload;

const SAMPLES: usize = 4096;
/// So many of the samples are evenly spaced, for a peer to give too. The others are at random.
const SHARED_SAMPLES: usize = 16;
/// Feeding back can be chaotic, so that no float32 run stays near the reference for long.
const CHECKED_STEPS: usize = 2;
/// LAPACK's tests allow this of a residual in units of rounding errors.
const MAX_RESIDUAL: f64 = 30.0;

pub fn checked_steps(workload: &Workload) -> usize {
    workload.steps().min(CHECKED_STEPS)
}

/// Some elements of a result, from all over it.
pub struct Samples {
    shape: Vec<usize>,
    is_float: bool,
    values: Vec<f64>,
}

impl Samples {
    pub fn of(result: &Array, host: &Device) -> Result<Self, Setback> {
        let places: Vec<u32> = places(result.len()).into_iter().map(|place| place as u32).collect();
        let places = Array::from_slice(result.device(), [places.len()], &places);
        let picked = result.reshape([result.len()]).take(&places, 0).to_device(host)?;
        // One number that both parts show in.
        let picked = if picked.dtype().is_complex() { picked.real() + 0.5 * picked.imag() } else { picked };
        let values = picked.astype(DType::F64).to_vec()?;
        Ok(Self { shape: result.shape().to_vec(), is_float: result.dtype().finfo().is_some(), values })
    }

    pub fn shared(&self) -> Vec<f64> {
        self.values.iter().take(SHARED_SAMPLES).copied().collect()
    }

    /// The median size. Beside a function's zero, errors scale with that rather than with the element.
    fn typical(&self) -> f64 {
        let mut sizes: Vec<_> = self.values.iter().map(|value| value.abs()).filter(|size| size.is_normal()).collect();
        sizes.sort_by(f64::total_cmp);
        sizes.get(sizes.len() / 2).copied().unwrap_or(0.0)
    }

    /// How these differ from the reference's, if by more than `dtype` rounds.
    fn difference(&self, reference: &Self, dtype: DType) -> Option<String> {
        if self.shape != reference.shape {
            return Some(format!("the result has shape {:?}, and the reference {:?}", self.shape, reference.shape));
        }
        let (tolerance, typical) = (if reference.is_float { rounding(dtype).1 } else { 0.0 }, reference.typical());
        let pairs = self.values.iter().zip(&reference.values);
        places(self.shape.iter().product()).into_iter().zip(pairs).find_map(|(place, (&got, &want))| {
            let slack = if want.is_finite() { tolerance * (want.abs() + typical) } else { 0.0 };
            let agrees = got == want || (got.is_nan() && want.is_nan()) || (got - want).abs() <= slack;
            (!agrees).then(|| format!("element {place} is {got:e}, and the reference has {want:e} ± {slack:.1e}"))
        })
    }
}

fn places(len: usize) -> Vec<usize> {
    let even = |sample: usize| (sample as u64 * (len as u64 - 1) / (SHARED_SAMPLES as u64 - 1)) as usize;
    let random = |sample: usize| if len <= SAMPLES { sample } else { (random_bits(0, sample) % len as u64) as usize };
    (0..SHARED_SAMPLES).filter(|_| len > 0).map(even).chain((0..len.min(SAMPLES)).map(random)).collect()
}

/// The type's epsilon, and the relative error that a whole workload in it may have.
fn rounding(dtype: DType) -> (f64, f64) {
    match dtype {
        DType::F16 => (2_f64.powi(-10), 1e-2),
        DType::BF16 => (2_f64.powi(-7), 2e-2),
        DType::F64 => (f64::EPSILON, 1e-11),
        _ => (f32::EPSILON.into(), 5e-5),
    }
}

fn widened(inputs: &Named) -> Named {
    let widen = |array: &Array| match array.dtype() {
        dtype if dtype.is_float() => array.astype(DType::F64),
        dtype if dtype.is_complex() => array.astype(DType::C128),
        _ => array.clone(),
    };
    inputs.iter().map(|(name, array)| (name.clone(), widen(array))).collect()
}

pub struct Check<'a> {
    pub workload: &'a Workload,
    pub dtype: DType,
    pub host: &'a Device,
    pub inputs: &'a Named,
    /// Computed for the first device that needs it.
    pub reference: &'a mut Option<Result<Samples, Setback>>,
}

impl Check<'_> {
    /// Passes a result of the [`checked_steps`], and gives its samples unless other results would be right too.
    pub fn verify(&mut self, result: &Array) -> Result<Option<Samples>, Setback> {
        if let Some(residual) = &self.workload.residual {
            return self.verify_residual(residual, result).map(|()| None);
        }
        let (workload, host) = (self.workload, self.host);
        let on_host = |inputs: &Named| {
            let samples = || Samples::of(&Call::new(workload, host, inputs)?.run(checked_steps(workload))?, host);
            samples().map_err(|setback| Status::Unverified.because(format!("on the CPU, {}", setback.reason)))
        };
        let samples = Samples::of(result, host)?;
        let reference = self.reference.get_or_insert_with(|| on_host(&widened(self.inputs)));
        let reference = reference.as_ref().map_err(Setback::clone)?;
        let Some(difference) = samples.difference(reference, self.dtype) else { return Ok(Some(samples)) };
        Err(match on_host(self.inputs)?.difference(reference, self.dtype) {
            Some(_) => Status::Unverified.because(format!("the CPU strays too in {}: {difference}", self.dtype)),
            None => Status::Failed.because(difference),
        })
    }

    fn verify_residual(&self, residual: &str, result: &Array) -> Result<(), Setback> {
        let mut arrays = self.inputs.clone();
        arrays.push(("result".into(), result.to_device(self.host)?));
        let arrays = widened(&arrays).into_iter().map(|(name, array)| (name, Input::from(array)));
        let inputs = arrays.chain([("eps".into(), rounding(self.dtype).0.into())]);
        let worst = Formula::parse(residual)?.evaluate(self.host, inputs)?.astype(DType::F64).abs().max(..).item()?;
        match worst {
            ..=MAX_RESIDUAL => Ok(()),
            _ => Err(Status::Failed.because(format!("the residual is {worst:.3e}, past {MAX_RESIDUAL}"))),
        }
    }
}

#[test]
fn samples_agree_within_rounding_and_no_further() {
    let host = Device::cpu();
    let samples = |values: &[f32]| Samples::of(&Array::from_slice(&host, [values.len()], values), &host).ok().unwrap();
    let right: Vec<f32> = (0..100_000).map(|n| (n as f32).sin()).collect();
    let differs = |change: fn(usize, f32) -> f32| {
        let changed: Vec<_> = right.iter().enumerate().map(|(place, &value)| change(place, value)).collect();
        samples(&changed).difference(&samples(&right), DType::F32).is_some()
    };
    assert!(!differs(|_, value| value + 1e-6));
    assert!(differs(|_, value| value * 1.001));
    assert!(differs(|place, value| if place == 99_999 { f32::NAN } else { value }));
    assert!(differs(|place, value| if place % 256 == 77 { 0.0 } else { value }));
    assert!(samples(&right[1..]).difference(&samples(&right), DType::F32).is_some());
}
