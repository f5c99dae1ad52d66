//! Text to tokens, by Python's rules.

use num_complex::Complex64;
use winnow::ascii::{digit1, line_ending};
use winnow::combinator::{alt, opt, repeat};
use winnow::stream::{LocatingSlice, Location, Stateful};
use winnow::token::{any, one_of, take_till, take_while};
use winnow::{Parser, Result};

use super::error::{FormulaError, Span, Stop};
use crate::Scalar;

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind<'t> {
    Number(Scalar),
    Text(&'t str),
    Name(&'t str),
    Symbol(&'static str),
    /// A line break outside all brackets.
    Newline,
}

#[derive(Clone, Debug)]
pub(super) struct Token<'t> {
    pub(super) kind: Kind<'t>,
    pub(super) span: Span,
}

/// The state is the whole text, for errors.
type Source<'t> = Stateful<LocatingSlice<&'t str>, &'t str>;

/// Longest first, so that `**=` is not read as `*`.
const SYMBOLS: &[&str] = &[
    "**=", "//=", "<<=", ">>=", "...", "**", "//", "<<", ">>", "==", "!=", "<=", ">=", "+=", "-=", "*=", "/=", "%=",
    "@=", "&=", "|=", "^=", "+", "-", "*", "/", "%", "@", "&", "|", "^", "~", "<", ">", "=", "(", ")", "[", "]", ",",
    ":", ";", ".",
];

pub(super) fn tokenize(text: &str) -> Result<Vec<Token<'_>>, FormulaError> {
    let mut source = Stateful { input: LocatingSlice::new(text), state: text };
    tokens(&mut source).map_err(|stop| stop.into_error(text, source.current_token_start()..text.len()))
}

fn tokens<'t>(source: &mut Source<'t>) -> Result<Vec<Token<'t>>, Stop> {
    let mut tokens = Vec::new();
    let mut open_brackets = 0_usize;
    loop {
        blanks(source)?;
        if source.is_empty() {
            return Ok(tokens);
        }
        let newline = one_of(['\n', '\r']).value(Kind::Newline);
        let (kind, span) = alt((newline, number, word, string, symbol, stray)).with_span().parse_next(source)?;
        match kind {
            Kind::Symbol("(" | "[") => open_brackets += 1,
            Kind::Symbol(")" | "]") => open_brackets = open_brackets.saturating_sub(1),
            Kind::Newline if open_brackets > 0 => continue,
            _ => {}
        }
        tokens.push(Token { kind, span });
    }
}

/// Spaces, comments, and a backslash that continues the line.
fn blanks(source: &mut Source<'_>) -> Result<(), Stop> {
    let spaces = take_while(1.., [' ', '\t', '\x0c', '\u{feff}']).void();
    let comment = ('#', take_till(0.., ['\n', '\r'])).void();
    repeat(0.., alt((spaces, comment, ('\\', line_ending).void()))).parse_next(source)
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn digits(source: &mut Source<'_>) -> Result<(), Stop> {
    (digit1, repeat::<_, _, (), _, _>(0.., ('_', digit1))).void().parse_next(source)
}

fn number<'t>(source: &mut Source<'t>) -> Result<Kind<'t>, Stop> {
    let mantissa = alt(((digits, opt(('.', opt(digits)))).void(), ('.', digits).void()));
    let exponent = (one_of(['e', 'E']), opt(one_of(['+', '-'])), digits);
    // The trailing letters are the body of `0xff`, the end of `2j`, or the mistake in `2x`.
    let whole = (mantissa, opt(exponent), take_while(0.., is_word_character));
    let (written, span) = whole.take().with_span().parse_next(source)?;
    number_value(written).map(Kind::Number).map_err(|message| Stop::syntax(message, source.state, span))
}

fn number_value(written: &str) -> Result<Scalar, String> {
    let plain = written.replace('_', "").to_ascii_lowercase();
    let (radix, body) = match plain.split_at_checked(2) {
        Some(("0x", body)) => (16, body),
        Some(("0o", body)) => (8, body),
        Some(("0b", body)) => (2, body),
        _ => (10, plain.as_str()),
    };
    if !body.is_empty() && body.chars().all(|c| c.is_digit(radix)) {
        let too_large = |_| format!("the integer {written} does not fit in 64 bits");
        return u64::from_str_radix(body, radix).map(Scalar::from).map_err(too_large);
    }
    let number = match plain.strip_suffix('j') {
        Some(imaginary) => float(imaginary).map(|im| Scalar::Complex(Complex64::new(0.0, im))),
        None => float(&plain).map(Scalar::Float),
    };
    number.filter(|_| radix == 10).ok_or_else(|| format!("`{written}` is not a number"))
}

fn float(text: &str) -> Option<f64> {
    // JavaScript rounds as Rust does, whose tables would add 13 kB to the download.
    #[cfg(all(feature = "web", target_arch = "wasm32"))]
    return Some(wasm_bindgen::JsValue::from(text).unchecked_into_f64()).filter(|number| !number.is_nan());
    #[cfg(not(all(feature = "web", target_arch = "wasm32")))]
    text.parse().ok()
}

fn word<'t>(source: &mut Source<'t>) -> Result<Kind<'t>, Stop> {
    let (word, span) = take_while(1.., is_word_character).with_span().parse_next(source)?;
    let advice = match word {
        "True" => return Ok(Kind::Number(Scalar::Bool(true))),
        "False" => return Ok(Kind::Number(Scalar::Bool(false))),
        "None" => return Ok(Kind::Symbol("None")),
        "and" => ": use `&`",
        "or" => ": use `|`",
        "not" => ": use `~`",
        "if" | "else" => ": use `where(condition, a, b)`",
        "def" | "for" | "import" | "in" | "is" | "lambda" | "return" | "while" => "",
        _ => return Ok(Kind::Name(word)),
    };
    Err(Stop::syntax(format!("formulas have no `{word}`{advice}"), source.state, span))
}

fn string<'t>(source: &mut Source<'t>) -> Result<Kind<'t>, Stop> {
    let start = source.current_token_start();
    let quote = one_of(['\'', '"']).parse_next(source)?;
    let body = take_till(0.., [quote, '\\', '\n', '\r']).parse_next(source)?;
    let message = match opt(any).parse_next(source)? {
        Some(last) if last == quote => return Ok(Kind::Text(body)),
        Some('\\') => "strings in formulas have no escapes",
        _ => "this string is never closed",
    };
    Err(Stop::syntax(message, source.state, start..start + 1 + body.len()))
}

fn symbol<'t>(source: &mut Source<'t>) -> Result<Kind<'t>, Stop> {
    let &symbol = SYMBOLS.iter().find(|&symbol| source.starts_with(symbol)).ok_or(Stop::Mismatch)?;
    symbol.value(Kind::Symbol(symbol)).parse_next(source)
}

fn stray<'t>(source: &mut Source<'t>) -> Result<Kind<'t>, Stop> {
    let (character, span) = any.with_span().parse_next(source)?;
    Err(Stop::syntax(format!("unexpected character {character:?}"), source.state, span))
}
