//! Operators and conversions, with WGSL's results where OpenCL C has none.

use naga::ScalarKind::{Bool, Float, Sint, Uint};
use naga::{BinaryOperator, Scalar, UnaryOperator};

use super::types::{Type, Value, scalar_name};
use super::{Result, Writer};

impl Writer<'_> {
    /// Applies a formula to each lane. In it, `$a` to `$e` are the operands and `$R` is the type of the result. `$T` is
    /// the type of the first operand, `$U` the unsigned one of its width, and `$N` that width in bits.
    pub(super) fn lanewise(&mut self, formula: &str, result: Scalar, operands: &[Value]) -> Value {
        let scalar = operands[0].scalar();
        // Halves are held as floats, so each step rounds.
        let formula = if result == Scalar::F16 { format!("gs_round_half({formula})") } else { format!("({formula})") };
        self.uses_helpers |= formula.contains("gs_");
        let lane = |lane| {
            let mut pieces = formula.split('$');
            let start = pieces.next().unwrap_or_default().to_owned();
            pieces.fold(start, |text, piece| {
                let meaning = match piece.as_bytes()[0] {
                    b'R' => scalar_name(result).into(),
                    b'T' => scalar_name(scalar).into(),
                    b'U' => scalar_name(Scalar { kind: Uint, ..scalar }).into(),
                    b'N' => (8 * scalar.width).to_string(),
                    letter => operands[usize::from(letter - b'a')].lane(lane),
                };
                text + &meaning + &piece[1..]
            })
        };
        Value::of_lanes(result, (0..operands.iter().map(Value::width).fold(1, usize::max)).map(lane).collect())
    }

    pub(super) fn unary(&mut self, operator: UnaryOperator, operand: &Value) -> Value {
        let formula = match (operator, operand.scalar().kind) {
            (UnaryOperator::Negate, Sint) => "($T)-($U)$a",
            (UnaryOperator::Negate, _) => "-$a",
            (UnaryOperator::LogicalNot, _) => "!$a",
            (UnaryOperator::BitwiseNot, _) => "~$a",
        };
        self.lanewise(formula, operand.scalar(), std::slice::from_ref(operand))
    }

    /// An operator on scalars and vectors.
    pub(super) fn arithmetic(&mut self, operator: BinaryOperator, left: &Value, right: &Value) -> Value {
        use BinaryOperator as Op;

        let (scalar, checked) = (left.scalar(), self.options.checked);
        let formula = match (operator, scalar.kind) {
            // Signed overflow is undefined, and unsigned overflow wraps.
            (Op::Add, Sint) => "($T)(($U)$a + ($U)$b)",
            (Op::Subtract, Sint) => "($T)(($U)$a - ($U)$b)",
            (Op::Multiply, Sint) => "($T)(($U)$a * ($U)$b)",
            (Op::Add, _) => "$a + $b",
            (Op::Subtract, _) => "$a - $b",
            (Op::Multiply, _) => "$a * $b",
            // A division that has no result is one by 1.
            (Op::Divide, Sint) if checked => "$a / ($b == 0 | ($b == -1 & ($U)$a == ($U)1 << ($N - 1)) ? 1 : $b)",
            (Op::Modulo, Sint) if checked => "$a % ($b == 0 | $b == -1 ? 1 : $b)",
            (Op::Divide, Uint) if checked => "$a / max($b, ($T)1)",
            (Op::Modulo, Uint) if checked => "$a % max($b, ($T)1)",
            (Op::Modulo, Float) => "fmod($a, $b)",
            (Op::Divide, _) => "$a / $b",
            (Op::Modulo, _) => "$a % $b",
            // Both languages take the count modulo the width.
            (Op::ShiftLeft, Sint) => "($T)(($U)$a << $b)",
            (Op::ShiftLeft, _) => "$a << $b",
            (Op::ShiftRight, _) => "$a >> $b",
            (Op::And | Op::LogicalAnd, _) => "$a & $b",
            (Op::InclusiveOr | Op::LogicalOr, _) => "$a | $b",
            (Op::ExclusiveOr, _) => "$a ^ $b",
            (Op::Equal, _) => "$a == $b",
            (Op::NotEqual, _) => "$a != $b",
            (Op::Less, _) => "$a < $b",
            (Op::LessEqual, _) => "$a <= $b",
            (Op::Greater, _) => "$a > $b",
            (Op::GreaterEqual, _) => "$a >= $b",
        };
        let compares =
            matches!(operator, Op::Equal | Op::NotEqual | Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual);
        self.lanewise(formula, if compares { Scalar::BOOL } else { scalar }, &[left.clone(), right.clone()])
    }

    /// An operator that may have a matrix on either side, and gives this type.
    pub(super) fn binary(&mut self, operator: BinaryOperator, left: &Value, right: &Value, ty: &Type) -> Result<Value> {
        let (a, b) = (left.columns(), right.columns());
        let parts: Vec<_> = match (operator, a.is_empty(), b.is_empty()) {
            (_, true, true) => return Ok(self.arithmetic(operator, left, right)),
            (BinaryOperator::Multiply, false, false) => b.iter().map(|column| self.combination(&a, column)).collect(),
            (_, false, false) => a.iter().zip(&b).map(|(a, b)| self.arithmetic(operator, a, b)).collect(),
            (_, false, true) if right.width() > 1 => return Ok(self.combination(&a, right)),
            (_, true, false) if left.width() > 1 => b.iter().map(|column| self.dot(left, column)).collect(),
            (_, false, true) => a.iter().map(|column| self.arithmetic(operator, column, right)).collect(),
            (_, true, false) => b.iter().map(|column| self.arithmetic(operator, left, column)).collect(),
        };
        self.compose(ty, &parts)
    }

    /// The sum of each term times its lane of the weights.
    fn combination(&mut self, terms: &[Value], weights: &Value) -> Value {
        let weight = |lane| Value::of_lanes(weights.scalar(), vec![weights.lane(lane)]);
        let mut total = self.arithmetic(BinaryOperator::Multiply, &terms[0], &weight(0));
        for (lane, term) in terms.iter().enumerate().skip(1) {
            let product = self.arithmetic(BinaryOperator::Multiply, term, &weight(lane));
            total = self.arithmetic(BinaryOperator::Add, &total, &product);
        }
        total
    }

    pub(super) fn dot(&mut self, a: &Value, b: &Value) -> Value {
        let terms: Vec<_> = a.lanes().into_iter().map(|lane| Value::of_lanes(a.scalar(), vec![lane])).collect();
        self.combination(&terms, b)
    }

    pub(super) fn convert(&mut self, operand: &Value, target: Scalar, ty: &Type) -> Result<Value> {
        if let Type::Array { element, .. } = ty {
            let columns = operand.columns().into_iter().map(|column| self.convert(&column, target, element));
            let columns = columns.collect::<Result<Vec<_>>>()?;
            return self.compose(ty, &columns);
        }
        let (source, mut operands) = (operand.scalar(), vec![operand.clone()]);
        let formula = match (source.kind, target.kind) {
            (_, Bool) => "$a != 0",
            (Float, Sint | Uint) => {
                let (low, high) = naga::proc::min_max_float_representable_by(source, target);
                operands.extend([self.literal(low)?, self.literal(high)?]);
                "($R)fmin(fmax($a, $b), $c)"
            }
            _ => "($R)$a",
        };
        Ok(self.lanewise(formula, target, &operands))
    }

    pub(super) fn bitcast(&mut self, operand: &Value, ty: &Type) -> Result<Value> {
        let &Type::Numbers(target, lanes) = ty else { return self.unsupported("a bitcast to this type") };
        if lanes == operand.width() {
            return Ok(self.lanewise("as_$R($a)", target, std::slice::from_ref(operand)));
        }
        let source = match operand.scalar() {
            Scalar::F16 => {
                let bits = self.lanewise("gs_half_bits($a)", Scalar::U32, std::slice::from_ref(operand));
                format!("(ushort{})({})", bits.width(), bits.parts.join(", "))
            }
            _ => operand.whole(),
        };
        if target != Scalar::F16 {
            return Ok(Value::new(ty.clone(), format!("(as_{}({source}))", self.name_of(ty)?)));
        }
        let bits = Value::new(Type::Numbers(Scalar::U32, lanes), format!("as_ushort{lanes}({source})"));
        Ok(self.lanewise("gs_half_of_bits($a)", target, &[bits]))
    }
}
