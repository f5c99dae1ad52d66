//! The bounds that keep any text from exhausting the host's stack, memory or time.

/// Bytes of text.
pub(super) const MAX_LENGTH: usize = 1 << 20;
/// Open brackets plus operators that await their right operand. The parser recurses once for each, and at this depth
/// stays within 1 MiB of stack even when unoptimised.
pub(super) const MAX_NESTING: usize = 256;
/// Steps inside `sumJs` and `prodJs`, each counted as often as it is repeated; likewise those that derivatives revisit.
pub(super) const MAX_REPEATED_STEPS: usize = 1_000_000;
/// Lists and tuples inside one another, which names can stack up without any nesting in the text.
pub(super) const MAX_SEQUENCE_DEPTH: usize = 32;
/// Items in one list or tuple, nested ones included; also all that one evaluation copies to join, repeat or slice them.
pub(super) const MAX_SEQUENCE_ITEMS: usize = 1 << 20;
/// Derivatives in progress at once. Each can triple the work of those inside it.
pub(super) const MAX_DERIVATIVE_ORDER: usize = 8;
