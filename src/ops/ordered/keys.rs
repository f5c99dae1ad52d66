//! The order of elements, as unsigned keys: NaN is last, and the two zeros are equal.

use bytemuck::cast_slice;

use super::lines::{LINE, POSITION};
use crate::codegen::{BLOCK, Function, HostOperands, Machine, Op, Program, Routine, Span, Takes, Tile, forms};
use crate::dtype::DType;
use crate::error::Result;

/// A key's words, least significant first. The functions that they name are in `shaders/library/order.wgsl`.
static WORDS: [Function; 2] = [
    Function {
        name: "sort",
        forms: forms![
            F32("order_f32(bitcast<u32>(a))", "order_f32(as_uint(a))", order_f32),
            F64("u32(order_f64(bitcast<u64>(a)))", "(uint)order_f64(as_ulong(a))", |a| order_f64(a) as u32),
            I32("bitcast<u32>(a) ^ 0x80000000u", "as_uint(a) ^ 0x80000000u", |a: T| a as u32 ^ (1 << 31)),
            // A narrow key is in the low bytes.
            I8("u32(a + 0x80)", "a + 0x80", |a: T| (a + 0x80) as u32),
            I16("u32(a + 0x8000)", "a + 0x8000", |a: T| (a + 0x8000) as u32),
            U32 | I64 | U64("u32(a)", "(uint)a", |a: T| a as u32),
        ],
    },
    Function {
        name: "sort",
        forms: forms![
            F64("u32(order_f64(bitcast<u64>(a)) >> 32u)", "order_f64(as_ulong(a)) >> 32", |a| (order_f64(a) >> 32)
                as u32),
            I64("u32(a >> 32u) ^ 0x80000000u", "(uint)(a >> 32) ^ 0x80000000u", |a: T| (a >> 32) as u32 ^ (1 << 31)),
            U64("u32(a >> 32u)", "(uint)(a >> 32)", |a: T| (a >> 32) as u32),
        ],
    },
];

fn order_f64(value: f64) -> u64 {
    let magnitude = value.abs().to_bits();
    match value.is_sign_negative() {
        _ if value.is_nan() => u64::MAX,
        true => (1 << 63) - magnitude,
        false => (1 << 63) + magnitude,
    }
}

fn order_f32(value: f32) -> u32 {
    let magnitude = value.abs().to_bits();
    match value.is_sign_negative() {
        _ if value.is_nan() => u32::MAX,
        true => (1 << 31) - magnitude,
        false => (1 << 31) + magnitude,
    }
}

/// How a kernel gets from its inputs to an element, and from an element to its key.
#[derive(Clone, Hash)]
pub(super) struct Keys {
    element: Program,
    key: Program,
}

impl Keys {
    /// For the elements that are a program's first result.
    pub fn of(program: &Program) -> Result<Self> {
        let element = Program { steps: program.steps.clone(), results: program.results[..1].into() };
        let dtype = element.dtype(element.results[0]);
        let mut key = Program::default();
        let given = key.push(Op::Argument(0), dtype);
        for word in &WORDS[..dtype.words()] {
            let word = key.apply(word, &[given], DType::U32)?;
            key.results.push(word);
        }
        Ok(Self { element, key })
    }

    /// The bytes of a key that decide the order. A half fills its register from the top.
    pub fn significant_bytes(dtype: DType) -> std::ops::Range<usize> {
        let width = dtype.register().size();
        match dtype.is_half() {
            true => 1..width,
            false => 0..dtype.size(),
        }
    }

    pub fn words(&self) -> usize {
        self.key.results.len()
    }

    pub fn routines(&self) -> Vec<Routine<'_>> {
        vec![
            Routine::new("element_of", &self.element, Takes::Inputs),
            Routine::new("key_of", &self.key, Takes::Values(1)),
        ]
    }

    pub fn on_host(&self) -> HostKeys<'_> {
        HostKeys { machine: Machine::new(&self.key, &[], BLOCK), words: self.words() }
    }
}

/// Computes keys on the CPU.
pub(super) struct HostKeys<'a> {
    machine: Machine<'a>,
    words: usize,
}

impl HostKeys<'_> {
    /// Appends the keys of up to a block of elements, which `fill` supplies.
    pub fn extend(&mut self, keys: &mut Vec<u64>, count: usize, mut fill: impl FnMut(&mut [u8])) {
        self.machine.run(count, |_, block| fill(block));
        let word = |k| cast_slice::<u8, u32>(self.machine.result(k))[..count].iter().map(|&word| u64::from(word));
        match self.words {
            1 => keys.extend(word(0)),
            _ => keys.extend(word(0).zip(word(1)).map(|(low, high)| high << 32 | low)),
        }
    }

    /// Replaces `keys` with those of some positions in one line of the first operand.
    pub fn load(&mut self, keys: &mut Vec<u64>, operands: &HostOperands<'_>, line: usize, positions: Span) {
        keys.clear();
        let (rows, end) = (Span { group: LINE, start: line, len: 1 }, positions.start + positions.len);
        for start in (positions.start..end).step_by(BLOCK) {
            let tile = Tile { rows, columns: Span::within(POSITION, start, BLOCK, end) };
            self.extend(keys, tile.lanes(), |block| operands.load(0, tile, block));
        }
    }
}
