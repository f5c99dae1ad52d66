//! A genetic algorithm, in which parents and children compete for the places in the population.

use gridstride::{Array, DType, Result, concat, s};

use crate::fitness::Fitness;
use crate::mixture::{COMPONENTS, GENES};

pub struct Evolution<'a> {
    /// `[individuals, COMPONENTS, GENES]`, best first.
    pub population: Array,
    pub scores: Array,
    fitness: &'a Fitness,
    dice: Dice<'a>,
}

impl<'a> Evolution<'a> {
    pub fn new(fitness: &'a Fitness, samples: &'a Array, individuals: usize, seed: u64) -> Result<Self> {
        let mut dice = Dice { samples, individuals, seed };
        let population = dice.newcomers()?;
        let (scores, order) = fitness.of(&population)?.top_k(individuals, 0);
        Ok(Self { population: population.take(&order, 0), scores, fitness, dice })
    }

    pub fn step(&mut self) -> Result<()> {
        let (dice, individuals) = (&mut self.dice, self.population.shape()[0]);
        // The population is sorted, so the least of some random places wins their tournament.
        let [mother, father] = [(); 2].map(|()| self.population.take(&dice.below(individuals, &[3]).min(1), 0));
        let crossed = dice.chance(0.3, &[COMPONENTS, 1]).select(father, mother);
        // Steps of many sizes serve both the search at the start and the polish at the end.
        let step = (-4.5 * dice.uniform(&[1, 1])).exp() * dice.chance(0.3, &[COMPONENTS, GENES]);
        let mutated = crossed + step * dice.normal(&[COMPONENTS, GENES]);
        let children = dice.chance(0.03, &[COMPONENTS, 1]).select(dice.newcomers()?, mutated);

        let (scores, order) = concat([&self.scores, &self.fitness.of(&children)?], 0).top_k(individuals, 0);
        (self.population, self.scores) = (concat([&self.population, &children], 0).take(&order, 0), scores);
        gridstride::eval([&self.population, &self.scores])
    }
}

/// Random numbers, of some shape for each individual.
struct Dice<'a> {
    samples: &'a Array,
    individuals: usize,
    seed: u64,
}

impl Dice<'_> {
    fn next(&mut self, shape: &[usize]) -> (Vec<usize>, u64) {
        self.seed = self.seed.wrapping_add(1);
        ([&[self.individuals], shape].concat(), self.seed)
    }

    fn uniform(&mut self, shape: &[usize]) -> Array {
        let (shape, seed) = self.next(shape);
        Array::uniform(self.samples.device(), shape, seed, DType::F32)
    }

    fn normal(&mut self, shape: &[usize]) -> Array {
        let (shape, seed) = self.next(shape);
        Array::normal(self.samples.device(), shape, seed, DType::F32)
    }

    fn chance(&mut self, probability: f64, shape: &[usize]) -> Array {
        self.uniform(shape).less(probability)
    }

    fn below(&mut self, limit: usize, shape: &[usize]) -> Array {
        (self.uniform(shape) * limit).astype(DType::I32).minimum(limit - 1)
    }

    /// Individuals whose components are round, equally heavy, and centred on random samples.
    fn newcomers(&mut self) -> Result<Array> {
        let mut genes = Array::zeros(self.samples.device(), [self.individuals, COMPONENTS, GENES], DType::F32);
        genes.set(s![.., .., 1..3], self.samples.take(&self.below(self.samples.shape()[0], &[COMPONENTS]), 0))?;
        Ok(genes)
    }
}
