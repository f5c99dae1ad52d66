//! WGSL's built-in functions.

use naga::ScalarKind::{Float, Sint, Uint};
use naga::{BinaryOperator, MathFunction, Scalar};

use super::statements::Body;
use super::types::{Type, Value};
use super::{Result, Writer};

/// The formula of a function that works on each lane alone.
fn formula(function: MathFunction, scalar: Scalar) -> Option<&'static str> {
    use MathFunction as F;

    Some(match (function, scalar.kind) {
        (F::Abs, Float) => "fabs($a)",
        (F::Abs, _) => "($T)abs($a)",
        (F::Min, Float) => "fmin($a, $b)",
        (F::Min, _) => "min($a, $b)",
        (F::Max, Float) => "fmax($a, $b)",
        (F::Max, _) => "max($a, $b)",
        // OpenCL's `clamp` is undefined if the bounds cross.
        (F::Clamp, Float) => "fmin(fmax($a, $b), $c)",
        (F::Clamp, _) => "min(max($a, $b), $c)",
        (F::Saturate, _) => "fmin(fmax($a, ($T)0), ($T)1)",
        (F::Sign, _) => "($T)(($a > 0) - ($a < 0))",
        (F::Cos, _) => "cos($a)",
        (F::Cosh, _) => "cosh($a)",
        (F::Sin, _) => "sin($a)",
        (F::Sinh, _) => "sinh($a)",
        (F::Tan, _) => "tan($a)",
        (F::Tanh, _) => "tanh($a)",
        (F::Acos, _) => "acos($a)",
        (F::Asin, _) => "asin($a)",
        (F::Atan, _) => "atan($a)",
        (F::Atan2, _) => "atan2($a, $b)",
        (F::Asinh, _) => "asinh($a)",
        (F::Acosh, _) => "acosh($a)",
        (F::Atanh, _) => "atanh($a)",
        (F::Radians, _) => "radians($a)",
        (F::Degrees, _) => "degrees($a)",
        (F::Ceil, _) => "ceil($a)",
        (F::Floor, _) => "floor($a)",
        (F::Round, _) => "rint($a)",
        (F::Fract, _) => "$a - floor($a)",
        (F::Trunc, _) => "trunc($a)",
        (F::Ldexp, _) => "ldexp($a, (int)$b)",
        (F::Exp, _) => "exp($a)",
        (F::Exp2, _) => "exp2($a)",
        (F::Log, _) => "log($a)",
        (F::Log2, _) => "log2($a)",
        (F::Pow, _) => "pow($a, $b)",
        (F::Fma, _) => "fma($a, $b, $c)",
        (F::Mix, _) => "$a * (1 - $c) + $b * $c",
        (F::Step, _) => "($T)($a <= $b)",
        (F::Sqrt, _) => "sqrt($a)",
        (F::InverseSqrt, _) => "rsqrt($a)",
        (F::QuantizeToF16, _) => "gs_round_half($a)",
        (F::CountTrailingZeros, _) => "($T)popcount(~($U)$a & (($U)$a - 1))",
        (F::CountLeadingZeros, _) => "clz($a)",
        (F::CountOneBits, _) => "popcount($a)",
        (F::FirstTrailingBit, _) => "($T)($N - 1 - clz(($U)$a & -($U)$a))",
        (F::FirstLeadingBit, Sint) => "($T)($N - 1 - clz($a < 0 ? ~$a : $a))",
        (F::FirstLeadingBit, _) => "($T)($N - 1 - clz($a))",
        (F::ReverseBits, _) => "($T)gs_reverse_bits($a, $N)",
        (F::ExtractBits, Uint) => "($T)gs_extract_bits($a, $b, $c, $N, 0)",
        (F::ExtractBits, _) => "($T)gs_extract_bits($a, $b, $c, $N, 1)",
        (F::InsertBits, _) => "($T)gs_insert_bits($a, $b, $c, $d, $N)",
        _ => return None,
    })
}

