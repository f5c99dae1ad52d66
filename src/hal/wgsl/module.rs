//! A user's WGSL, parsed and validated, with errors that point into the user's own files.

use std::borrow::Cow;

use naga::back::pipeline_constants::process_overrides;
use naga::valid;

use crate::error::{Error, Result, ensure, error};
use crate::hal::program::SourceFile;
use crate::scalar::Scalar;

pub(crate) struct Module<'a> {
    sources: &'a [SourceFile],
    #[cfg_attr(not(feature = "_wgpu-backend"), allow(dead_code, reason = "only wgpu takes the text"))]
    pub text: String,
    pub ir: naga::Module,
    pub analysis: valid::ModuleInfo,
}

impl<'a> Module<'a> {
    pub fn new(sources: &'a [SourceFile]) -> Result<Self> {
        let mut text: String = sources.iter().flat_map(|source| [&source.text, "\n"]).collect();
        // It goes last, because directives must go first.
        text += include_str!("../../../shaders/library/layout.wgsl");
        if cfg!(not(any(feature = "opencl", feature = "wgpu"))) {
            text = crate::hal::wgsl_for_version_30(&text);
        }
        let ir = naga::front::wgsl::parse_str(&text).map_err(|fault| {
            let mut parts = vec![fault.message()];
            parts.extend(fault.labels().map(|(_, label)| label).take(1).chain(fault.notes()));
            parts.retain(|part| !part.is_empty());
            parts.dedup_by(|later, earlier| earlier.contains(*later));
            located(sources, fault.labels().next().map(|(span, _)| span), &parts.join("; "))
        })?;
        // A backend holds the module to the device's own features afterwards.
        // No bounds check covers the whole of a cooperative matrix.
        let capabilities = valid::Capabilities::all() - valid::Capabilities::COOPERATIVE_MATRIX;
        let mut validator = valid::Validator::new(valid::ValidationFlags::all(), capabilities);
        let analysis = validator.validate(&ir).map_err(|fault| {
            let narrowest = fault.spans().map(|&(span, _)| span).min_by_key(|span| span.to_range().map(|r| r.len()));
            located(sources, narrowest, &with_causes(fault.as_inner()))
        })?;
        Ok(Self { sources, text, ir, analysis })
    }

    /// The names of its compute entry points.
    pub fn kernels(&self) -> Vec<&str> {
        let entries = self.ir.entry_points.iter().filter(|entry| entry.stage == naga::ShaderStage::Compute);
        entries.map(|entry| &*entry.name).collect()
    }

    /// The module with this entry point alone, and with values in place of the [`overrides`](Self::overrides).
    pub(super) fn specialised(
        &self,
        kernel: &str,
        overrides: &[(String, f64)],
    ) -> Result<(Cow<'_, naga::Module>, Cow<'_, valid::ModuleInfo>)> {
        let (entry, overrides) = (Some((naga::ShaderStage::Compute, kernel)), overrides.iter().cloned().collect());
        process_overrides(&self.ir, &self.analysis, entry, &overrides)
            .map_err(|fault| error!(Compile, "`{kernel}`: {}", with_causes(&fault)))
    }

    #[cfg_attr(not(feature = "opencl"), allow(dead_code, reason = "wgpu makes its own errors"))]
    pub(super) fn error_at(&self, span: naga::Span, message: &str) -> Error {
        located(self.sources, Some(span), message)
    }

    /// The constants that name an `override`, each with the key by which `naga` knows that.
    pub fn overrides(&self, constants: &[(String, Scalar)]) -> Result<Vec<(String, f64)>> {
        let mut set = Vec::new();
        for (_, declared) in self.ir.overrides.iter() {
            let Some((name, value)) = constants.iter().find(|(name, _)| declared.name.as_ref() == Some(name)) else {
                continue;
            };
            // `naga` would drop the fraction in silence.
            let is_float = self.ir.types[declared.ty].inner.scalar_kind() == Some(naga::ScalarKind::Float);
            let exact = is_float || value.to_f64().fract() == 0.0;
            ensure!(exact, Type, "the override `{name}` is no float, and cannot be {value}");
            set.push((declared.id.map_or_else(|| name.clone(), |id| id.to_string()), value.to_f64()));
        }
        Ok(set)
    }
}

fn with_causes(fault: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(fault), |fault| fault.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// An error with the file, line and column of a span, and that line. Past the user's text, it is the last line.
fn located(sources: &[SourceFile], span: Option<naga::Span>, message: &str) -> Error {
    let mut offset = span.and_then(naga::Span::to_range).map(|range| range.start);
    for (place, SourceFile { name, text }) in sources.iter().enumerate() {
        let Some(start) = offset else { break };
        if start <= text.len() || place + 1 == sources.len() {
            let before = text.get(..start).unwrap_or(text.trim_end());
            let line = before.matches('\n').count();
            let column = before.chars().rev().take_while(|&c| c != '\n').count();
            let quoted = text.lines().nth(line).unwrap_or_default().trim();
            return error!(Compile, "{name}:{}:{}: {message}\n    {quoted}", line + 1, column + 1);
        }
        offset = start.checked_sub(text.len() + 1);
    }
    error!(Compile, "{message}")
}
