//! Sharded arrays in one process, and across threads that act as processes. `mpi/tests` has real ones.

#[cfg(feature = "io")]
mod files;
#[cfg(feature = "fft")]
mod programs;
mod threads;

use gridstride::{Array, Axes, DType, Device, ErrorKind, Mesh, PadMode, Result, Sharded, compile, grad, jvp, s, vmap};
use threads::job;

fn parts_of(device: &Device, count: usize) -> Mesh {
    Mesh::new(vec![device.clone(); count]).unwrap()
}

fn numbers(x: &Sharded) -> Vec<f32> {
    x.gather().unwrap().astype(DType::F32).to_vec().unwrap()
}

#[cfg(feature = "fft")]
mod random_programs {
    use super::*;
    use crate::common::{devices, rounds};

    fn check(mesh: &Mesh, count: u32) {
        (0..u64::from(count * rounds())).for_each(|seed| programs::check(mesh, seed).unwrap());
    }

    #[test]
    fn in_one_device() {
        [1, 2, 5].into_iter().for_each(|count| check(&parts_of(&Device::cpu(), count), 200));
    }

    #[test]
    fn across_devices() {
        let [first, second] = [Device::cpu(), Device::cpu()];
        check(&Mesh::new([first.clone(), second.clone(), second, first]).unwrap(), 200);
    }

    /// The CPU is the first, and the others compile each new kernel slowly.
    #[test]
    fn across_the_backends() {
        check(&Mesh::new(devices().to_vec()).unwrap(), 6);
    }

    #[test]
    fn across_processes() {
        job(&[1, 3, 1], |mesh| check(mesh, 200));
    }
}

#[test]
fn other_types_reduce_and_scan_as_plain_arrays_do() {
    job(&[2, 1], |mesh| {
        for dtype in [DType::Bool, DType::U8, DType::I32, DType::F16, DType::BF16, DType::F64] {
            let x = (Array::uniform(mesh.device(), [7, 3], 5, DType::F32) * 2.9).floor().astype(dtype);
            let (sharded, rows) = (Sharded::split(mesh, &x, 0)?.resplit_into(0, [3, 4, 0])?, Array::scalar(mesh.device(), -2));
            macro_rules! compare {
                ($($name:ident($($argument:expr),*)),*) => {$(
                    let (got, want) = (sharded.$name($($argument),*)?.gather()?, x.$name($($argument),*));
                    assert_eq!((got.dtype(), got.shape()), (want.dtype(), want.shape()), "{} of {dtype}", stringify!($name));
                    let is_close = got.astype(DType::F64).allclose(want.astype(DType::F64), 1e-6, 0.0);
                    assert!(is_close.item::<bool>()?, "{} of {dtype}: {got} is not {want}", stringify!($name));
                )*};
            }
            compare!(sum(0), prod(0), min(0), max(..), any(0), all(0), mean(0), std(0), argmin(..), argmax(0));
            compare!(cumsum(0), cumprod(0), take(&rows, 0));
        }
        Result::<()>::Ok(())
    })
    .into_iter()
    .for_each(Result::unwrap);
}

#[test]
fn empty_arrays_nan_and_large_partial_results() -> Result<()> {
    let mesh = Mesh::new([Device::cpu(), Device::cpu(), Device::cpu()])?;
    let empty = Sharded::split(&mesh, &Array::zeros(mesh.device(), [0, 2], DType::F32), 0)?;
    assert_eq!(numbers(&empty.sum(0)?), [0.0; 2]);
    assert_eq!(empty.cumsum(0)?.resplit(1)?.gather()?.shape(), [0, 2]);
    assert!(empty.max(0).is_err());

    let x = Sharded::split(&mesh, &Array::from_slice(mesh.device(), [4], &[1.0, 9.0, 2.0, f32::NAN]), 0)?;
    assert!(numbers(&x.max(0)?)[0].is_nan());
    assert_eq!(numbers(&x.argmax(0)?), [3.0]);
    let beyond = x.take(&Array::scalar(mesh.device(), 4), 0).and_then(|row| row.gather()?.item::<f32>());
    assert_eq!(beyond.unwrap_err().kind(), ErrorKind::Index);

    let wide = Sharded::uniform(&mesh, [5, 40_000], 0, 1, DType::F32)?;
    assert!(wide.sum(Axes::kept(0))?.gather()?.allclose(wide.gather()?.sum(0), 1e-6, 0.0).item::<bool>()?);
    Ok(())
}

