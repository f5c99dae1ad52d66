//! Several kernels as one program, for a driver that builds one program at a time and takes long to start each.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};

/// What a source's kernel `run` is called in any bundle.
pub(super) fn kernel_name(source: &str) -> String {
    format!("run{}", suffix(source))
}

fn suffix(source: &str) -> String {
    let mut hasher = DefaultHasher::new();
    source.hash(&mut hasher);
    format!("_{:016x}", hasher.finish())
}

/// Our own sources, which all differ, one after another. Macros give what each declares a name of its own.
pub(super) fn of(sources: &[&str]) -> String {
    let mut text = String::new();
    for source in sources {
        let macros = source.lines().filter_map(|line| words(line.trim_start().strip_prefix("#define ")?).next());
        let (mut names, suffix) = (source.lines().filter_map(declared).collect::<Vec<_>>(), suffix(source));
        names.sort_unstable();
        names.dedup();
        names.iter().for_each(|name| _ = writeln!(text, "#define {name} {name}{suffix}"));
        _ = writeln!(text, "{source}");
        names.into_iter().chain(macros).for_each(|name| _ = writeln!(text, "#undef {name}"));
    }
    text
}

fn words(code: &str) -> impl DoubleEndedIterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The type, function or constant that a line declares. Only such lines start with a letter or a closing brace.
fn declared(line: &str) -> Option<&str> {
    let line =
        line.split("//").next().filter(|line| line.starts_with(|c: char| c.is_alphabetic() || "_}".contains(c)))?;
    let head = match line.trim_end().strip_suffix(';') {
        Some(head) if head.starts_with("typedef") || head.starts_with('}') => head,
        _ => line.rsplit(")) ").find(|part| part.contains(['(', '=']))?.split(['(', '=', '[']).next()?,
    };
    words(head).next_back()
}
