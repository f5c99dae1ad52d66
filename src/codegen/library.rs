//! Adds to a kernel the parts of the maths libraries that it uses.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::text::{specialise, words};
use crate::hal::Features;

/// The libraries that OpenCL gets in translation.
const PORTABLE: &str = concat!(
    include_str!("../../shaders/library/random.wgsl"),
    "\n",
    include_str!("../../shaders/library/order.wgsl"),
    "\n",
    include_str!("../../shaders/library/modular.wgsl")
);

/// A library without its lines of comment, which would add kilobytes to what a browser fetches.
macro_rules! lean {
    ($text:expr) => {{
        const LEAN: ([u8; $text.len()], usize) = uncommented($text);
        const BYTES: [u8; LEAN.1] = *LEAN.0.first_chunk().unwrap();
        const { if let Ok(text) = str::from_utf8(&BYTES) { text } else { panic!("whole lines are text") } }
    }};
}

static WGSL: LazyLock<Vec<Definition>> = LazyLock::new(|| {
    definitions(&[
        lean!(include_str!("../../shaders/library/math.wgsl")),
        lean!(include_str!("../../shaders/library/integers.wgsl")),
        lean!(include_str!("../../shaders/library/convert.wgsl")),
        lean!(include_str!("../../shaders/library/gamma.wgsl")),
        lean!(include_str!("../../shaders/library/complex.wgsl")),
        lean!(PORTABLE),
        // WebGPU has no f64.
        #[cfg(not(target_arch = "wasm32"))]
        include_str!("../../shaders/library/math_f64.wgsl"),
        #[cfg(not(target_arch = "wasm32"))]
        include_str!("../../shaders/library/angles_f64.wgsl"),
    ])
});

static EXACT_HALVES: LazyLock<Vec<Definition>> =
    LazyLock::new(|| definitions(&[include_str!("../../shaders/library/exact_halves.wgsl")]));

/// The words that a kernel may use only after a directive.
const WGSL_DIRECTIVES: &[(&str, &str)] = &[
    ("f64", "enable wgpu_f64;\n\n"),
    ("u16", "enable wgpu_int16;\n\n"),
    ("coopMultiplyAdd", "enable f16;\nenable wgpu_cooperative_matrix;\n\n"),
];

/// Starts a line that lists the types for which its block is repeated.
const FOR_EACH: &str = "// for T in ";

/// One function or constant: a run of lines with no blank one.
struct Definition {
    name: String,
    text: String,
}

/// The lines that are more than a comment, and their length. Those of [`FOR_EACH`] count as more.
const fn uncommented<const N: usize>(text: &str) -> ([u8; N], usize) {
    let (mut rest, mut kept, mut len, mut is_comment) = (text.as_bytes(), [0; N], 0, false);
    while let [byte, tail @ ..] = rest {
        // A comment goes with the line break before it.
        if *byte == b'\n' {
            let mut line = tail;
            while let [b' ', further @ ..] = line {
                line = further;
            }
            is_comment = starts_with(line, "//") && !starts_with(line, FOR_EACH);
        }
        if !is_comment {
            kept[len] = *byte;
            len += 1;
        }
        rest = tail;
    }
    (kept, len)
}

/// The standard library's is not `const`.
const fn starts_with(text: &[u8], prefix: &str) -> bool {
    let mut len = 0;
    while len < prefix.len() && len < text.len() && text[len] == prefix.as_bytes()[len] {
        len += 1;
    }
    len == prefix.len()
}

fn without_comments(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.split("//").next()).filter(|code| !code.trim().is_empty())
}

fn definitions(libraries: &[&str]) -> Vec<Definition> {
    let lines: Vec<_> = libraries.iter().flat_map(|library| library.lines().chain([""])).collect();
    let texts = |block: &[&str]| {
        let text = block
            .iter()
            .filter(|line| !line.starts_with(FOR_EACH))
            .fold(String::new(), |text, line| text + line + "\n");
        match block.iter().find_map(|line| line.strip_prefix(FOR_EACH)) {
            Some(types) => types.split_whitespace().map(|register| specialise(&text, register)).collect(),
            None => vec![text],
        }
    };
    let definition = |text: String| {
        let name = without_comments(&text).next()?.split(['(', ':', '=']).next()?.split_whitespace().last()?.to_owned();
        Some(Definition { name, text: text + "\n" })
    };
    lines.split(|line| line.trim().is_empty()).flat_map(texts).filter_map(definition).collect()
}

/// What must come before a kernel in WGSL.
pub(super) fn wgsl(kernel: &str, features: &Features) -> String {
    link(kernel, &WGSL, if features.exact_halves { &EXACT_HALVES } else { &[] }, WGSL_DIRECTIVES)
}

/// What must come before a kernel in OpenCL C.
#[cfg(all(feature = "opencl", not(target_arch = "wasm32")))]
pub(super) fn opencl(kernel: &str) -> crate::Result<String> {
    use crate::hal::program::SourceFile;
    use crate::hal::wgsl::Module;

    static OPENCL: LazyLock<crate::Result<Vec<Definition>>> = LazyLock::new(|| {
        let portable = [SourceFile { name: "the library".into(), text: PORTABLE.into() }];
        let is_portable = |name: &str| words(PORTABLE).any(|word| word == name);
        Ok(definitions(&[
            include_str!("../../kernels_cl/library/math.cl"),
            include_str!("../../kernels_cl/library/integers.cl"),
            include_str!("../../kernels_cl/library/convert.cl"),
            &Module::new(&portable)?.functions_in_opencl(&is_portable, &Default::default())?,
        ]))
    });
    let directives = &[("double", "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n\n")];
    Ok(link(kernel, OPENCL.as_ref().map_err(Clone::clone)?, &[], directives))
}

/// The directives and the definitions that a kernel names, and those that they name.
fn link(kernel: &str, library: &[Definition], replacements: &[Definition], directives: &[(&str, &str)]) -> String {
    let text_of = |name: &str| {
        replacements.iter().chain(library).find(|definition| definition.name == name).map(|found| &*found.text)
    };
    let (mut named, mut unread) = (HashSet::new(), vec![kernel]);
    while let Some(text) = unread.pop() {
        unread.extend(without_comments(text).flat_map(words).filter(|&word| named.insert(word)).filter_map(text_of));
    }
    let enabled = directives.iter().filter(|(word, _)| named.contains(word)).map(|&(_, directive)| directive);
    let used = library.iter().map(|definition| &*definition.name).filter(|name| named.contains(name));
    enabled.chain(used.filter_map(text_of)).collect()
}