#[test]
fn random_numbers_past_one_key_do_not_depend_on_the_split() -> Result<()> {
    let (device, shape) = (Device::cpu(), [3, 70_000, 1 << 16]);
    let element = |count: usize, axis: usize, mut place: [usize; 3]| {
        let x = Sharded::uniform(&parts_of(&device, count), shape, axis, 9, DType::F32)?;
        let mut parts = x.parts().iter().zip(x.extents());
        let holds =
            |(_, extent): &(_, usize)| place[axis].checked_sub(*extent).map(|rest| place[axis] = rest).is_none();
        parts.find(holds).unwrap().0.slice(s![place[0], place[1], place[2]]).item::<f32>()
    };
    // The same counter in three blocks, and the last of all.
    let places = [[0, 5, 7], [0, 5 + (1 << 15), 7], [2, 5, 7], [2, 69_999, 65_535]];
    let values = places.map(|place| element(8, 1, place).unwrap());
    assert_eq!(values[0], Array::uniform(&device, [6, 1 << 16], 9, DType::F32).slice(s![5, 7]).item::<f32>()?);
    assert!(values[0] != values[1] && values[1] != values[2] && values[0] != values[2]);
    for (count, axis) in [(11, 1), (9, 2)] {
        assert_eq!(places.map(|place| element(count, axis, place).unwrap()), values);
    }
    Ok(())
}

#[test]
fn a_stencil_sends_only_its_halos_and_small_gradients_travel_together() {
    let sent = job(&[1, 1, 1], |mesh| {
        let u = Sharded::uniform(mesh, [300, 50], 0, 1, DType::F32).unwrap();
        let step = |mode: PadMode| {
            let before = mesh.bytes_sent();
            u.stencil([2, 0], mode, |u| u.slice(s![..-4]) + u.slice(s![4..])).unwrap().eval().unwrap();
            mesh.bytes_sent() - before
        };
        let halos = [step(PadMode::Wrap), step(PadMode::Edge)];

        let weights = vec![Array::ones(mesh.device(), [50], DType::F32); 20];
        let loss = |weights: &Vec<Array>| {
            Sharded::map_with([&u], weights, |[u], weights| weights.iter().fold(u.clone(), |u, w| u * w))?
                .sum(..)?
                .gather()
        };
        let exchanges = |count: usize| {
            let before = threads::exchanges();
            grad(loss, &weights[..count].to_vec()).unwrap();
            threads::exchanges() - before
        };
        (halos, exchanges(20) - exchanges(1))
    });
    let halo = 2 * 50 * 4;
    assert_eq!(sent, [([2 * halo, halo], 0), ([2 * halo; 2], 0), ([2 * halo, halo], 0)]);
}

#[test]
fn a_gradient_that_arises_in_one_rank_reaches_the_others() {
    for (of_x, of_k) in job(&[1, 1], |mesh| {
        let x = Sharded::split(mesh, &Array::from_slice(mesh.device(), [2], &[3.0_f32, 4.0]), 0).unwrap();
        let loss = |(x, k): &(Sharded, Array)| {
            // Its slope is infinite, and nothing depends on it.
            x.map(|x| (x * 0.0).sqrt())?.sum(..)?.eval()?;
            let swapped = x.stencil([1], PadMode::Wrap, |x| x.slice(s![2..]))?;
            let only_first = |[x]: [&Array; 1], k: &Array| if mesh.rank() == 0 { x * k } else { x.zeros_like() };
            Sharded::map_with([&swapped], k, only_first)?.sum(..)?.gather()
        };
        let (of_x, of_k) = grad(loss, &(x, Array::scalar(mesh.device(), 2.0_f32))).unwrap();
        (numbers(&of_x), of_k.item::<f32>().unwrap())
    }) {
        assert_eq!((of_x, of_k), (vec![0.0, 2.0], 4.0));
    }
}

#[test]
fn constants_and_empty_parts_add_nothing_to_a_derivative() -> Result<()> {
    let check = |mesh: &Mesh| {
        let array = |values: &[f32]| Array::from_slice(mesh.device(), [values.len()], values);
        let split = |values: &[f32]| Sharded::split(mesh, &array(values), 0);
        let (roots, bases, twos, k) = (split(&[0.0, 4.0])?, split(&[-3.0, 1.0])?, split(&[2.0; 2])?, array(&[5.0]));
        let scaled = |k: &Array| Sharded::map_with([&roots], k, |[x], k| x.sqrt() * k);
        assert_eq!(numbers(&jvp(scaled, &k, &array(&[1.0]))?.1), [0.0, 2.0]);
        assert_eq!(numbers(&jvp(|x: &Sharded| x.zip(&twos, |x, n| x.pow(n)), &bases, &twos)?.1), [-12.0, 4.0]);

        let ones = split(&[1.0; 4])?.resplit_into(0, [4, 0])?;
        let term = |u: &Array, k: &Array| k * (u.slice(s![1..]).slice(s![..-1]).log() + 1.0);
        let slope = grad(|k: &Array| ones.stencil_with([1], PadMode::Wrap, k, term)?.sum(..)?.gather(), &k)?;
        slope.to_vec::<f32>().map(|slope| assert_eq!(slope, [4.0]))
    };
    check(&parts_of(&Device::cpu(), 2))?;
    job(&[1, 1], check).into_iter().collect()
}

