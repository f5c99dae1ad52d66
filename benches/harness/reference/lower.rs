//! Gives terms NumPy's meaning, as views, elementwise maps and folds.

use std::collections::HashMap;

use super::functions::elementwise;
use super::lines;
use super::node::{Fold, Node};
use super::syntax::{Named, Term};
use super::windows::Windows;

type Result<T> = std::result::Result<T, String>;

#[derive(Clone, Default)]
pub struct Scope {
    names: HashMap<String, Node>,
    flops: f64,
}

impl Scope {
    pub fn bind(&mut self, name: &str, node: Node) {
        self.names.insert(name.to_owned(), node);
    }

    /// The value of the last statement, and the operations in all the matrix products.
    pub fn run(mut self, statements: &[Named]) -> Result<(Node, f64)> {
        let mut last = None;
        for (name, term) in statements {
            let node = self.node(term)?;
            if let Some(name) = name {
                self.bind(name, node.clone());
            }
            last = Some(node);
        }
        Ok((last.ok_or("the formula is empty")?, self.flops))
    }

    fn node(&mut self, term: &Term) -> Result<Node> {
        match term {
            Term::Number(value) => Ok(Node::number(*value)),
            Term::Name(name) => match (self.names.get(name), name.as_str()) {
                (Some(node), _) => Ok(node.clone()),
                (None, "True") => Ok(Node::number(1.0)),
                (None, "False") => Ok(Node::number(0.0)),
                (None, "pi") => Ok(Node::number(std::f64::consts::PI)),
                (None, "inf") => Ok(Node::number(f64::INFINITY)),
                _ => Err(format!("the reference does not know {name}")),
            },
            Term::Call(function, arguments) => self.call(function, arguments),
            Term::Subscript(target, indices) => self.node(target).and_then(|target| self.slice(&target, indices)),
            Term::Items(_) | Term::Range(_) => Err("the reference does not take lists as arrays".into()),
        }
    }

