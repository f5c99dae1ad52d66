//! The cost model. Its unit is one arithmetic instruction on one element.

use super::graph::{Cone, Value};
use crate::codegen::Function;
use crate::dtype::DType;

/// A kernel with fewer elements takes no less time.
const LANES: f64 = 32_768.0;
/// What a further kernel costs beyond its own work. Eager work would launch it too, so little is charged.
const LAUNCH: f64 = 16.0 * LANES;
/// Compiling a kernel, which takes a large GPU's tenth of a second.
pub(super) const COMPILATION: f64 = 3e12;
/// For holding a byte of an outer product, which the program may well have written because fusion spares it.
const OUTER_RENT: f64 = 160.0;
/// For holding a byte more than the inputs take, for each such byte: 10 at 16 MiB, so that large arrays are dear.
const GROWTH_RENT: f64 = 10.0 / (16 << 20) as f64;
/// The components of a short vector, which share their work in a kernel.
const COMPONENTS: f64 = 4.0;

/// What differs from device to device.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Prices {
    /// Finding an element and loading it from the cache.
    load: f64,
    /// Moving a byte to or from memory.
    byte: f64,
    /// The lanes that a kernel of few elements is charged for, where a large kernel would otherwise repeat its work.
    idle_lanes: f64,
}

impl Prices {
    pub const GPU: Self = Self { load: 12.0, byte: 10.0, idle_lanes: LANES };
    pub const CPU: Self = Self { load: 6.0, byte: 5.0, idle_lanes: 1.0 };

    /// Computing every element once, from inputs that are in the cache.
    fn arithmetic(self, cone: &Cone) -> f64 {
        cone.instructions + self.load * cone.loads
    }

    /// Writing a value and reading it back.
    pub(super) fn traffic(self, value: &Value) -> f64 {
        2.0 * self.byte * value.bytes as f64
    }

    /// What earlier kernels have lost by computing a value, where they could have loaded it. It stands for what later
    /// ones will lose, so a value is stored once recomputing it has cost as much as that.
    pub(super) fn recomputation(self, value: &Value, cone: &Cone) -> f64 {
        let computing = self.arithmetic(cone) + self.byte * cone.input_bytes as f64;
        let loading = self.load * value.len as f64 + self.byte * value.bytes as f64;
        (computing - loading).max(0.0) * value.computed as f64 / value.len as f64
    }

    /// What one kernel loses by computing a value at each of its positions and for each of its views, where a kernel
    /// before it could have computed each element once.
    pub(super) fn repetition(self, value: &Value, cone: &Cone, views: usize, positions: u64) -> f64 {
        let each = self.arithmetic(cone) / value.len as f64;
        let reads = views as f64 * (positions as f64).max(LANES) / if is_outer(value, cone) { COMPONENTS } else { 1.0 };
        let lanes = if positions as f64 > LANES { self.idle_lanes } else { LANES };
        let apart = (value.len as f64).max(lanes) * each + LAUNCH;
        // The traffic of a small value takes as long as that of a full launch.
        let idle = self.traffic(value) * (lanes / value.len as f64 - 1.0).max(0.0);
        reads * (each - self.load) - apart - idle
    }

    /// All that storing a value costs.
    pub(super) fn storage(self, value: &Value, cone: &Cone) -> f64 {
        self.traffic(value) + memory(value, cone)
    }
}

/// Holding the memory of a value.
fn memory(value: &Value, cone: &Cone) -> f64 {
    let growth = value.bytes.saturating_sub(cone.input_bytes) as f64;
    growth * (growth * GROWTH_RENT + if is_outer(value, cone) { OUTER_RENT } else { 0.0 })
}

/// Whether broadcasting has made it far larger than anything that it comes from, like all-pairs distances.
fn is_outer(value: &Value, cone: &Cone) -> bool {
    cone.source_len <= value.len / 8
}

/// Whether it takes far more memory than its inputs, as an outer product or a random array does.
pub(super) fn expands(value: &Value, cone: &Cone) -> bool {
    cone.input_bytes <= value.bytes / 8
}

/// Roughly what a scalar function takes on any device, given the types of its first operand and of its result.
pub(in crate::engine) fn instructions(function: &Function, operand: DType, result: DType) -> u32 {
    match function.name {
        // It saturates, and makes 0 of NaN.
        "astype" if operand.is_float() && result.integer_range().is_some() => 8,
        "copy" | "astype" | "bitcast" | "real_part" | "imaginary_part" | "from_parts" => 0,
        "multiply" if result.is_complex() => 4,
        "add" | "subtract" | "multiply" | "negative" | "abs" | "select" | "equal" | "less" | "less_equal"
        | "invert" | "bitwise_and" | "bitwise_or" | "bitwise_xor" | "round_down" | "round_up" | "round_to_even"
        | "round_to_zero" => 1,
        "maximum" | "minimum" | "sign" | "copysign" | "isnan" | "isinf" | "isfinite" | "signbit" | "multiply_high"
        | "left_shift" | "right_shift" | "exponent" | "power_of_two" => 3,
        "position" => 6,
        "divide" | "sqrt" => 10,
        "exp" | "log" | "log2" | "log10" | "tanh" | "hypot" => 20,
        "threefry" | "pow" => 80,
        _ => 40,
    }
}
