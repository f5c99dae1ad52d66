//! A generator's distributions for calls by name. Each is the first draw of a generator with that seed.

use super::{Generator, seed};
use crate::dtype::DType;
use crate::engine::{Arguments, Array, Entry, Operation, Value};
use crate::error::{Result, ensure, error};
use crate::ops::composed::short;
use crate::scalar::Scalar;

const MAX_SEEDS: usize = 1 << 20;

pub(super) fn operations() -> Vec<Operation> {
    let seeded = |operation: Operation| operation.required_attribute("shape|size").required_attribute("seed");
    vec![
        seeded(short("integers", integers).required_attribute("low").required_attribute("high"))
            .attribute("dtype", DType::I32)
            .description(
                "Random integers from `low` up to but not including `high`, which are the same on every device.",
            ),
        seeded(
            short("bernoulli", |a| {
                let (shape, probability) = (shape(a)?, a.get::<Value>("p")?.into_operand(a.device, None)?);
                Ok(generator(a)?.bernoulli(shape, probability))
            })
            .operand("p"),
        )
        .description("Random truth values, which are true with the probability `p`."),
        seeded(short("exponential", |a| Ok(generator(a)?.exponential(shape(a)?, a.get("dtype")?))))
            .attribute("dtype", DType::F32)
            .description("Random waiting times with mean 1."),
        (short("categorical", categorical)
            .operand("logits")
            .required_attribute("seed")
            .attribute("shape|size", None::<usize>))
        .description("Random classes, by the softmax of the last axis. By default there is one for each row."),
        (short("permutation", permutation).operand("x").required_attribute("seed").attribute("axis", 0))
            .description("An array shuffled along an axis, or for a number, the integers below it."),
        (seeded(short("choice", choice).operand("a")).attribute("replace", true).optional_operand("p", None::<f64>))
            .description("Random rows of an array, or integers below a number. The weights `p` need not sum to 1."),
        (Operation::shorthand("split_seed").required_attribute("seed").attribute("count", 2))
            .description("A tuple of seeds whose random numbers are independent.")
            .entered_by(Entry::Any(|a| {
                let (mut parent, count) = (generator(a)?, a.get::<usize>("count")?);
                ensure!(count <= MAX_SEEDS, Limit, "{count} seeds are more than the limit of {MAX_SEEDS}");
                Ok(Value::named_tuple(&[], (0..count).map(|_| Value::Number(parent.split_seed().into()))))
            })),
    ]
}

pub(in crate::ops) fn generator(a: &mut Arguments<'_>) -> Result<Generator> {
    Ok(Generator::new(a.device, seed(a)?))
}

fn shape(a: &mut Arguments<'_>) -> Result<Vec<usize>> {
    a.get("shape")
}

fn integers(a: &mut Arguments<'_>) -> Result<Array> {
    let mut end = |name| a.convert(name, |end| end.read::<Scalar>()?.integer().ok_or_else(|| end.is_not("an integer")));
    let range = end("low")?..end("high")?;
    Ok(generator(a)?.integers(shape(a)?, range, a.get("dtype")?))
}

fn categorical(a: &mut Arguments<'_>) -> Result<Array> {
    let logits = a.array("logits", None)?;
    let rows = || logits.shape()[..logits.ndim().saturating_sub(1)].to_vec();
    Ok(generator(a)?.categorical(a.get::<Option<Vec<usize>>>("shape")?.unwrap_or_else(rows), &logits))
}

fn permutation(a: &mut Arguments<'_>) -> Result<Array> {
    Ok(match a.get("x")? {
        count @ Value::Number(_) => generator(a)?.permutation(count.read()?),
        x => generator(a)?.shuffled(x.into_array(a.device, None)?, a.axis()?),
    })
}

fn choice(a: &mut Arguments<'_>) -> Result<Array> {
    let (mut random, shape, replace, weights) =
        (generator(a)?, shape(a)?, a.get("replace")?, a.optional_array("p", None)?);
    let mut indices = |population| random.choice(&shape, population, replace, weights.as_ref());
    Ok(match a.get("a")? {
        population @ Value::Number(_) => indices(population.read()?),
        rows => {
            let rows = rows.into_array(a.device, None)?;
            let &population =
                rows.shape().first().ok_or_else(|| error!(Shape, "shape [] has no rows to choose from"))?;
            rows.take(&indices(population), 0)
        }
    })
}
