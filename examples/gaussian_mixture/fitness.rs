//! Scores a population with our own kernel, on all the chosen devices at once.

use gridstride::{Array, DType, Device, ExecutionContext, Program, Result};

use crate::mixture::COMPONENTS;

const THREADS: usize = 32;

/// For each device, the kernel and its copy of the samples.
pub struct Fitness(Vec<(ExecutionContext, Array)>);

impl Fitness {
    pub fn new(devices: &[Device], samples: &Array) -> Result<Self> {
        let program = Program::new()
            .opencl(include_str!("fitness.cl"))
            .wgsl(include_str!("fitness.wgsl"))
            // An override cannot size an array inside a function.
            .wgsl(format!("const COMPONENTS = {COMPONENTS};"))
            .define("COMPONENTS", COMPONENTS)
            .define("THREADS", THREADS)
            .kernel("fitness");
        let prepare = |device| {
            Ok((ExecutionContext::builder(program.clone()).device(device).build()?, samples.to_device(device)?))
        };
        devices.iter().map(prepare).collect::<Result<_>>().map(Self)
    }

    /// The mean log-likelihood of the samples under each of `[individuals, COMPONENTS, GENES]`.
    pub fn of(&self, population: &Array) -> Result<Array> {
        population.split_across(self.0.iter().map(|(context, _)| context.device()), |place, genes| {
            let ((context, samples), individuals) = (&self.0[place], genes.shape()[0]);
            let mut scores = Array::zeros(context.device(), [individuals], DType::F32);
            let launch = context
                .launch("fitness")
                .arg("genes", &genes)
                .arg("samples", samples)
                .arg("sample_count", samples.shape()[0])
                .arg("scores", &mut scores)
                .local("sums", THREADS, DType::F32)
                .workgroup([THREADS]);
            // SAFETY: each workgroup reads one individual and `sample_count` samples, and writes one score.
            unsafe { launch.run_trusted([individuals * THREADS]) }?;
            Ok(scores)
        })
    }
}
