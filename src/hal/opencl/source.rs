//! A user's sources as one text, and the compiler's log in terms of those sources.

use crate::hal::program::Recipe;
use crate::scalar::Scalar;

/// How NVIDIA's compiler starts a message when it counts the lines of the whole text, in spite of `#line`.
const WHOLE_TEXT: &str = "<kernel>:";

pub(super) struct Joined {
    pub text: String,
    /// Each source's name, after the number of lines that come before it.
    starts: Vec<(usize, String)>,
}

impl Joined {
    /// The sources after what they can use, marked so that the compiler counts lines as their author does.
    pub fn new(recipe: &Recipe<'_>) -> Self {
        let mut text = String::from(include_str!("../../../kernels_cl/library/layout.cl"));
        for (name, value) in recipe.constants {
            // With no parentheses, as from `-D`, so that a macro can paste the number to a name.
            text += &match *value {
                Scalar::Float(value) if f64::from(value as f32) == value => format!("#define {name} {value:?}f\n"),
                Scalar::Float(value) => format!("#define {name} {value:?}\n"),
                whole => format!("#define {name} {}\n", whole.to_i128()),
            };
        }
        let mut starts = Vec::new();
        for source in recipe.sources {
            let name = source.name.replace('\\', "/").replace(|c: char| c == '"' || c.is_control(), "_");
            starts.push((text.lines().count() + 1, name.clone()));
            text += &format!("#line 1 \"{name}\"\n{}\n", source.text);
        }
        Self { text, starts }
    }

    /// A log with each place in the whole text replaced by that in its source.
    pub fn localised(&self, log: &str) -> String {
        let in_source = |message: &str| {
            let (line, rest) = message.strip_prefix(WHOLE_TEXT)?.split_once(':')?;
            let line: usize = line.parse().ok()?;
            let (before, name) = self.starts.iter().rfind(|(before, _)| *before < line)?;
            Some(format!("{name}:{}:{rest}", line - before))
        };
        log.split_inclusive('\n').map(|message| in_source(message).unwrap_or_else(|| message.into())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hal::program::SourceFile;

    #[test]
    fn places_in_the_whole_text_become_those_in_the_sources() {
        let sources = &[("a.cl", "first\nsecond\n"), ("b.cl", "\n\nthird")]
            .map(|(name, text)| SourceFile { name: name.into(), text: text.into() });
        let constants = &[("N".into(), Scalar::Int(1))];
        let joined = Joined::new(&Recipe { sources, is_wgsl: false, constants, options: "", kernels: &[] });
        for (word, place) in [("first", "a.cl:1"), ("second", "a.cl:2"), ("third", "b.cl:3")] {
            let line = 1 + joined.text.lines().position(|line| line == word).unwrap();
            let log = joined.localised(&format!("failed\n<kernel>:{line}:5: error: no\n{word}"));
            assert_eq!(log, format!("failed\n{place}:5: error: no\n{word}"));
        }
        let untouched = "<kernel>:1:1: in our own part\nb.cl:30:1: in its place already";
        assert_eq!(joined.localised(untouched), untouched);
    }
}
