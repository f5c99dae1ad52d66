//! The type that a table's numbers need.

use super::outline::Outline;
use super::{Table, shown};
use crate::io::convert::whole;
use crate::{DType, Error, ErrorKind, Result, Scalar};

pub(super) const ROUNDING_ADVICE: &str = "to round it, load the table as float64";
/// The share of its column's spread by which rounding may move a cell unremarked.
const HARMLESS_SHARE: f64 = 1e-3;
/// The most columns that a warning lists.
const COLUMNS_SHOWN: usize = 12;

impl Table {
    /// `float32`, unless that would round an integer or a number is outside its range.
    pub(super) fn narrowest_type(&self) -> Result<DType> {
        let is_written_from_f32 =
            |value: f64| f64::from(value as f32) == value || (value as f32).to_string().parse() == Ok(value);
        let survives = |cell: Scalar| match cell {
            Scalar::Int(value) => value as f32 as i128 == value.into(),
            Scalar::Float(value) if value.is_normal() && !(value as f32).is_normal() => is_written_from_f32(value),
            // With an exponent, as `numpy.savetxt` writes integers. But 3e12 is only a large number.
            Scalar::Float(value) if value.fract() == 0.0 && value.abs() < (1_u64 << f64::MANTISSA_DIGITS) as f64 => {
                is_written_from_f32(value)
            }
            // Such as a time in seconds, of which f32 would round even the whole part.
            Scalar::Float(value) if value.fract().abs() > 0.0 => value.abs() < f64::from(1 << f32::MANTISSA_DIGITS),
            _ => true,
        };
        let outgrows_f64 =
            |cell: &Option<Scalar>| matches!(*cell, Some(Scalar::Int(n)) if n as f64 as i128 != n.into());
        if self.numbers().flatten().all(survives) {
            Ok(DType::F32)
        } else if self.numbers().all(|cell| cell.and_then(whole::<i32>).is_some()) {
            Ok(DType::I32)
        } else if self.numbers().all(|cell| cell.and_then(whole::<i64>).is_some()) {
            Ok(DType::I64)
        } else if let Some((index, Some(integer))) = self.numbers().enumerate().find(|(_, cell)| outgrows_f64(cell)) {
            let cause = format!("{integer} needs int64, and other cells need a float; {ROUNDING_ADVICE}");
            Err(Error::new(ErrorKind::Type, format!("{}: {cause}", self.place(index))))
        } else {
            Ok(DType::F64)
        }
    }

    /// Says which columns `float32` blurs, if any: those whose values are close together and far from 0.
    pub(super) fn blur_warning(&self, outline: &Outline<'_>) -> Option<String> {
        let blurred: Vec<_> = (0..self.columns.len()).filter(|&column| self.is_blurred(column)).collect();
        if blurred.is_empty() {
            return None;
        }
        let names = outline.names();
        let describe = |&index: &usize| {
            let column = self.columns[index];
            match names.as_ref().map_or("", |names| names.cell(column)) {
                "" => format!("column {}", column + 1),
                name => format!("column {} (`{}`)", column + 1, shown(name)),
            }
        };
        let mut list = blurred.iter().take(COLUMNS_SHOWN).map(describe).collect::<Vec<_>>().join(", ");
        if blurred.len() > COLUMNS_SHOWN {
            list += &format!(" and {} more", blurred.len() - COLUMNS_SHOWN);
        }
        Some(format!("float32 moves values by over a thousandth of their spread in {list}"))
    }

    fn is_blurred(&self, column: usize) -> bool {
        let (mut low, mut high, mut moved) = (f64::INFINITY, f64::NEG_INFINITY, 0.0_f64);
        for value in self.column(column).flatten().map(Scalar::to_f64).filter(|value| value.is_finite()) {
            (low, high) = (low.min(value), high.max(value));
            moved = moved.max((f64::from(value as f32) - value).abs());
        }
        low < high && moved > (high - low) * HARMLESS_SHARE
    }
}
