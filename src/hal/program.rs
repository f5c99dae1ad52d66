//! Users' own programs, as a backend builds, describes and launches them.

use super::{DeviceInfo, Handle, Status};
use crate::dtype::{DType, Kind};
use crate::error::{Result, ensure};
use crate::scalar::Scalar;

/// The type through which a kernel asks for an array's index mapping; see `shaders/library/layout.wgsl`.
pub(crate) const LAYOUT_TYPE: &str = "gs_layout";

/// A device that takes users' programs. The contract of [`Hardware`](super::Hardware) holds here too.
pub(crate) trait Programs {
    fn build(&self, recipe: &Recipe<'_>) -> Result<Built>;

    /// Queues a kernel with one binding for each parameter, in that parameter's role. No extent is 0.
    ///
    /// # Safety
    /// A kernel in OpenCL C stays within its buffers, and writes only to those that are declared as written.
    unsafe fn launch(
        &self,
        kernel: &UserKernel,
        bindings: &[Binding],
        threads: &[usize],
        workgroup: Option<[usize; 3]>,
    ) -> Result<Status>;
}

/// Source text, with the name that errors give it.
#[derive(Clone, Debug)]
pub(crate) struct SourceFile {
    pub name: String,
    pub text: String,
}

/// A program in WGSL, or for OpenCL perhaps in OpenCL C.
pub(crate) struct Recipe<'a> {
    pub sources: &'a [SourceFile],
    pub is_wgsl: bool,
    /// With names that are identifiers, and values that are finite.
    pub constants: &'a [(String, Scalar)],
    /// For the OpenCL compiler. With WGSL, they could undo its checks.
    pub options: &'a str,
    /// None stands for all.
    pub kernels: &'a [String],
}

impl Recipe<'_> {
    /// The kernels to make, given those that the source has.
    pub(super) fn select<'a>(&'a self, present: &[&'a str]) -> Result<Vec<&'a str>> {
        let listed = if present.is_empty() { "none".into() } else { present.join(", ") };
        for name in self.kernels {
            ensure!(present.contains(&&**name), Compile, "the program has no kernel named `{name}`; it has {listed}");
        }
        Ok(if self.kernels.is_empty() { present.into() } else { self.kernels.iter().map(|name| &**name).collect() })
    }
}

pub(crate) struct Built {
    #[allow(dead_code, reason = "only `interop` reads it")]
    pub program: Handle,
    pub kernels: Vec<UserKernel>,
}

#[derive(Clone)]
pub(crate) struct UserKernel {
    pub info: KernelInfo,
    pub parameters: Vec<Parameter>,
    /// If so, it checks its own bounds, and runs in whole workgroups.
    pub is_wgsl: bool,
    pub(super) handle: Handle,
}

/// What one kernel needs and allows on one device. What the backend cannot know is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelInfo {
    pub(super) name: String,
    pub(super) max_workgroup_size: usize,
    pub(super) required_workgroup: Option<[usize; 3]>,
    pub(super) preferred_workgroup_multiple: Option<usize>,
    pub(super) workgroup_memory_bytes: usize,
    pub(super) private_memory_bytes: Option<usize>,
}

impl KernelInfo {
    /// Its name in the source.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The most threads that its workgroups are sure to have room for. An OpenCL driver may accept more.
    pub fn max_workgroup_size(&self) -> usize {
        self.max_workgroup_size
    }

    /// The workgroup that the source fixes, with `@workgroup_size` or `reqd_work_group_size`.
    pub fn required_workgroup(&self) -> Option<[usize; 3]> {
        self.required_workgroup
    }

    /// The number of threads that run in step, of which a workgroup had best be a multiple.
    pub fn preferred_workgroup_multiple(&self) -> Option<usize> {
        self.preferred_workgroup_multiple
    }

    /// The memory that a workgroup shares, without that which a launch adds.
    pub fn workgroup_memory_bytes(&self) -> usize {
        self.workgroup_memory_bytes
    }

    /// The memory that each thread has to itself.
    pub fn private_memory_bytes(&self) -> Option<usize> {
        self.private_memory_bytes
    }
}

#[derive(Clone)]
pub(crate) struct Parameter {
    pub name: String,
    /// Its type as the source spells it.
    pub declared: String,
    pub role: Role,
}

/// How a parameter is passed. Its numbers are `None` if the signature does not tell them.
#[derive(Clone)]
pub(crate) enum Role {
    Array {
        element: Option<Number>,
        /// Whether its elements are vectors of three numbers, which take the room of four.
        triples: bool,
        min_bytes: usize,
        written: bool,
        /// Whether no other parameter may have the same buffer.
        exclusive: bool,
    },
    Value {
        /// Each with its place in bytes.
        numbers: Option<Vec<(usize, Number)>>,
        bytes: Option<usize>,
    },
    Layout,
    Local {
        element: Option<Number>,
        /// The size that the source gives it. Otherwise the launch must.
        bytes: Option<usize>,
    },
    Unsupported,
}

/// A number type of either language, with its size in bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Number {
    Float(usize),
    Signed(usize),
    Unsigned(usize),
}

impl Number {
    pub fn of(dtype: DType) -> Option<Self> {
        match dtype.facts().kind {
            // Neither language has it.
            _ if dtype == DType::BF16 => None,
            Kind::Float | Kind::Complex => Some(Self::Float(dtype.part().size())),
            Kind::Signed => Some(Self::Signed(dtype.size())),
            Kind::Bool | Kind::Unsigned => Some(Self::Unsigned(dtype.size())),
        }
    }

    pub fn size(self) -> usize {
        let (Self::Float(bytes) | Self::Signed(bytes) | Self::Unsigned(bytes)) = self;
        bytes
    }
}

/// What a launch gives one parameter.
#[derive(Clone)]
pub(crate) enum Binding {
    /// With the number of bytes in use.
    Buffer(Handle, usize),
    Bytes(Vec<u8>),
    /// A number of bytes.
    Local(usize),
}

impl DeviceInfo {
    pub(crate) fn ensure_allows_workgroup(&self, workgroup: [usize; 3]) -> Result<()> {
        let (threads, most) = (workgroup.into_iter().fold(1, usize::saturating_mul), self.max_workgroup_size());
        ensure!(threads <= most, Limit, "a workgroup of {threads} threads is too large; the limit on {self} is {most}");
        let limits = self.max_workgroup_extents();
        let fits = workgroup.iter().zip(limits).all(|(extent, limit)| extent <= limit);
        ensure!(fits, Limit, "the workgroup {workgroup:?} is too large; the limits on {self} are {limits:?}");
        Ok(())
    }
}
