//! The CPU's transform of one line in a browser. It takes a few of `rustfft`'s algorithms, since the planner would bring all
//! of them into the wasm module, and it treats real numbers as complex ones.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use num_complex::Complex;
use rustfft::algorithm::butterflies::{Butterfly1, Butterfly2, Butterfly3, Butterfly5, Butterfly7};
use rustfft::algorithm::{BluesteinsAlgorithm, MixedRadix, Radix4};
use rustfft::{Fft, FftDirection, FftNum};

use super::transform::Kind;

#[derive(Clone)]
pub(super) struct Planned<T> {
    kind: Kind,
    plan: Arc<dyn Fft<T>>,
}

fn plan<T: FftNum>(length: usize, direction: FftDirection) -> Arc<dyn Fft<T>> {
    let first: Arc<dyn Fft<T>> = match length {
        _ if length.is_power_of_two() => {
            let base: Arc<dyn Fft<T>> = match length.ilog2() % 2 {
                0 => Arc::new(Butterfly1::new(direction)),
                _ => Arc::new(Butterfly2::new(direction)),
            };
            Arc::new(Radix4::new_with_base(length.ilog2() / 2, base))
        }
        _ if length.is_multiple_of(3) => Arc::new(Butterfly3::new(direction)),
        _ if length.is_multiple_of(5) => Arc::new(Butterfly5::new(direction)),
        _ if length.is_multiple_of(7) => Arc::new(Butterfly7::new(direction)),
        _ => Arc::new(BluesteinsAlgorithm::new(length, plan((2 * length - 1).next_power_of_two(), direction))),
    };
    match length / first.len() {
        1 => first,
        rest => Arc::new(MixedRadix::new(first, plan(rest, direction))),
    }
}

impl<T: FftNum + Pod> Planned<T> {
    pub fn new(kind: Kind, length: usize) -> Self {
        Self { kind, plan: plan(length, if kind.is_inverse() { FftDirection::Inverse } else { FftDirection::Forward }) }
    }

    pub fn scratch_len(&self) -> usize {
        self.plan.len() + self.plan.get_inplace_scratch_len()
    }

    /// Transforms one line. A complex one stays in place.
    pub fn run(&self, input: &mut [T], output: &mut [T], scratch: &mut [Complex<T>]) {
        let (length, (line, scratch)) = (self.plan.len(), scratch.split_at_mut(self.plan.len()));
        match self.kind {
            Kind::Forward | Kind::Inverse => self.plan.process_with_scratch(cast_slice_mut(input), scratch),
            Kind::FromReal => {
                line.iter_mut().zip(input).for_each(|(place, number)| *place = Complex::from(*number));
                self.plan.process_with_scratch(line, scratch);
                // A frequency that is its own opposite is real.
                [0, length / 2].into_iter().filter(|k| 2 * k % length == 0).for_each(|k| line[k].im = T::zero());
                output.copy_from_slice(&cast_slice(line)[..output.len()]);
            }
            Kind::ToReal => {
                for (k, &number) in cast_slice::<_, Complex<T>>(input).iter().enumerate() {
                    let number = if 2 * k % length == 0 { number.re.into() } else { number };
                    (line[k], line[(length - k) % length]) = (number, number.conj());
                }
                self.plan.process_with_scratch(line, scratch);
                output.iter_mut().zip(line).for_each(|(place, number)| *place = number.re);
            }
        }
    }
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::super::plans;
    use super::{Complex, Kind, Planned};

    #[test]
    fn every_length_agrees_with_the_full_planner() {
        for (kind, length) in
            Kind::ALL.into_iter().flat_map(|kind| (1..130).chain([1009, 2310]).map(move |n| (kind, n)))
        {
            let numbers = |kind: Kind| kind.extent(length) * if kind == Kind::ToReal { 1 } else { 2 };
            let input: Vec<_> = (0..numbers(kind.opposite())).map(|k| (k as f64 * 0.7 + 1.0).powi(2).sin()).collect();
            let (mut given, mut made) = ([input.clone(), input], [(); 2].map(|()| vec![0.0; numbers(kind)]));
            let (few, full) = (Planned::new(kind, length), plans::Planned::new(kind, length));
            few.run(&mut given[0], &mut made[0], &mut vec![Complex::default(); few.scratch_len()]);
            full.run(&mut given[1], &mut made[1], &mut vec![Complex::default(); full.scratch_len()]);
            let [got, want] = if kind == kind.complex() { given } else { made };
            assert!(got.iter().zip(want).all(|(got, want)| (got - want).abs() < 1e-11), "{} of {length}", kind.name());
        }
    }
}
