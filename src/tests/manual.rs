//! The manual's list of functions comes from their declarations.

use std::fmt::Write;
use std::fs;

use crate::ops::FAMILIES;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/functions.md");
const START: &str = "\n## ";

fn list() -> String {
    let mut text = String::new();
    for (heading, operations) in FAMILIES {
        let mut rows = String::new();
        for operation in operations().iter().filter(|operation| !operation.signature.is_internal) {
            let (name, signature) = (operation.name(), &operation.signature);
            let mut description = signature.description.split_whitespace().collect::<Vec<_>>().join(" ");
            if !signature.aliases.is_empty() {
                write!(description, " It is also called `{}`.", signature.aliases.join("` or `")).unwrap();
            }
            writeln!(rows, "| `{name}{signature}` | {} |", description.replace('|', "\\|")).unwrap();
        }
        if !rows.is_empty() {
            write!(text, "{START}{heading}\n\n| Function | Gives |\n|---|---|\n{rows}").unwrap();
        }
    }
    text
}

/// Writes the list anew if it differs, and then fails, so that the change gets read and committed.
#[test]
fn the_manual_lists_every_function() {
    let page = fs::read_to_string(PATH).unwrap();
    let current = page.split(START).next().unwrap().to_owned() + &list();
    if page != current {
        fs::write(PATH, current).unwrap();
        panic!("docs/functions.md was out of date, and has been written anew");
    }
    assert!(!page.contains("|  |"), "a function has no description");
}
