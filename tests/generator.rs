//! How a generator's draws relate to each other. `tools/compare_random.py` tests their distributions against SciPy.

use gridstride::{Array, DType, Generator, stack};

use crate::common::{devices, download};

const COUNT: usize = 20_000;

fn draws(random: &mut Generator) -> Vec<Array> {
    let logits = Array::from_slice(random.uniform([0], DType::F32).device(), [3], &[0.0_f32, 1.0, 0.5]);
    let draws = [
        random.uniform([COUNT], DType::F32),
        random.uniform([COUNT], DType::F32),
        random.normal([COUNT], DType::F32),
        random.integers([COUNT], -5..5, DType::I8),
        random.bernoulli([COUNT], 0.5),
        random.exponential([COUNT], DType::F32),
        random.categorical([COUNT], &logits),
        random.permutation(COUNT),
        random.choice([COUNT], 3, true, Some(&logits)),
    ];
    draws.map(|draw| draw.astype(DType::F32)).into()
}

#[test]
fn weights_whose_sum_overflows_give_the_same_choices() {
    for device in devices() {
        let [small, large] = [1.0, 2_f32.powi(127)].map(|weight| {
            let weights = Array::from_slice(device, [3], &[weight; 3]);
            Generator::new(device, 1).choice([40], 3, true, Some(&weights)).to_vec::<i32>().unwrap()
        });
        assert_eq!(small, large, "{device:?}");
    }
}

#[test]
fn successive_draws_and_split_generators_are_uncorrelated() {
    let mut parent = Generator::new(&devices()[0], 0);
    let mut generators = [parent.split(), parent.split(), parent, Generator::new(&devices()[0], 1)];
    let correlations = download(&stack(generators.iter_mut().flat_map(draws), 0).corrcoef());
    for (at, correlation) in correlations.indexed_iter().filter(|(at, _)| at[0] != at[1]) {
        assert!(correlation.abs() * (COUNT as f64).sqrt() < 4.5, "draws {} and {}: {correlation}", at[0], at[1]);
    }
}

#[test]
fn whole_draws_are_the_same_on_every_device_and_in_a_clone() {
    let whole = |mut random: Generator| {
        [
            random.uniform([99], DType::F32),
            random.integers([99], 3..=900, DType::U16),
            random.integers::<i32>([99], .., DType::I32),
        ]
        .map(|draw| download(&draw))
    };
    let first = Generator::new(&devices()[0], u64::MAX);
    let want = whole(first.clone());
    assert_eq!(whole(first), want);
    devices().iter().for_each(|device| assert_eq!(whole(Generator::new(device, u64::MAX)), want, "{}", device.info()));
}

#[test]
fn certain_and_impossible_events_are_so() {
    let device = &devices()[0];
    let mut random = Generator::new(device, 2);
    let chances = Array::from_slice(device, [2], &[0.0_f32, 1.0]);
    assert_eq!(random.bernoulli([COUNT, 2], &chances).sum(0).to_vec::<i32>().unwrap(), [0, COUNT as i32]);
    let rows = Array::arange(device, 0, 12, 1, DType::I32).reshape([6, 2]);
    assert_eq!(download(&random.shuffled(&rows, 0).sort(0)), download(&rows));
    assert_eq!(random.choice([5], 5, false, None).sort(0).to_vec::<i32>().unwrap(), [0, 1, 2, 3, 4]);
    assert_eq!(random.permutation(0).shape(), [0]);
}
