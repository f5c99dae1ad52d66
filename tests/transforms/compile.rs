//! `compile`, and the slices that start at a position on the device.

use std::cell::Cell;
use std::collections::BTreeMap;

use gridstride::{Array, DType, Device, ErrorKind, Result, compile, grad, s};

use super::{assert_agree, random};
use crate::common::{devices, fresh_devices};

fn number(device: &Device, value: i32) -> Array {
    Array::from_slice(device, [], &[value])
}

/// A cache, a token and its position.
type State = (Array, Array, Array);

fn decode(table: &Array, (mut cache, token, position): State) -> Result<State> {
    let row = table.take(&token, 0).layer_norm(0, 1e-5);
    cache.set_dynamic_slice(&position, &row, 0)?;
    let mixed = cache.matmul(&row).softmax(0).matmul(&cache);
    Ok((cache, table.matmul(&(mixed - row)).argmax(0), position + 1))
}

#[test]
fn a_steady_call_writes_in_place_and_neither_allocates_nor_compiles() -> Result<()> {
    for device in fresh_devices() {
        let (table, traces) = (random(&device, &[50, 32], 1), Cell::new(0));
        let step = compile(|state: State| {
            traces.set(traces.get() + 1);
            decode(&table, state)
        });
        let start = || (Array::zeros(&device, [600, 32], DType::F32), number(&device, 7), number(&device, 0));
        let mut state = (0..3).try_fold(start(), |state, _| step.call(state))?;
        let before = device.counters();
        let (last, report) = device.record(|| (0..10).try_fold(state, |state, _| step.call(state)));
        state = last?;
        let after = device.counters();
        assert_eq!(
            (after.allocations, after.kernels_compiled, traces.get()),
            (before.allocations, before.kernels_compiled, 1)
        );
        assert!(after.bytes_written - before.bytes_written < 600 * 32 * 4, "the cache was copied on {device:?}");
        assert_eq!(report.kernels().len() as u64, after.launches - before.launches);

        let plain = (0..13).try_fold(start(), |state, _| decode(&table, state))?;
        assert_agree(&state.0, &plain.0, 1e-6, "the cache");
        assert_eq!((state.1.item::<i32>()?, state.2.item::<i32>()?), (plain.1.item()?, 13));
    }
    Ok(())
}

#[test]
fn arguments_stay_values() -> Result<()> {
    for device in devices() {
        let held = Array::from_slice(device, [2, 2], &[1, 2, 3, 4]);
        let f = compile(|(mut a, b): (Array, Array)| {
            let mut own = held.clone();
            own.set(s![0], b.slice(s![1]))?;
            a.set(s![1], b.slice(s![0]) * 10)?;
            Ok([a.clone(), a.t(), b, own, held.clone()])
        });
        let read = |all: [Array; 5]| all.map(|x| x.to_vec::<i32>().unwrap());
        for _ in 0..2 {
            let mut results = f.call((held.clone(), held.clone()))?;
            assert_eq!(
                read(results.clone()),
                [[1, 2, 10, 20], [1, 10, 2, 20], [1, 2, 3, 4], [3, 4, 3, 4], [1, 2, 3, 4]]
            );
            results.iter_mut().try_for_each(|result| result.set(s![0, 0], -1))?;
            assert_eq!(held.to_vec::<i32>()?, [1, 2, 3, 4]);
        }
        let alone = &held + 1;
        assert_eq!(read(f.call((alone.clone(), alone))?)[0], [2, 3, 20, 30]);
        let results = read(f.call((held.t(), held.slice(s![0]).broadcast_to([2, 2])))?);
        assert_eq!([&results[0], &results[2]], [&[1, 3, 10, 20], &[1, 2, 1, 2]]);
    }
    Ok(())
}

#[test]
fn only_new_shapes_types_and_keys_trace_again() -> Result<()> {
    let (device, traces) = (Device::cpu(), Cell::new(0));
    let total = compile(|named: BTreeMap<&str, Array>| {
        traces.set(traces.get() + 1);
        named.get("a").map_or_else(|| -named["b"].sum(..), |a| a.sum(..))
    });
    let call = |name, x: Array| total.call([(name, x)].into())?.astype(DType::I32).item::<i32>();
    let counts = Array::arange(&device, 0, 100, 1, DType::I32);
    assert_eq!([call("a", counts.slice(s![..3]))?, call("a", counts.slice(s![10..13]))?, traces.get()], [3, 33, 1]);
    assert_eq!([call("b", counts.slice(s![..3]))?, call("a", counts.slice(s![..3]) * 1.0)?, traces.get()], [-3, 3, 3]);
    for length in 0..100 {
        assert_eq!(call("a", counts.slice(s![..length]))?, length * (length - 1) / 2);
    }
    assert!(format!("{total:?}").contains("traces: 16"));
    drop((counts, total));
    assert_eq!(device.counters().bytes_in_use, 0);
    Ok(())
}