    fn call(&mut self, function: &str, arguments: &[Named]) -> Result<Node> {
        match function {
            "matmul" | "dot" => {
                let (a, [Some(b)]) = self.arguments(function, arguments, ["b"])? else {
                    return Err(format!("{function} takes two arrays"));
                };
                self.node(b).and_then(|b| self.product(function, a, b))
            }
            "permute_dims" => {
                let (x, [axes]) = self.arguments(function, arguments, ["axes"])?;
                let mut order = self.axes(axes, &x)?;
                if axes.is_none() {
                    order.reverse();
                }
                Ok(x.arrange(order.into_iter().map(Some)))
            }
            "flip" => {
                let (x, [axis]) = self.arguments(function, arguments, ["axis"])?;
                let axes = self.axes(axis, &x)?;
                let step = |axis| axes.contains(&axis).then_some(Term::Number(-1.0));
                let ranges = (0..x.rank()).map(|axis| Term::Range(Box::new([None, None, step(axis)])));
                self.slice(&x, &ranges.collect::<Vec<_>>())
            }
            "softmax" | "log_softmax" => {
                let (x, [axis]) = self.arguments(function, arguments, ["axis"])?;
                let axes = self.axes(axis.or(Some(&Term::Number(-1.0))), &x)?;
                let (_, shifted, total) = exponentials(&x, &axes)?;
                match function {
                    "softmax" => Node::map(|[x, total, _]| x.exp() / total, &[&shifted, &total]),
                    _ => Node::map(|[x, total, _]| x - total.ln(), &[&shifted, &total]),
                }
            }
            "sum" | "mean" | "var" | "std" | "max" | "min" | "logsumexp" => {
                let (x, [axis, keepdims]) = self.arguments(function, arguments, ["axis", "keepdims"])?;
                let axes = self.axes(axis, &x)?;
                let kept = reduction(function, &x, &axes)?;
                let keep = keepdims.map_or(Ok(0), |term| self.integer(term))? != 0;
                Ok(kept.arrange((0..x.rank()).filter(|axis| keep || !axes.contains(axis)).map(Some)))
            }
            "layer_norm" => {
                let (x, [weight, bias, eps, axis]) =
                    self.arguments(function, arguments, ["weight", "bias", "eps", "axis"])?;
                let axes = self.axes(axis.or(Some(&Term::Number(-1.0))), &x)?;
                let [weight, bias, eps] = [(weight, 1.0), (bias, 0.0), (eps, 1e-5)]
                    .map(|(term, default)| self.node(term.unwrap_or(&Term::Number(default))));
                let variance = Node::map(|[variance, eps, _]| variance + eps, &[&reduction("var", &x, &axes)?, &eps?])?;
                let operands = [&x, &reduction("mean", &x, &axes)?, &variance];
                let normal = Node::map(|[x, mean, variance]| (x - mean) / variance.sqrt(), &operands)?;
                Node::map(|[x, weight, bias]| x * weight + bias, &[&normal, &weight?, &bias?])
            }
            "cumsum" | "sort" | "argmin" | "argmax" => {
                let (x, [axis]) = self.arguments(function, arguments, ["axis"])?;
                let last = Term::Number(-1.0);
                let [axis] = self.axes(axis.or((function == "sort").then_some(&last)), &x)?[..] else {
                    return Err(format!("the reference takes {function} along one axis only"));
                };
                match function {
                    "cumsum" => lines::along(&x, axis, lines::cumsum),
                    "sort" => lines::along(&x, axis, lines::sort),
                    _ => lines::place_of_extreme(&lines::with_last(&x, axis), function == "argmax"),
                }
            }
            "index_add" => {
                let options = ["indices", "values", "axis"];
                let (x, [Some(indices), Some(values), axis]) = self.arguments(function, arguments, options)? else {
                    return Err("index_add takes three arrays".into());
                };
                let axis = self.position(axis.unwrap_or(&Term::Number(0.0)), x.rank())?;
                lines::index_add(&x, &self.node(indices)?, &self.node(values)?, axis)
            }
            "bincount" => {
                let (indices, [Some(length)]) = self.arguments(function, arguments, ["minlength"])? else {
                    return Err("the reference needs the length of bincount".into());
                };
                let zeros = Node::number(0.0).broadcast_to(&[self.integer(length)? as usize]);
                lines::index_add(&zeros, &indices, &Node::number(1.0), 0)
            }
            "zeros" => match arguments {
                [(None, shape)] => Ok(Node::number(0.0).broadcast_to(&self.counts(shape)?)),
                _ => Err("the reference takes zeros with a shape alone".into()),
            },
            "astype" => match self.arguments(function, arguments, ["dtype"])? {
                (x, [Some(dtype)]) if is_name(dtype, "int32") => Node::map(|[x, ..]| x.trunc(), &[&x]),
                _ => Err("the reference converts only to int32".into()),
            },
            "conv2d" => {
                let options = ["w", "stride", "padding", "dilation", "groups"];
                let (x, [Some(w), stride, padding, dilation, groups]) = self.arguments(function, arguments, options)?
                else {
                    return Err("conv2d takes two arrays".into());
                };
                let [stride, padding, dilation] =
                    [self.pair(stride, [1; 2])?, self.pair(padding, [0; 2])?, self.pair(dilation, [1; 2])?];
                let groups = groups.map_or(Ok(1), |term| self.integer(term))? as usize;
                let terms = Windows { stride, padding, dilation }.products(&x, &self.node(w)?, groups)?;
                self.flops += 2.0 * terms.size();
                Ok((0..3).fold(terms, |terms, _| terms.fold_last_axis(Fold::Sum)))
            }
            "max_pool2d" => {
                let (x, [size, stride, padding]) =
                    self.arguments(function, arguments, ["size", "stride", "padding"])?;
                let size = self.pair(size, [1; 2])?;
                let (stride, padding) = (self.pair(stride, size)?, self.pair(padding, [0; 2])?);
                Windows { stride, padding, dilation: [1; 2] }.maxima(&x, size)
            }
            _ if arguments.iter().any(|(keyword, _)| keyword.is_some()) => {
                Err(format!("the reference does not know {function} with keywords"))
            }
            _ => {
                let function = elementwise(function, arguments.len())?;
                let operands = arguments.iter().map(|(_, term)| self.node(term)).collect::<Result<Vec<_>>>()?;
                Node::map(function, &operands.iter().collect::<Vec<_>>())
            }
        }
    }

