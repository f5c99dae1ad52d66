//! Makes two steps of float arithmetic one on the CPU, where the value between them costs more to store than to compute.

use super::{Form, Op, Program, Step, Value, forms};

/// The operations that pair, by their WGSL.
const OPERATORS: [&str; 3] = ["a + b", "a - b", "a * b"];

/// For each operator, its value `t` for `a` and `b` in `t + c`, `t - c`, `t * c` and `c - t`. Each operation still rounds.
macro_rules! pairs {
    ($($operator:tt)*) => {
        [$([
            forms![F32 | F64("", "", |a: T, b: T, c: T| (a $operator b) + c)],
            forms![F32 | F64("", "", |a: T, b: T, c: T| (a $operator b) - c)],
            forms![F32 | F64("", "", |a: T, b: T, c: T| (a $operator b) * c)],
            forms![F32 | F64("", "", |a: T, b: T, c: T| c - (a $operator b))],
        ]),*]
    };
}

static PAIRS: [[&[Form]; 4]; 3] = pairs!(+ - *);

/// A step's place among [`OPERATORS`], and its two arguments.
fn arithmetic(step: Step) -> Option<(usize, [Value; 2])> {
    let Op::Apply(form, [a, b, _]) = step.op else { return None };
    let operator = OPERATORS.iter().position(|&text| text == form.wgsl)?;
    (form.user.is_none() && form.dtype == step.dtype).then_some((operator, [a, b]))
}

fn arguments(op: &mut Op) -> &mut [Value] {
    match op {
        Op::Apply(_, values) => values,
        Op::Lookup(_, address) => std::slice::from_mut(address),
        Op::Input(_) | Op::Constant(_) | Op::Argument(_) => &mut [],
    }
}

impl Program {
    /// The same results, to the bit, in fewer steps.
    pub(super) fn paired(mut self) -> Self {
        let mut readers = vec![0_usize; self.steps.len()];
        self.results.iter().for_each(|&value| readers[usize::from(value)] += 1);
        for step in &mut self.steps {
            let used = if arithmetic(*step).is_some() { 2 } else { 3 };
            arguments(&mut step.op).iter().take(used).for_each(|&value| readers[usize::from(value)] += 1);
        }
        let mut is_absorbed = vec![false; self.steps.len()];
        for k in 0..self.steps.len() {
            if let Some((first, op)) = self.pair(self.steps[k], &readers) {
                (is_absorbed[first], self.steps[k].op) = (true, op);
            }
        }
        self.without(&is_absorbed)
    }

    /// An earlier step that only this one reads, and what does the work of both.
    fn pair(&self, step: Step, readers: &[usize]) -> Option<(usize, Op)> {
        let (second, values) = arithmetic(step)?;
        (0..2).find_map(|side| {
            let earlier = usize::from(values[side]);
            let (first, [a, b]) = arithmetic(self.steps[earlier]).filter(|_| readers[earlier] == 1)?;
            let is_subtracted = side == 1 && OPERATORS[second] == "a - b";
            let forms = PAIRS[first][if is_subtracted { 3 } else { second }];
            let form = forms.iter().find(|form| form.dtype == step.dtype)?;
            Some((earlier, Op::Apply(form, [a, b, values[1 - side]])))
        })
    }

    fn without(self, is_dropped: &[bool]) -> Self {
        let (mut kept, mut numbers) = (Self::default(), Vec::new());
        for (mut step, &is_dropped) in self.steps.into_iter().zip(is_dropped) {
            numbers.push(kept.steps.len() as Value);
            if !is_dropped {
                arguments(&mut step.op).iter_mut().for_each(|value| *value = numbers[usize::from(*value)]);
                kept.steps.push(step);
            }
        }
        kept.results = self.results.iter().map(|&value| numbers[usize::from(value)]).collect();
        kept
    }
}