#[test]
fn a_compiled_training_step_takes_no_more_memory_than_plain_calls() -> Result<()> {
    let device = Device::cpu();
    let data = random(&device, &[512, 64], 1);
    let step = |layers: Vec<Array>| {
        let loss = |layers: &Vec<Array>| layers.iter().fold(data.clone(), |x, w| x.matmul(w).tanh()).square().mean(..);
        grad(loss, &layers).map(|gradients| layers.iter().zip(gradients).map(|(w, g)| w - 0.1 * g).collect::<Vec<_>>())
    };
    let compiled = compile(step);
    let ways: [&dyn Fn(Vec<Array>) -> Result<Vec<Array>>; 2] = [&step, &|layers| compiled.call(layers)];
    let [plain, planned] = ways.map(|step| {
        let start = (0..12).map(|seed| random(&device, &[64, 64], seed) * 0.2).collect();
        let used = device.counters().bytes_in_use;
        device.reset_peak_memory();
        let layers =
            (0..3).fold(start, |layers, _| step(layers).inspect(|layers| gridstride::eval(layers).unwrap()).unwrap());
        (layers, device.counters().peak_bytes_in_use - used)
    });
    plain.0.iter().zip(&planned.0).for_each(|(plain, planned)| assert_agree(planned, plain, 1e-6, "a layer"));
    assert!(planned.1 <= plain.1 + plain.1 / 8, "{} against {}", planned.1, plain.1);
    Ok(())
}

#[test]
fn plans_hold_few_copies_of_weights_and_none_of_a_broadcast() -> Result<()> {
    let device = Device::cpu();
    let weights = random(&device, &[1024, 1024], 1).astype(DType::F16);
    weights.eval()?;
    let layer = compile(|x: Array| x.matmul(&weights));
    (2..10).try_for_each(|rows| layer.call(random(&device, &[rows, 1024], 2))?.eval())?;
    assert!(device.counters().bytes_in_use < 20 << 20);

    let (total, used) = (compile(|x: Array| x.sum(0)), device.counters().bytes_in_use);
    device.reset_peak_memory();
    for row in [0, 1].map(|row| weights.slice(s![row])) {
        assert_agree(&total.call(row.broadcast_to([4096, 1024]))?, &(&row * 4096), 1e-3, "a broadcast row");
    }
    assert!(device.counters().peak_bytes_in_use - used < 2 << 20);
    Ok(())
}

#[test]
fn failures_reach_the_results() -> Result<()> {
    for device in devices() {
        let table = random(device, &[5, 2], 1);
        let (pick, line) = (compile(|index: Array| table.take(&index, 0)), line!());
        let error = pick.call(number(device, 5))?.to_vec::<f32>().unwrap_err();
        assert_eq!((error.kind(), error.location().unwrap().line()), (ErrorKind::Index, line));
        assert_agree(&pick.call(number(device, 4))?, &table.slice(s![4]), 0.0, "after a failure");
        let failed = table.argmax(1).take(&number(device, 9), 0);
        assert!(pick.call(failed)?.to_vec::<f32>().unwrap_err().message().contains("extent 5"));

        let (reads, line) = (compile(|x: Array| x.sum(..).item::<f32>().map(|total| &x / total)), line!());
        let error = reads.call(table.clone()).unwrap_err();
        assert!(error.message().starts_with("item: ") && error.location().unwrap().line() == line, "{error}");
        let step = compile(|mut x: Array| {
            let gradient = x.clone();
            gridstride::Optimizer::adam().step(&mut x, &gradient).map(|()| x)
        });
        assert!(step.call(table.clone()).unwrap_err().message().contains("holds its own state"));
        assert!(compile(|x: Array| x.reshape([3])).call(table.clone()).unwrap_err().message().starts_with("reshape"));
        assert!(pick.call(table.reshape([3])).unwrap_err().message().starts_with("reshape"));
    }
    Ok(())
}

