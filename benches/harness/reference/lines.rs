//! Operations whose elements depend on a whole line of their operand. Each works along the last axis.

use std::cell::RefCell;
use std::collections::HashMap;

use super::node::{Estimate, Limits, Node, PIECE, Total};

type Result<T> = std::result::Result<T, String>;

/// The view of `x` that has this axis last.
pub fn with_last(x: &Node, axis: usize) -> Node {
    x.arrange((0..x.rank()).filter(|&other| other != axis).chain([axis]).map(Some))
}

/// Runs an operation along any axis.
pub fn along(x: &Node, axis: usize, operation: impl FnOnce(Node) -> Result<Node>) -> Result<Node> {
    let last = x.rank() - 1;
    Ok(operation(with_last(x, axis))?.arrange((0..axis).chain([last]).chain(axis..last).map(Some)))
}

/// An array like `x`, each line of which is studied once, for all of its elements.
fn by_lines<T: 'static>(
    x: &Node,
    sources: &[&Node],
    study: impl Fn(&[isize], &Limits) -> Result<T> + 'static,
    element: impl Fn(&T, &[isize], usize, &Limits) -> Result<Estimate> + 'static,
) -> Result<Node> {
    let known = RefCell::new(HashMap::new());
    Node::computed(x.shape().to_vec(), sources, move |at, limits| {
        let (line, place) = at.split_at(at.len() - 1);
        if !known.borrow().contains_key(line) {
            known.borrow_mut().insert(line.to_vec(), study(line, limits)?);
        }
        element(&known.borrow()[line], line, place[0] as usize, limits)
    })
}

fn extent(x: &Node) -> usize {
    x.shape()[x.rank() - 1]
}

pub fn cumsum(x: Node) -> Result<Node> {
    let [whole, piece] = [x.clone(), x.clone()];
    let before_each_piece = move |line: &[isize], limits: &Limits| {
        let (mut total, mut totals) = (Total::default(), Vec::new());
        for start in (0..extent(&whole)).step_by(PIECE) {
            totals.push(total);
            whole.walk(line, start..extent(&whole).min(start + PIECE), limits, |term| total.add(term, limits))?;
        }
        Ok(totals)
    };
    by_lines(&x, &[&x], before_each_piece, move |totals, line, place, limits| {
        let mut total = totals[place / PIECE];
        piece.walk(line, place / PIECE * PIECE..place + 1, limits, |term| total.add(term, limits))?;
        Ok(total.estimate(limits))
    })
}

/// No sorted element moves further than the worst of the elements does.
pub fn sort(x: Node) -> Result<Node> {
    let source = x.clone();
    let sorted = move |line: &[isize], limits: &Limits| {
        let (mut values, mut slack) = (Vec::new(), 0.0);
        source.walk(line, 0..extent(&source), limits, |term| {
            values.push(if term.value.is_nan() { f64::NAN.abs() } else { term.value });
            slack = term.slack.max(slack);
        })?;
        values.sort_unstable_by(f64::total_cmp);
        Ok((values, slack))
    };
    by_lines(&x, &[&x], sorted, |(values, slack), _, place, _| Ok(Estimate { value: values[place], slack: *slack }))
}

/// The slack reaches every place whose element could be the extreme after rounding.
pub fn place_of_extreme(x: &Node, largest: bool) -> Result<Node> {
    let (source, sign) = (x.clone(), if largest { -1.0 } else { 1.0 });
    Node::computed(x.shape()[..x.rank() - 1].to_vec(), &[x], move |line, limits| {
        let mut terms = Vec::new();
        source
            .walk(line, 0..extent(&source), limits, |term| terms.push(Estimate { value: sign * term.value, ..term }))?;
        let first_least = (0..terms.len()).reduce(|best, k| if terms[k].value < terms[best].value { k } else { best });
        let best = terms.iter().position(|term| term.value.is_nan()).or(first_least).ok_or("an axis is empty")?;
        let rivals =
            (0..terms.len()).filter(|&k| terms[k].value - terms[k].slack < terms[best].value + terms[best].slack);
        Ok(Estimate { value: best as f64, slack: rivals.map(|k| k.abs_diff(best)).max().unwrap_or(0) as f64 })
    })
}

/// The indices count as exact, so a workload must compute them without rounding: by scaling with a power of two.
pub fn index_add(x: &Node, indices: &Node, values: &Node, axis: usize) -> Result<Node> {
    let [count] = *indices.shape() else { return Err("the reference takes only a vector of indices".into()) };
    let mut shape = x.shape().to_vec();
    shape[axis] = count;
    let values = with_last(&values.broadcast_to(&shape), axis);
    along(x, axis, |x| {
        let [start, bins, terms] = [&x, indices, &values].map(Node::clone);
        let totals = move |line: &[isize], limits: &Limits| {
            let (mut totals, mut places) = (Vec::new(), Vec::new());
            start.walk(line, 0..extent(&start), limits, |term| {
                let mut total = Total::default();
                total.add(term, limits);
                totals.push(total);
            })?;
            let len = totals.len() as f64;
            bins.walk(&[], 0..count, limits, |index| {
                places.push(index.value + if index.value < 0.0 { len } else { 0.0 })
            })?;
            if !places.iter().all(|place| (0.0..len).contains(place)) {
                return Err("an index is beyond what the reference expects".into());
            }
            let mut places = places.into_iter();
            terms.walk(line, 0..count, limits, |term| {
                places.next().into_iter().for_each(|place| totals[place as usize].add(term, limits));
            })?;
            Ok(totals)
        };
        by_lines(&x, &[&x, indices, &values], totals, |totals, _, place, limits| Ok(totals[place].estimate(limits)))
    })
}
