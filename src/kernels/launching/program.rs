//! Sources, before any device has seen them.

use std::path::Path;
use std::sync::Arc;

use crate::engine::Device;
use crate::error::{Error, Result, ensure, error};
use crate::hal::Backend;
use crate::hal::program::{Built, Recipe, SourceFile};
use crate::kernels::ensure_identifier;
use crate::scalar::Scalar;

/// Kernels in OpenCL C, in WGSL or in both, for an [`ExecutionContext`](crate::ExecutionContext) to build.
///
/// WGSL runs on wgpu, and on OpenCL if the program has no OpenCL C.
///
/// The sources of one language are joined in the order given. A file is read at once, and a failure to read it is
/// reported by the build. Clones are cheap, and a device compiles a program and its clones only once.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Program(Arc<Parts>);

#[derive(Clone, Debug, Default)]
struct Parts {
    opencl: Vec<SourceFile>,
    wgsl: Vec<SourceFile>,
    constants: Vec<(String, Scalar)>,
    options: String,
    kernels: Vec<String>,
    unreadable: Option<Error>,
}

impl Program {
    /// A program with no source yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds OpenCL C. Errors call it `source1`, `source2` and so on.
    pub fn opencl(self, source: impl Into<String>) -> Self {
        self.with(|parts| add_text(&mut parts.opencl, source.into()))
    }

    /// Adds WGSL. Errors call it `source1`, `source2` and so on.
    pub fn wgsl(self, source: impl Into<String>) -> Self {
        self.with(|parts| add_text(&mut parts.wgsl, source.into()))
    }

    /// Adds a file of OpenCL C.
    pub fn opencl_file(self, path: impl AsRef<Path>) -> Self {
        self.with(|parts| add_file(&mut parts.opencl, path.as_ref(), &mut parts.unreadable))
    }

    /// Adds a file of WGSL.
    pub fn wgsl_file(self, path: impl AsRef<Path>) -> Self {
        self.with(|parts| add_file(&mut parts.wgsl, path.as_ref(), &mut parts.unreadable))
    }

    /// Sets a constant: a macro in OpenCL C, and in WGSL the `override` of this name, if there is one.
    ///
    /// A float's macro is a `float` if that holds it exactly, and otherwise a `double`: so write `0.1_f32` for a `float`.
    pub fn define(self, name: &str, value: impl Into<Scalar>) -> Self {
        self.with(|parts| {
            parts.constants.retain(|(known, _)| known != name);
            parts.constants.push((name.into(), value.into()));
        })
    }

    /// Adds options for compiling OpenCL C, such as `-cl-fast-relaxed-math` or `-I include`.
    pub fn build_options(self, options: &str) -> Self {
        self.with(|parts| parts.options.extend([options, " "]))
    }

    /// Names a kernel that the source must have. If none is named, a context has all that the source has.
    pub fn kernel(self, name: &str) -> Self {
        self.with(|parts| {
            parts.kernels.retain(|known| known != name);
            parts.kernels.push(name.into());
        })
    }

    fn with(mut self, change: impl FnOnce(&mut Parts)) -> Self {
        // This also parts the program from the builds that devices keep of it.
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// Whether it has a source in the backend's own language.
    pub(super) fn is_native_to(&self, backend: Backend) -> bool {
        match backend {
            Backend::OpenCl => !self.0.opencl.is_empty(),
            Backend::Wgpu => !self.0.wgsl.is_empty(),
            Backend::Cpu => false,
        }
    }

    /// OpenCL runs WGSL too.
    pub(super) fn runs_on(&self, backend: Backend) -> bool {
        backend == Backend::OpenCl || self.is_native_to(backend)
    }

    /// Finds the faults that need no device.
    pub(super) fn check(&self) -> Result<()> {
        let Parts { opencl, wgsl, constants, unreadable, .. } = &*self.0;
        unreadable.clone().map_or(Ok(()), Err)?;
        ensure!(!opencl.is_empty() || !wgsl.is_empty(), Argument, "the program has no source");
        for (name, value) in constants {
            ensure_identifier(name)?;
            ensure!(value.real()?.to_f64().is_finite(), Argument, "the constant {name} is {value}, and must be finite");
        }
        Ok(())
    }

    pub(super) fn build_on(&self, device: &Device) -> Result<Arc<Built>> {
        let (info, Parts { opencl, wgsl, constants, options, kernels, .. }) = (device.info(), &*self.0);
        let lack =
            if info.backend() == Backend::Cpu { "neither OpenCL C nor WGSL" } else { "WGSL, and the program has none" };
        ensure!(self.runs_on(info.backend()), Argument, "{info} runs {lack}");
        let recipe = match info.backend() == Backend::OpenCl && !opencl.is_empty() {
            true => Recipe { sources: opencl, is_wgsl: false, constants, options, kernels },
            false => Recipe { sources: wgsl, is_wgsl: true, constants, options: "", kernels },
        };
        let built = device.runtime().build_once(&(self.0.clone() as _), &recipe)?;
        ensure!(!built.kernels.is_empty(), Compile, "the program has no kernel");
        Ok(built)
    }
}

fn add_text(sources: &mut Vec<SourceFile>, text: String) {
    sources.push(SourceFile { name: format!("source{}", sources.len() + 1), text });
}

fn add_file(sources: &mut Vec<SourceFile>, path: &Path, unreadable: &mut Option<Error>) {
    let name = path.display().to_string();
    match std::fs::read(path) {
        // Editors leave byte-order marks, and comments in older encodings.
        Ok(bytes) => {
            sources
                .push(SourceFile { name, text: String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into() });
        }
        Err(cause) => _ = unreadable.get_or_insert(error!(Io, "cannot read {name}: {cause}")),
    }
}