#[test]
fn dynamic_slices_match_fixed_ones() -> Result<()> {
    for device in devices() {
        let whole = Array::arange(device, 0, 35, 1, DType::U8).reshape([5, 7]);
        for (base, start) in [(whole.clone(), 4), (whole.flip(0), 0), (whole.t().slice(s![1.., ..]), 2)] {
            let at = Array::from_slice(device, [], &[start as u32]);
            assert_agree(&base.dynamic_slice(&at, 3, 1), &base.slice(s![.., start..start + 3]), 0.0, "a slice");
            let (mut got, mut want) = (base.clone(), base.clone());
            got.set_dynamic_slice(&at, base.slice(s![1, ..3]), -1)?;
            want.set(s![.., start..start + 3], base.slice(s![1, ..3]))?;
            got.set_dynamic_slice(&at, got.slice(s![..1]) + 1, 0)?;
            want.set(s![start], want.slice(s![0]) + 1)?;
            assert_agree(&got, &want, 0.0, "two writes");
        }
        assert_eq!(whole.sum(..).astype(DType::I32).item::<i32>()?, 595);
        for start in [-1, 4, i32::MAX, i32::MIN].map(|start| number(device, start)) {
            let mut x = whole.clone();
            x.set_dynamic_slice(&start, whole.slice(s![..2]), 0)?;
            let by_read = grad(|x| x.dynamic_slice(&start, 2, 0), &(&whole * 1.0))?;
            let write = |x: &Array| {
                let mut x = x.clone();
                x.set_dynamic_slice(&start, Array::zeros(device, [1, 2, 7], DType::F32), 0).map(|()| x)
            };
            for failed in [x, whole.dynamic_slice(&start, 2, 0), by_read, grad(write, &(&whole * 1.0))?] {
                assert!(failed.astype(DType::U8).to_vec::<u8>().unwrap_err().message().contains("from 0 to 3"));
            }
        }
        assert_eq!(whole.dynamic_slice(number(device, 0), 6, 0).check().unwrap_err().kind(), ErrorKind::Shape);
    }
    Ok(())
}

#[cfg(any(feature = "opencl", feature = "wgpu"))]
#[test]
fn a_kernel_of_ones_own_compiles_and_needs_a_rule_for_vmap() -> Result<()> {
    use gridstride::{Algorithm, Call, ExecutionContext, Implementation, Operation, Output, Program, vmap};

    const ADD: &str = "
        @group(0) @binding(0) var<storage, read_write> x: array<f32>;
        @group(0) @binding(2) var<storage, read> z: array<f32>;
        @group(0) @binding(1) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(64) fn add(@builtin(global_invocation_id) id: vec3u) {
            if id.x < arrayLength(&y) { y[id.x] += x[id.x] + z[id.x]; }
        }";
    for device in &fresh_devices()[1..] {
        let launch = |call: &Call<'_>| {
            let context = ExecutionContext::builder(Program::new().wgsl(ADD)).device(call.device()).build()?;
            let (x, mut y) = (&call.operands()[0], call.operands()[0].ones_like());
            context
                .launch("add")
                .arg("x", x)
                .arg("z", call.operands().last().unwrap())
                .arg("y", &mut y)
                .run([x.len()])
                .map(|()| vec![y])
        };
        let operation = |name| {
            let rule = |call: &Call<'_>| Ok(vec![Output::new(call.operands()[0].shape(), DType::F32)]);
            let algorithm = Algorithm::with_name("kernel")
                .implementation(move |call| launch(call).map(Implementation::composition));
            Operation::with_name(name, rule).algorithm(algorithm)
        };
        device.add_operation(operation("bare"))?;
        device.add_operation(operation("ruled").batching(launch))?;
        let compiled = compile(|x: Array| device.apply("bare", [x.t()]) * 3);
        for x in [1, 2].map(|seed| random(device, &[4, 3], seed)) {
            assert_agree(&compiled.call(x.clone())?, &((2 * x.t() + 1) * 3), 1e-6, "compiled");
            let pair = compile(|pair: [Array; 2]| device.apply("bare", pair));
            assert_agree(&pair.call([x.clone(), x.clone()])?, &(2 * &x + 1), 1e-6, "one array twice");
            assert_agree(&vmap(|x| device.apply("ruled", [x]), &x)?, &(2 * &x + 1), 1e-6, "mapped");
            let error = vmap(|x| device.apply("bare", [x]), &x).unwrap_err();
            assert!(error.message().starts_with("bare: has no batching rule"), "{error}");
        }
    }
    Ok(())
}
