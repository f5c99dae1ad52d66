//! Files of which each process reads and writes only its own parts.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use super::mesh::called;
use super::partition::Partition;
use super::{Kind, Mesh, Sharded};
use crate::error::{ensure, error};
use crate::io::located::{Located, lay_out, runs};
use crate::io::{Format, ReadOptions};
use crate::ops::wait;
use crate::{Array, Axes, DType, Result};

/// Files, with the feature `io`. One that any number of parts has saved loads on any other number, or as one [`Array`].
impl Sharded {
    /// Reads an `.npy` file, split along an axis, in the type that the options ask for.
    #[track_caller]
    pub fn load(mesh: &Mesh, path: impl AsRef<Path>, axis: impl Into<Axes>, options: &ReadOptions) -> Result<Self> {
        called("load", || Self::read(mesh, path.as_ref(), None, axis.into(), options))
    }

    /// The same for one array of a safetensors file.
    #[track_caller]
    pub fn load_named(
        mesh: &Mesh,
        path: impl AsRef<Path>,
        name: &str,
        axis: impl Into<Axes>,
        options: &ReadOptions,
    ) -> Result<Self> {
        called("load_named", || Self::read(mesh, path.as_ref(), Some(name), axis.into(), options))
    }

    fn read(mesh: &Mesh, path: &Path, name: Option<&str>, axis: Axes, options: &ReadOptions) -> Result<Self> {
        let read = || {
            let mut file = Located::open(path, name)?;
            let shape = file.shape();
            let partition = Partition::even(mesh, &shape, axis.single(shape.len())?)?;
            let part = |place| file.read(mesh.device_of(place), partition.axis, partition.range(place), options);
            partition.holding(partition.axis, mesh.own().map(part).collect::<Result<_>>()?)
        };
        let outcome = read().map(|split| Self(Kind::Split(split)));
        let outcome = outcome.map_err(|cause| {
            crate::Error::new(cause.kind(), format!("cannot read {}: {}", path.display(), cause.message()))
        });
        let step = outcome.as_ref().map_or_else(|_| "reading".into(), |x| format!("reading {x:?}"));
        mesh.agree(&step, outcome)
    }

    /// Writes an `.npy` file, to a path that all processes share. A file that is there stays until the new one is whole.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        called("save", || {
            // NumPy has no bfloat16, and float32 holds it without loss.
            let is_brain = self.dtype() == DType::BF16;
            let x = if is_brain { self.locally(|axis| axis, |x| x.astype(DType::F32))? } else { self.clone() };
            write(path.as_ref(), Format::Npy, &[("", &x)])
        })
    }

    /// As [`save`](Self::save), for named arrays in a safetensors file.
    #[track_caller]
    pub fn save_archive<'a>(
        path: impl AsRef<Path>,
        arrays: impl IntoIterator<Item = (&'a str, &'a Self)>,
    ) -> Result<()> {
        called("save_archive", || write(path.as_ref(), Format::Safetensors, &Vec::from_iter(arrays)))
    }
}

/// The first process makes a draft, all fill it, and the first gives it its name.
fn write(path: &Path, format: Format, arrays: &[(&str, &Sharded)]) -> Result<()> {
    let mesh = arrays.first().ok_or_else(|| error!(Argument, "needs at least one array"))?.1.mesh();
    ensure!(arrays.iter().all(|(_, x)| x.mesh() == mesh), Argument, "the arrays are on separately made meshes");
    let extension = if format == Format::Npy { "npy" } else { "safetensors" };
    ensure!(Format::from_path(path).ok() == Some(format), Argument, "{} is no .{extension} file", path.display());
    arrays.iter().flat_map(|(_, x)| x.parts()).try_for_each(|part| part.view().map(drop))?;
    let (header, bounds) =
        lay_out(format, &Vec::from_iter(arrays.iter().map(|(name, x)| (*name, x.shape(), x.dtype()))))?;
    // Renaming onto a symbolic link would replace the link instead of its file.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    // With a name of its own, another job that saves there meanwhile cannot pass an unfilled draft off as this one.
    let step = format_args!("saving {} with {arrays:?}", path.display()).to_string();
    let (_, token) = mesh.vote(&step, Ok(()), RandomState::new().hash_one(std::process::id()) as u32)?;
    let prefix = format!(".{}.part-", target.file_name().unwrap_or_default().display());
    let draft = target.with_file_name(format!("{prefix}{token:08x}"));
    let unwritable = |cause: io::Error| error!(Io, "cannot write {}: {cause}", path.display());
    let by_first =
        |work: &dyn Fn() -> io::Result<()>| if mesh.rank() == 0 { work().map_err(unwritable) } else { Ok(()) };

    let start = || {
        // Those that killed jobs have left.
        let neighbours = fs::read_dir(std::path::absolute(&draft)?.with_file_name("")).into_iter().flatten().flatten();
        let is_draft = |entry: &fs::DirEntry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes());
        neighbours.filter(is_draft).for_each(|entry| _ = fs::remove_file(entry.path()));
        let mut file = File::create_new(&draft)?;
        if let Ok(old) = fs::metadata(&target) {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(&header).and_then(|()| file.set_len(bounds[arrays.len()])).and_then(|()| file.sync_all())
    };
    let fill = || {
        let mut file = File::options().write(true).open(&draft).map_err(unwritable)?;
        for ((_, x), &start) in arrays.iter().zip(&bounds) {
            for (part, runs) in pieces(x) {
                let bytes = wait(part.fetch::<u8>()?)?;
                let mut rest = &bytes[..];
                for (offset, count) in runs {
                    let run = rest.split_off(..count).ok_or_else(|| error!(Shape, "a part has lost its shape"))?;
                    file.seek(SeekFrom::Start(start + offset)).and_then(|_| file.write_all(run)).map_err(unwritable)?;
                }
            }
        }
        file.sync_all().map_err(unwritable)
    };
    let saved = (mesh.agree(&"starting", by_first(&start)))
        .and_then(|()| mesh.agree(&"writing", fill()))
        .and_then(|()| mesh.agree(&"renaming", by_first(&|| fs::rename(&draft, &target))));
    // The first failure is the one to report.
    saved.inspect_err(|_| _ = by_first(&|| fs::remove_file(&draft)))
}

/// What this process writes of an array, each with its runs of bytes in the whole.
fn pieces(x: &Sharded) -> Vec<(&Array, impl Iterator<Item = (u64, usize)>)> {
    let size = x.dtype().size();
    match &x.0 {
        Kind::Split(split) => {
            split.ranged().map(|(part, range)| (part, runs(x.shape(), split.partition.axis, range, size))).collect()
        }
        Kind::Replicated(mesh, whole) => {
            Vec::from_iter((mesh.rank() == 0).then(|| (whole, runs(&[whole.len()], 0, 0..whole.len(), size))))
        }
    }
}