/// The formula from a lane to its field of a word, for a function that packs.
fn packing(function: MathFunction) -> Option<&'static str> {
    Some(match function {
        MathFunction::Pack4x8snorm => "(int)floor(0.5f + 127 * fmin(fmax($a, -1.0f), 1.0f))",
        MathFunction::Pack4x8unorm => "(int)floor(0.5f + 255 * fmin(fmax($a, 0.0f), 1.0f))",
        MathFunction::Pack2x16snorm => "(int)floor(0.5f + 32767 * fmin(fmax($a, -1.0f), 1.0f))",
        MathFunction::Pack2x16unorm => "(int)floor(0.5f + 65535 * fmin(fmax($a, 0.0f), 1.0f))",
        MathFunction::Pack2x16float => "gs_half_bits($a)",
        MathFunction::Pack4xI8 | MathFunction::Pack4xU8 => "$a",
        MathFunction::Pack4xI8Clamp => "clamp($a, -128, 127)",
        MathFunction::Pack4xU8Clamp => "min($a, 255u)",
        _ => return None,
    })
}

/// The formula from a word that has a field in its lowest bits to that field's lane.
fn unpacking(function: MathFunction) -> Option<&'static str> {
    Some(match function {
        MathFunction::Unpack4x8snorm => "fmax((char)$a / 127.0f, -1.0f)",
        MathFunction::Unpack4x8unorm => "(uchar)$a / 255.0f",
        MathFunction::Unpack2x16snorm => "fmax((short)$a / 32767.0f, -1.0f)",
        MathFunction::Unpack2x16unorm => "(ushort)$a / 65535.0f",
        MathFunction::Unpack2x16float => "gs_half_of_bits((ushort)$a)",
        MathFunction::Unpack4xI8 => "(int)(char)$a",
        MathFunction::Unpack4xU8 => "(uint)(uchar)$a",
        _ => return None,
    })
}

/// A word shifted so that each lane has one of so many fields in its lowest bits.
fn fields(word: &Value, count: usize) -> Value {
    Value::of_lanes(Scalar::U32, (0..count).map(|k| format!("({} >> {})", word.whole(), 32 / count * k)).collect())
}

