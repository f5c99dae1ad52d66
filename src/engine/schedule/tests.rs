//! The schedule on graphs that are written out by hand.

use smallvec::smallvec;

use super::graph::Id;
use super::{Edge, Graph, Holder, Kind, Machine, Next, Prices, Purpose, Value, mix, next};
use crate::layout::Layout;

const SIDE: usize = 1024;
const MACHINES: [Machine; 2] = [
    Machine { prices: Prices::GPU, inputs: 7, array_bytes: 1 << 31, spare_bytes: 1 << 31 },
    Machine { prices: Prices::CPU, inputs: 15, array_bytes: 1 << 31, spare_bytes: 1 << 31 },
];
const ADD: u32 = 1;
const SINE: u32 = 40;

/// Square arrays of `f32`, and rows that are broadcast to those.
#[derive(Default)]
struct Program(Vec<Value>);

impl Program {
    fn push(&mut self, kind: Kind, len: usize, operands: &[Id]) -> Id {
        let tag = |kind| if let Kind::Step(instructions) = kind { instructions } else { 0 };
        let edge = |&value: &Id| Edge { value, layout: self.layout(value).broadcast(&shape(len)).unwrap() };
        self.0.push(Value {
            kind,
            len: len as u64,
            bytes: 4 * len as u64,
            operands: operands.iter().map(edge).collect(),
            holder: Holder::Nothing,
            computed: 0,
            was_held: false,
            pattern: operands.iter().map(|&operand| tag(self.0[operand].kind)).fold(tag(kind), mix),
        });
        self.0.len() - 1
    }

    fn layout(&self, id: Id) -> Layout {
        Layout::dense(shape(self.0[id].len as usize)).unwrap()
    }

    /// An array that the program has uploaded and still holds.
    fn input(&mut self, len: usize) -> Id {
        let id = self.push(Kind::Stored, len, &[]);
        self.held(id, 0)
    }

    fn step(&mut self, instructions: u32, operands: &[Id]) -> Id {
        self.push(Kind::Step(instructions), SIDE * SIDE, operands)
    }

    /// Lets the program hold a value that kernels have computed so many times.
    fn held(&mut self, id: Id, times: u64) -> Id {
        (self.0[id].holder, self.0[id].computed) = (Holder::Program, times * self.0[id].len);
        self.0[id].was_held = times > 0;
        id
    }

    /// What comes before a reduction of the last value, on which all machines must agree.
    #[track_caller]
    fn before_reading(&self) -> Next {
        let [gpu, cpu] = MACHINES.map(|machine| self.on(machine));
        assert_eq!(gpu, cpu);
        gpu
    }

    fn on(&self, machine: Machine) -> Next {
        let root = Edge { value: self.0.len() - 1, layout: self.layout(self.0.len() - 1) };
        let (values, shape) = (self.0.to_vec(), root.layout.shape().into());
        next(&Graph { values, roots: smallvec![root], shape, purpose: Purpose::Read }, machine)
    }
}

fn shape(len: usize) -> Vec<usize> {
    if len == SIDE { vec![SIDE] } else { vec![SIDE, SIDE] }
}

fn fuses() -> Next {
    Next::Run(smallvec![])
}

#[test]
fn named_steps_fuse_on_their_first_use() {
    let mut program = Program::default();
    let x = program.input(SIDE * SIDE);
    (0..5).fold(x, |y, _| {
        let y = program.step(SINE, &[y]);
        program.held(y, 0)
    });
    assert_eq!(program.before_reading(), fuses());
}

#[test]
fn a_held_value_is_stored_once_recomputing_it_has_cost_more() {
    let after = |instructions, times, holder| {
        let mut program = Program::default();
        let counter = program.push(Kind::Counter, SIDE * SIDE, &[]);
        let value = program.step(instructions, &[counter]);
        program.held(value, times);
        program.0[value].holder = holder;
        program.before_reading()
    };
    assert_eq!(after(250, 0, Holder::Program), fuses());
    assert_eq!(after(250, 1, Holder::Program), Next::Each(smallvec![1]));
    assert_eq!(after(250, 1, Holder::Nothing), fuses(), "nothing would read it again");
    assert_eq!(after(ADD, 1000, Holder::Program), fuses(), "it is cheaper than a load");
}

#[test]
fn a_heavy_row_is_stored_before_it_is_broadcast() {
    let mut program = Program::default();
    let (x, row) = (program.input(SIDE * SIDE), program.input(SIDE));
    let heavy = program.push(Kind::Step(SINE), SIDE, &[row]);
    program.step(ADD, &[x, heavy]);
    assert_eq!(program.before_reading(), Next::Run(smallvec![heavy]));
}

/// A function of an outer sum of two rows.
fn outer() -> (Program, Id) {
    let mut program = Program::default();
    let rows = [(); 2].map(|()| program.input(SIDE));
    let sum = program.step(ADD, &rows);
    let value = program.step(SINE, &[sum]);
    (program, value)
}

#[test]
fn an_outer_product_is_recomputed_unless_it_is_the_state_of_a_loop() {
    let (mut program, first) = outer();
    program.held(first, 3);
    program.0[first - 1].computed = program.0[first].computed;
    assert_eq!(program.before_reading(), fuses());
    let second = program.step(ADD, &[first]);
    program.held(second, 0);
    assert_eq!(program.before_reading(), fuses(), "the first is still held");

    program.0[first].holder = Holder::Nothing;
    assert_eq!(program.before_reading(), Next::Each(smallvec![second]));
    assert_eq!(program.on(Machine { spare_bytes: 1 << 20, ..MACHINES[0] }), fuses(), "it does not fit");
}

#[test]
fn saved_states_are_stored_one_by_one_when_they_are_computed_again() {
    let (mut program, mut state) = outer();
    let mut states = smallvec![];
    for _ in 0..4 {
        let sum = program.step(ADD, &[state]);
        state = program.step(SINE, &[sum]);
        states.push(program.held(state, 1));
    }
    assert_eq!(program.before_reading(), Next::Each(states));
}

#[test]
fn a_long_loop_is_cut_at_one_line_wherever_it_ends() {
    const BODY: [u32; 5] = [ADD, 3, ADD, 10, 2];
    let cuts = (100..120).map(|steps| {
        let mut program = Program::default();
        let x = program.input(SIDE * SIDE);
        BODY.iter().cycle().take(steps).fold(x, |y, &instructions| program.step(instructions, &[y]));
        program.before_reading()
    });
    let cuts: Vec<_> = cuts.collect();
    assert!(matches!(&cuts[0], Next::Cut(ids) if ids.len() == 1 && ids[0] > 50), "{cuts:?}");
    assert!(cuts.iter().all(|cut| *cut == cuts[0]), "{cuts:?}");
}

#[test]
fn a_sum_of_products_does_not_hold_them_all() {
    let mut program = Program::default();
    let first = program.push(Kind::Kernel, SIDE * SIDE, &[]);
    let sums = (0..5).scan(first, |sum, _| {
        let product = program.push(Kind::Kernel, SIDE * SIDE, &[]);
        *sum = program.step(ADD, &[*sum, product]);
        Some(*sum)
    });
    let sums: Vec<_> = sums.collect();
    assert_eq!(program.before_reading(), Next::Cut(smallvec![sums[0]]));
}