    /// The first argument as an array, and the others by position or by their names in `options`.
    fn arguments<'a, const N: usize>(
        &mut self,
        function: &str,
        arguments: &'a [Named],
        options: [&str; N],
    ) -> Result<(Node, [Option<&'a Term>; N])> {
        let unknown = || format!("the reference does not know {function} with these arguments");
        let [(None, first), rest @ ..] = arguments else { return Err(unknown()) };
        let mut found = [None; N];
        for (position, (keyword, term)) in rest.iter().enumerate() {
            let place = keyword.as_ref().map_or(Some(position), |keyword| options.iter().position(|o| o == keyword));
            *place.and_then(|place| found.get_mut(place)).ok_or_else(unknown)? = Some(term);
        }
        Ok((self.node(first)?, found))
    }

    fn integer(&mut self, term: &Term) -> Result<isize> {
        Ok(self.node(term)?.as_number().ok_or("the reference does not take arrays as indices or options")? as isize)
    }

    fn counts(&mut self, term: &Term) -> Result<Vec<usize>> {
        let items = if let Term::Items(items) = term { items } else { std::slice::from_ref(term) };
        items.iter().map(|item| Ok(self.integer(item)? as usize)).collect()
    }

    /// An option for height and width.
    fn pair(&mut self, term: Option<&Term>, default: [usize; 2]) -> Result<[usize; 2]> {
        match term.map_or(Ok(default.to_vec()), |term| self.counts(term))?[..] {
            [both] => Ok([both; 2]),
            [height, width] => Ok([height, width]),
            _ => Err("expected a number or a pair".into()),
        }
    }

    fn position(&mut self, term: &Term, extent: usize) -> Result<usize> {
        let index = self.integer(term)?;
        let position = if index < 0 { extent.checked_add_signed(index) } else { Some(index as usize) };
        position.filter(|&position| position < extent).ok_or_else(|| format!("{index} is out of range"))
    }

    fn axes(&mut self, term: Option<&Term>, x: &Node) -> Result<Vec<usize>> {
        match term.filter(|term| !is_name(term, "None")) {
            None => Ok((0..x.rank()).collect()),
            Some(Term::Items(items)) => items.iter().map(|item| self.position(item, x.rank())).collect(),
            Some(item) => Ok(vec![self.position(item, x.rank())?]),
        }
    }

    fn slice(&mut self, x: &Node, indices: &[Term]) -> Result<Node> {
        let given = indices.iter().filter(|term| !is_name(term, "None") && !is_name(term, "...")).count();
        let mut left_out = x.rank().checked_sub(given).ok_or("too many indices")?;
        let (mut origin, mut axes) = (Vec::new(), Vec::new());
        // Axes without an index are whole, at the dots or else at the end.
        for term in indices.iter().chain([&Term::Name("...".into())]) {
            let axis = origin.len();
            if is_name(term, "None") {
                axes.push((1, None));
            } else if is_name(term, "...") {
                axes.extend((axis..axis + left_out).map(|axis| (x.shape()[axis], Some((axis, 1)))));
                origin.resize(axis + std::mem::take(&mut left_out), 0);
            } else if let Term::Range(parts) = term {
                let [start, stop, step] = parts.each_ref().map(|part| part.as_ref().map(|term| self.integer(term)));
                let step = Some(step.unwrap_or(Ok(1))?).filter(|&step| step != 0).ok_or("a step is 0")?;
                let (first, count) = clamp_range(start.transpose()?, stop.transpose()?, step, x.shape()[axis]);
                origin.push(first);
                axes.push((count, Some((axis, if count > 1 { step } else { 1 }))));
            } else {
                origin.push(self.position(term, x.shape()[axis])? as isize);
            }
        }
        Ok(x.view(origin, axes))
    }

    /// Lines up `[.., m, 1, k]` with `[.., 1, n, k]`, and sums their product over `k`.
    fn product(&mut self, function: &str, mut a: Node, mut b: Node) -> Result<Node> {
        if a.rank().min(b.rank()) == 0 || (function == "dot" && b.rank() > 2) {
            return Err(format!("the reference does not know {function} of these ranks"));
        }
        if let Some(k) = b.rank().checked_sub(2) {
            let rows = (a.rank() > 1).then_some(None);
            b = b.arrange((0..k).map(Some).chain(rows).chain([Some(k + 1), Some(k)]));
            a = a.arrange((0..a.rank() - 1).map(Some).chain([None, Some(a.rank() - 1)]));
        }
        let terms = Node::map(|[a, b, _]| a * b, &[&a, &b])?;
        self.flops += 2.0 * terms.size();
        Ok(terms.fold_last_axis(Fold::Sum))
    }
}

