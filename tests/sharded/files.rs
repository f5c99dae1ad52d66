use std::fs;
use std::path::PathBuf;

use gridstride::io::{self, ReadOptions};
use gridstride::{Array, DType, Device, Result, Sharded};

use super::{job, numbers, parts_of};

fn folder(name: &str) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("sharded-{name}"));
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).map(|()| folder).unwrap()
}

#[test]
fn what_some_parts_saved_loads_on_others_and_whole() -> Result<()> {
    let (folder, device) = (folder("saved"), Device::cpu());
    let [single, archive] = ["x.npy", "all.safetensors"].map(|name| folder.join(name));
    job(&[2, 1], |mesh| {
        let x = Sharded::uniform(mesh, [4, 2, 5], 1, 3, DType::F32)?;
        x.save(&single)?;
        let count = Sharded::replicate(mesh, &Array::scalar(mesh.device(), 7_u8))?;
        Sharded::save_archive(&archive, [("count", &count), ("half", &x.t()?.map(|x| x.astype(DType::BF16))?)])
    })
    .into_iter()
    .try_for_each(|outcome| outcome)?;

    let x = Array::uniform(&device, [4, 2, 5], 3, DType::F32);
    let (want, half) = (x.to_vec::<f32>()?, x.t().astype(DType::BF16).astype(DType::F32).to_vec::<f32>()?);
    assert_eq!(fs::read(&single).unwrap(), io::encode(&x, io::Format::Npy)?);
    let whole = io::load_archive(&device, &archive)?;
    assert_eq!((whole["count"].item::<u8>()?, whole["half"].astype(DType::F32).to_vec::<f32>()?), (7, half.clone()));
    for axis in 0..3 {
        job(&[1, 1], |mesh| {
            let loaded = Sharded::load(mesh, &single, axis, &ReadOptions::new()).unwrap();
            assert_eq!(mesh.device().counters().bytes_uploaded, 4 * loaded.parts()[0].len() as u64);
            assert_eq!(numbers(&loaded), want);
            let widened =
                Sharded::load_named(mesh, &archive, "half", axis, &ReadOptions::new().dtype(DType::F32)).unwrap();
            assert_eq!((widened.dtype(), numbers(&widened)), (DType::F32, half.clone()));
        });
    }
    Ok(())
}

#[test]
fn fortran_order_loads_and_a_short_file_does_not() -> Result<()> {
    let (path, mesh) = (folder("odd").join("x.npy"), parts_of(&Device::cpu(), 2));
    let header = "{'descr': '>i4', 'fortran_order': True, 'shape': (2, 3), }\n";
    let elements = [1_i32, 4, 2, 5, 3, 6].map(i32::to_be_bytes).concat();
    let bytes = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes(), &elements].concat();
    fs::write(&path, &bytes).unwrap();
    for axis in 0..2 {
        assert_eq!(numbers(&Sharded::load(&mesh, &path, axis, &ReadOptions::new())?), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    }
    fs::write(&path, &bytes[..bytes.len() - 1]).unwrap();
    let error = Sharded::load(&mesh, &path, 0, &ReadOptions::new()).unwrap_err();
    assert!(error.message().contains("x.npy: it is cut short"), "{error}");
    Ok(())
}

#[test]
fn a_save_that_fails_in_one_rank_leaves_the_old_file() {
    let folder = folder("failed");
    let path = folder.join("x.npy");
    fs::write(&path, "old").unwrap();
    for message in job(&[1, 1], |mesh| {
        let rows = Array::scalar(mesh.device(), 9 * mesh.rank() as i32);
        let x = Sharded::uniform(mesh, [4], 0, 1, DType::F32).unwrap().map(|x| x + x.take(&rows, 0)).unwrap();
        x.save(&path).unwrap_err().to_string()
    }) {
        assert!(message.contains("an index is out of range"), "{message}");
    }
    assert_eq!((fs::read_to_string(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), ("old".into(), 1));
}

#[test]
fn saves_to_one_path_at_once_leave_a_whole_file() -> Result<()> {
    let folder = folder("raced");
    let (path, mesh) = (folder.join("x.npy"), parts_of(&Device::cpu(), 2));
    let filled = |value: i32| Sharded::split(&mesh, &Array::full(mesh.device(), [1 << 16], value, DType::I32), 0);
    std::thread::scope(|scope| {
        for value in 1..4 {
            let (path, x) = (&path, filled(value).unwrap());
            scope.spawn(move || {
                for _ in (0..30).filter(|_| x.save(path).is_ok()) {
                    let saved = io::load(x.mesh().device(), path).unwrap().to_vec::<i32>().unwrap();
                    assert!(saved[0] > 0 && saved.iter().all(|&value| value == saved[0]));
                }
            });
        }
    });
    fs::write(folder.join(".x.npy.part-0123abcd"), "of a killed job").unwrap();
    filled(4)?.save(&path)?;
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    Ok(())
}

#[test]
fn a_vast_shape_without_elements_is_no_overflow() {
    let path = folder("vast").join("x.npy");
    let header = "{'descr': '<f8', 'fortran_order': False, 'shape': (0, 4611686018427387904), }\n";
    fs::write(&path, [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()].concat()).unwrap();
    for axis in 0..2 {
        let loaded = Sharded::load(&parts_of(&Device::cpu(), 2), &path, axis, &ReadOptions::new());
        assert_eq!(loaded.unwrap().shape(), [0, 1 << 62]);
    }
}
