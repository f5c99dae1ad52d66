//! Adds to a kernel the parts of the maths library that it uses.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::Dialect;
use super::text::words;

static WGSL: LazyLock<Vec<Definition>> = LazyLock::new(|| definitions(include_str!("../../shaders/math.wgsl")));
static OPENCL: LazyLock<Vec<Definition>> = LazyLock::new(|| definitions(include_str!("../../kernels_cl/math.cl")));

/// One function or constant: a run of lines with no blank one.
struct Definition {
    name: &'static str,
    text: String,
    mentions: Vec<&'static str>,
}

fn definitions(library: &'static str) -> Vec<Definition> {
    let lines: Vec<_> = library.lines().collect();
    let definition = |lines: &[&'static str]| {
        let code = lines.iter().filter_map(|line| line.split("//").next()).filter(|code| !code.trim().is_empty());
        let name = code.clone().next()?.split(['(', ':', '=']).next()?.split_whitespace().last()?;
        Some(Definition { name, text: lines.join("\n") + "\n\n", mentions: code.flat_map(words).collect() })
    };
    lines.split(|line| line.trim().is_empty()).filter_map(definition).collect()
}

/// The kernel, after the definitions that it names and those that they name.
pub(super) fn link(kernel: &str, dialect: Dialect) -> String {
    let library = if dialect.is_wgsl() { &*WGSL } else { &*OPENCL };
    let mut named: HashSet<&str> = words(kernel).collect();
    let mut known = 0;
    while named.len() > known {
        known = named.len();
        for definition in library {
            if named.contains(definition.name) {
                named.extend(&definition.mentions);
            }
        }
    }
    let used = library.iter().filter(|definition| named.contains(definition.name));
    used.map(|definition| definition.text.as_str()).chain([kernel]).collect()
}