fn is_name(term: &Term, name: &str) -> bool {
    matches!(term, Term::Name(own) if own == name)
}

/// The first index and the length of a Python slice.
fn clamp_range(start: Option<isize>, stop: Option<isize>, step: isize, extent: usize) -> (isize, usize) {
    let extent = extent as isize;
    let (low, high) = if step > 0 { (0, extent) } else { (-1, extent - 1) };
    let (from, to) = if step > 0 { (low, high) } else { (high, low) };
    let clamp = |index: isize| if index < 0 { index + extent } else { index }.clamp(low, high);
    let (first, end) = (start.map_or(from, clamp), stop.map_or(to, clamp));
    (first, (((end - first) * step.signum()).max(0) as usize).div_ceil(step.unsigned_abs()))
}

/// Keeps the reduced axes, with extent 1.
fn reduction(function: &str, x: &Node, axes: &[usize]) -> Result<Node> {
    let count = Node::number(axes.iter().map(|&axis| x.shape()[axis] as f64).product());
    let mean = |x: &Node| Node::map(|[sum, count, _]| sum / count, &[&fold(x, axes, Fold::Sum), &count]);
    let variance = || mean(&Node::map(|[x, mean, _]| (x - mean).powi(2), &[x, &mean(x)?])?);
    match function {
        "sum" => Ok(fold(x, axes, Fold::Sum)),
        "max" => Ok(fold(x, axes, Fold::Max)),
        "min" => Ok(fold(x, axes, Fold::Min)),
        "mean" => mean(x),
        "var" => variance(),
        "std" => Node::map(|[variance, ..]| variance.sqrt(), &[&variance()?]),
        _ => {
            let (largest, _, total) = exponentials(x, axes)?;
            Node::map(|[largest, total, _]| largest + total.ln(), &[&largest, &total])
        }
    }
}

/// The largest element, the elements less that, and the sum of the exponentials of those.
fn exponentials(x: &Node, axes: &[usize]) -> Result<(Node, Node, Node)> {
    let largest = fold(x, axes, Fold::Max);
    let shifted = Node::map(|[x, largest, _]| x - largest, &[x, &largest])?;
    let total = fold(&Node::map(|[x, ..]| x.exp(), &[&shifted])?, axes, Fold::Sum);
    Ok((largest, shifted, total))
}

/// Keeps the folded axes, with extent 1.
fn fold(x: &Node, axes: &[usize], fold: Fold) -> Node {
    let others: Vec<usize> = (0..x.rank()).filter(|axis| !axes.contains(axis)).collect();
    // The longest axis goes innermost, where it is cheapest.
    let mut axes = axes.to_vec();
    axes.sort_by_key(|&axis| (x.shape()[axis], axis));
    let arranged = x.arrange(others.iter().chain(&axes).copied().map(Some));
    let folded = axes.iter().fold(arranged, |node, _| node.fold_last_axis(fold));
    folded.arrange((0..x.rank()).map(|axis| others.iter().position(|&other| other == axis)))
}