impl Body<'_, '_> {
    pub(super) fn maths(&mut self, function: MathFunction, operands: &[Value], ty: &Type) -> Result<Value> {
        let (a, scalar) = (&operands[0], operands[0].scalar());
        if let Some(formula) = formula(function, scalar) {
            return Ok(self.writer.lanewise(formula, scalar, operands));
        }
        if let Some(formula) = packing(function) {
            let (lanes, bits) = (self.writer.lanewise(formula, Scalar::U32, operands).parts, 32 / a.width());
            let field = |(k, lane)| format!("((uint){lane} & {}u) << {}", (1 << bits) - 1, bits * k);
            let fields: Vec<_> = lanes.iter().enumerate().map(field).collect();
            return Ok(Value::new(ty.clone(), format!("({})", fields.join(" | "))));
        }
        if let (Some(formula), &Type::Numbers(result, lanes)) = (unpacking(function), ty) {
            return Ok(self.writer.lanewise(formula, result, &[fields(a, lanes)]));
        }
        let with = |more: Value| [operands, &[more]].concat();
        Ok(match function {
            MathFunction::SmoothStep => {
                let t = self.step("fmin(fmax(($c - $a) / ($b - $a), ($T)0), ($T)1)", operands)?;
                self.writer.lanewise("$a * $a * (3 - 2 * $a)", scalar, &[t])
            }
            MathFunction::Modf => {
                let parts = ["$a - trunc($a)", "trunc($a)"].map(|part| self.writer.lanewise(part, scalar, operands));
                self.writer.compose(ty, &parts)?
            }
            MathFunction::Frexp => {
                let exponent =
                    self.writer.lanewise("$a != 0 && isfinite($a) ? ilogb($a) + 1 : 0", Scalar::I32, operands);
                let fraction = self.writer.lanewise("ldexp($a, -$b)", scalar, &with(exponent.clone()));
                self.writer.compose(ty, &[fraction, exponent])?
            }
            MathFunction::Dot => self.writer.dot(a, &operands[1]),
            MathFunction::Dot4I8Packed | MathFunction::Dot4U8Packed => {
                let is_signed = function == MathFunction::Dot4I8Packed;
                let (formula, result) =
                    if is_signed { ("(int)(char)$a", Scalar::I32) } else { ("$a & 255u", Scalar::U32) };
                let [a, b] = [0, 1].map(|k| self.writer.lanewise(formula, result, &[fields(&operands[k], 4)]));
                self.writer.dot(&a, &b)
            }
            MathFunction::Cross => {
                let turned = |k: usize, by: usize| {
                    Value::of_lanes(scalar, (0..3).map(|lane| operands[k].lane((lane + by) % 3)).collect())
                };
                self.writer.lanewise(
                    "$a * $b - $c * $d",
                    scalar,
                    &[turned(0, 1), turned(1, 2), turned(0, 2), turned(1, 1)],
                )
            }
            MathFunction::Length => self.length(a)?,
            MathFunction::Distance => {
                let difference = self.step("$a - $b", operands)?;
                self.length(&difference)?
            }
            MathFunction::Normalize => {
                let length = self.length(a)?;
                self.writer.lanewise("$a / $b", scalar, &with(length))
            }
            MathFunction::FaceForward => {
                let dot = self.kept_dot(&operands[1], &operands[2])?;
                self.writer.lanewise("$d < 0 ? $a : -$a", scalar, &with(dot))
            }
            MathFunction::Reflect => {
                let dot = self.kept_dot(a, &operands[1])?;
                self.writer.lanewise("$a - 2 * $c * $b", scalar, &with(dot))
            }
            MathFunction::Refract => {
                let dot = self.kept_dot(a, &operands[1])?;
                let k = self.step("1 - $a * $a * (1 - $b * $b)", &[operands[2].clone(), dot.clone()])?;
                let operands = [operands, &[dot, k]].concat();
                self.writer.lanewise("$e < 0 ? 0 : $c * $a - ($c * $d + sqrt($e)) * $b", scalar, &operands)
            }
            MathFunction::Transpose => {
                let columns = a.columns();
                let row = |lane| Value::of_lanes(scalar, columns.iter().map(|column| column.lane(lane)).collect());
                self.writer.compose(ty, &(0..columns[0].width()).map(row).collect::<Vec<_>>())?
            }
            MathFunction::Determinant => {
                let columns = a.columns();
                self.writer.determinant(&columns, &(0..columns.len()).collect::<Vec<_>>())
            }
            _ => return self.writer.unsupported("this function"),
        })
    }

    /// A formula whose value is used several times.
    fn step(&mut self, formula: &str, operands: &[Value]) -> Result<Value> {
        let (value, name) = (self.writer.lanewise(formula, operands[0].scalar(), operands), self.fresh_name());
        self.keep(name, &value)
    }

    fn kept_dot(&mut self, a: &Value, b: &Value) -> Result<Value> {
        let dot = self.writer.dot(a, b);
        self.step("$a", &[dot])
    }

    fn length(&mut self, vector: &Value) -> Result<Value> {
        if vector.width() == 1 {
            return self.step("fabs($a)", std::slice::from_ref(vector));
        }
        let square = self.writer.dot(vector, vector);
        self.step("sqrt($a)", &[square])
    }
}

impl Writer<'_> {
    /// That of these rows of the columns, by expansion along the first column.
    fn determinant(&mut self, columns: &[Value], rows: &[usize]) -> Value {
        let element = |row| Value::of_lanes(columns[0].scalar(), vec![columns[0].lane(row)]);
        let mut total = element(rows[0]);
        for (k, &row) in rows.iter().enumerate().filter(|_| rows.len() > 1) {
            let others: Vec<_> = rows.iter().copied().filter(|&other| other != row).collect();
            let minor = self.determinant(&columns[1..], &others);
            let term = self.arithmetic(BinaryOperator::Multiply, &element(row), &minor);
            let operator = [BinaryOperator::Add, BinaryOperator::Subtract][k % 2];
            total = if k == 0 { term } else { self.arithmetic(operator, &total, &term) };
        }
        total
    }
}
