//! Measures a device's own [`Tuning`], and keeps what proves faster than the default.

mod paces;
mod report;
mod stopwatch;
mod workloads;

pub use report::TuningReport;

use crate::error::{Result, ensure};
use crate::hal::Tuning;
use crate::{Backend, Device, DeviceKind};
use report::Comparison;
use stopwatch::Stopwatch;
use workloads::Workload;

/// A candidate must save this share of the time on average, and may add no more than that to any workload. Less is noise.
const MARGIN: f64 = 0.04;
/// How often a promising candidate is timed again on a workload, while it seems slower.
const SECOND_OPINIONS: usize = 3;
/// What a launch may take: a tenth of the time after which Windows resets a GPU.
const LAUNCH_SECONDS: f64 = 0.2;

impl Device {
    /// Measures how to share products, reductions, scans and sorts on this GPU, in up to about a minute. Nothing else
    /// should use the GPU meanwhile. `progress` gets the share that is done, from 0 to 1, and what comes next.
    ///
    /// The result is used from now on, and is [cached](TuningReport::path) for later openings of the same device and
    /// driver. It can change the order of sums, and so their last bits.
    pub fn tune(&self, mut progress: impl FnMut(f32, &str)) -> Result<TuningReport> {
        ensure!(self.info().backend() != Backend::Cpu, Argument, "{} is no GPU, and has nothing to tune", self.info());
        let before = self.runtime().tuning();
        let measured = measure(&mut Stopwatch::new(self, &mut progress));
        self.runtime().set_tuning(measured.as_ref().map_or(before, |(tuning, _)| *tuning));
        self.release_memory();
        let (tuning, comparisons) = measured?;
        Ok(TuningReport { path: tuning.save(self.info())?, comparisons })
    }
}

fn measure(watch: &mut Stopwatch<'_>) -> Result<(Tuning, Vec<Comparison>)> {
    let device = watch.device;
    let mut tuning = Tuning::default_for(device.info());

    watch.begin(0.0..0.05, 1, "sizes");
    let (side, seconds) = workloads::side_of_products(watch, &tuning)?;
    let length = workloads::length_of_streams(watch, &tuning)?;
    // No watchdog minds an emulated device.
    if device.info().kind() != DeviceKind::Emulated {
        tuning.launch_cost = (2.0 * (side as f64).powi(3) / seconds * LAUNCH_SECONDS) as u64;
    }

    let candidates = paces::candidates(watch, 0.05..0.35, &tuning, side, length)?;
    let products = workloads::products(device, side)?;
    watch.begin(0.35..0.8, products.len() * (candidates.len() + 1), "products");
    let (tuning, mut comparisons) = choose(watch, tuning, &candidates, &products)?;

    let usual = tuning.enough_groups;
    let candidates = [usual / 32, usual / 4, usual * 4].map(|enough_groups| Tuning { enough_groups, ..tuning });
    let streams = workloads::streams(device, length)?;
    watch.begin(0.8..1.0, streams.len() * (candidates.len() + 1), "reductions, scans and sorts");
    let (tuning, more) = choose(watch, tuning, &candidates, &streams)?;
    comparisons.extend(more);
    Ok((tuning, comparisons))
}

/// The fastest candidate that slows no workload down, or else the `usual` profile.
fn choose(
    watch: &mut Stopwatch<'_>,
    usual: Tuning,
    candidates: &[Tuning],
    workloads: &[Workload],
) -> Result<(Tuning, Vec<Comparison>)> {
    let mut trials: Vec<_> = candidates.iter().map(|candidate| (candidate, Vec::new())).collect();
    let mut unchanged = Vec::new();
    // One workload's times are taken together, since a GPU's clock drifts.
    for workload in workloads {
        let before = watch.time(&usual, workload)?;
        unchanged.push(Comparison { name: workload.name.clone(), before, after: before });
        for (candidate, comparisons) in &mut trials {
            comparisons.push(Comparison {
                name: workload.name.clone(),
                before,
                after: watch.time(candidate, workload)?,
            });
        }
    }
    trials.sort_by(|(_, one), (_, other)| mean_ratio(one).total_cmp(&mean_ratio(other)));
    for (candidate, mut comparisons) in
        trials.into_iter().filter(|(_, comparisons)| mean_ratio(comparisons) < 1.0 - MARGIN)
    {
        for (comparison, workload) in comparisons.iter_mut().zip(workloads) {
            // Every workload gets one, so that a slow moment cannot pass for a gain.
            for _ in 0..SECOND_OPINIONS {
                comparison.before = comparison.before.min(watch.time(&usual, workload)?);
                comparison.after = comparison.after.min(watch.time(candidate, workload)?);
                if comparison.ratio() <= 1.0 + MARGIN {
                    break;
                }
            }
        }
        if are_a_gain(&comparisons) {
            return Ok((*candidate, comparisons));
        }
    }
    Ok((usual, unchanged))
}

fn mean_ratio(comparisons: &[Comparison]) -> f64 {
    (comparisons.iter().map(|comparison| comparison.ratio().ln()).sum::<f64>() / comparisons.len() as f64).exp()
}

fn are_a_gain(comparisons: &[Comparison]) -> bool {
    mean_ratio(comparisons) < 1.0 - MARGIN && comparisons.iter().all(|comparison| comparison.ratio() <= 1.0 + MARGIN)
}

#[test]
fn a_gain_is_clear_and_at_no_workload_s_cost() {
    let judge = |afters: &[f64]| {
        are_a_gain(
            &afters.iter().map(|&after| Comparison { name: String::new(), before: 1.0, after }).collect::<Vec<_>>(),
        )
    };
    assert!(judge(&[0.5, 1.0, 1.02]));
    assert!(!judge(&[0.1, 0.1, 1.1]));
    assert!(!judge(&[0.98, 0.99, 0.97]));
}