#[test]
fn ranks_that_disagree_or_fail_all_get_an_error() {
    let messages = job(&[1, 1], |mesh| {
        let (rank, ones) =
            (mesh.rank(), |rows| Sharded::split(mesh, &Array::ones(mesh.device(), [rows], DType::F32), 0).unwrap());
        let rows = Array::scalar(mesh.device(), 5 * rank as i32);
        let outcomes = [
            ones(4 + rank).gather().map(drop),
            if rank == 0 { ones(4).sum(0) } else { ones(4).max(0) }.map(drop),
            if rank == 0 { mesh.barrier("done") } else { ones(4).gather().map(drop) },
            ones(4).map(|x| x + x.take(&rows, 0)).unwrap().gather().map(drop),
        ];
        assert_eq!(numbers(&ones(4).sum(0).unwrap()), [4.0]);
        outcomes.map(|outcome| outcome.unwrap_err().to_string())
    });
    let wanted = [
        &["rank 0 is in gather (gathering [4]", "rank 1 is in gather (gathering [5]", "tests/sharded/mod.rs"][..],
        &["rank 0 is in sum", "rank 1 is in max"],
        &["rank 0 is in barrier (done)", "rank 1 is in gather"],
        &["an index is out of range"],
    ];
    for (message, words) in messages.iter().flat_map(|messages| messages.iter().zip(wanted)) {
        assert!(words.iter().all(|words| message.contains(words)), "{message}");
    }
    assert!(messages[0][3].contains("rank 1 failed in gather"), "{}", messages[0][3]);
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let device = Device::cpu();
    let (mesh, k) = (parts_of(&device, 2), Array::scalar(&device, 2.0_f32));
    let x = Sharded::uniform(&mesh, [6, 2], 0, 1, DType::F32)?;
    let foreign = Sharded::uniform(&parts_of(&device, 2), [6, 2], 0, 1, DType::F32)?;
    let outcomes = [
        (x.map(|x| x.sum(0)).map(drop), "part 0 has shape [2], but its share of [6] is [3]"),
        (x.stencil([1], 0, Array::clone).map(drop), "must leave 1 positions on axis 0"),
        (x.resplit_into(0, [1, 2]).map(drop), "the extents [1, 2] do not add up to 6"),
        (x.resplit(2).map(drop), "axis 2 is out of range"),
        (x.matmul(&x).map(drop), "shapes [6, 2] and [6, 2] do not fit"),
        (x.zip(&foreign, |a, b| a + b).map(drop), "separately made meshes"),
        (grad(|k| x.map(|x| x * k)?.gather(), &k).map(drop), "pass it in as `shared`"),
        (
            grad(|k| Sharded::map_with([&x], k, |[x], own| x * own * k)?.gather(), &k).map(drop),
            "pass it in as `shared`",
        ),
        (
            vmap(|k: &Array| Sharded::map_with([&x], k, |[x], k| x * k), &k.broadcast_to([3]))
                .and_then(|y| y.gather()?.check()),
            "part 0 has shape [3, 3, 2], but its share of [6, 2] is [3, 2]",
        ),
        (
            vmap(|x: &Sharded| x.stencil([1], 0, |x| x.slice(s![2..]))?.gather(), &x).map(drop),
            "part 0 has shape [2], but its share of [6, 2] is [3, 2]",
        ),
        (Mesh::new([]).map(drop), "needs a device"),
        (mesh.subdivided(1 << 40).map(drop), "parts at most"),
        (
            Array::uniform(&device, [1 << 20], 0, DType::F32).broadcast_to([1 << 20, 1 << 20]).contiguous().eval(),
            "Sharded",
        ),
    ];
    for (outcome, words) in outcomes {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    Ok(())
}

#[test]
fn on_one_device_work_fuses_compiles_and_maps() -> Result<()> {
    let device = Device::cpu();
    let table = Sharded::uniform(&parts_of(&device, 3), [30, 4], 0, 1, DType::F32)?;
    table.eval()?;
    let before = device.counters().launches;
    table.map(|x| x.exp() + 1.0)?.zip(&table, |a, b| a * b)?.eval()?;
    assert!(device.counters().launches - before <= 3);

    let scores =
        |row: Array| Sharded::replicate(table.mesh(), &table.take(&row, 0)?.gather()?)?.matmul(&table.t()?)?.gather();
    let (rows, whole) = (Array::from_slice(&device, [2], &[29, 3]), table.gather()?);
    let want = whole.take(&rows, 0).matmul(&whole.t());
    for got in [compile(scores).call(rows.clone())?, vmap(|row| scores(row.clone()), &rows)?] {
        assert!(got.allclose(&want, 1e-6, 1e-6).item::<bool>()?);
    }
    Ok(())
}
