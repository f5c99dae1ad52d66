//! Subscripts of arrays, lists and tuples.

use super::value::{Sequence, Value};
use crate::ops::Selection;
use crate::{Error, ErrorKind, Index, Layout, Result};

pub(super) fn slice(start: &Value, stop: &Value, step: &Value) -> Result<Value> {
    let bound = |value: &Value| if let Value::None = value { Ok(None) } else { value.read::<isize>().map(Some) };
    Ok(Value::Index(Index::Range { start: bound(start)?, stop: bound(stop)?, step: bound(step)?.unwrap_or(1) }))
}

pub(super) async fn read(target: &Value, index: &Value) -> Result<Value> {
    match (target, index) {
        (Value::Array(array), _) => Selection::new(array, index.tuple_items())?.read(array).await.map(Value::Array),
        (Value::Sequence(sequence), Value::Index(range @ Index::Range { .. })) => part(sequence, *range),
        (Value::Sequence(sequence), _) => item(&sequence.items, index, "items"),
        _ => Err(Error::new(ErrorKind::Type, format!("{} cannot be indexed", target.description()))),
    }
}

/// Writes in place if `target` is the only holder of its storage.
pub(super) async fn write(target: &mut Value, index: &Value, value: Value) -> Result<()> {
    let Value::Array(array) = target else {
        return Err(Error::new(ErrorKind::Type, format!("cannot assign to a part of {}", target.description())));
    };
    Selection::new(array, index.tuple_items())?.write(array, value).await
}

/// One of `items`, which an error calls `noun`. A negative index counts from the end.
pub(super) fn item(items: &[Value], index: &Value, noun: &str) -> Result<Value> {
    Ok(items[position(items, index, noun)?].clone())
}

/// Where [`item`] finds it.
pub(super) fn position(items: &[Value], index: &Value, noun: &str) -> Result<usize> {
    let index = index.read::<isize>()?;
    let position = if index < 0 { items.len().checked_add_signed(index) } else { Some(index.unsigned_abs()) };
    position.filter(|&position| position < items.len()).ok_or_else(|| {
        Error::new(ErrorKind::Index, format!("index {index} is out of range: the number of {noun} is {}", items.len()))
    })
}

fn part(sequence: &Sequence, range: Index) -> Result<Value> {
    let layout = Layout::dense([sequence.items.len()])?.slice([range].as_slice())?;
    let positions = (0..layout.shape().iter().product()).filter_map(|i| layout.index_of_index(i));
    Value::sequence(sequence.bracket, positions.filter_map(|position| sequence.items.get(position).cloned()))
}
