//! The operators: how each is written, how tightly it binds, and the operation that it stands for.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Unary {
    Plus,
    Minus,
    Invert,
}

impl Unary {
    /// Between the products and the power: `-x ** 2` is `-(x ** 2)`.
    pub(super) const PRECEDENCE: i64 = 80;

    pub(super) fn from_symbol(symbol: &str) -> Option<Self> {
        [Self::Plus, Self::Minus, Self::Invert].into_iter().find(|operator| operator.symbol() == symbol)
    }

    pub(super) fn symbol(self) -> &'static str {
        match self {
            Self::Plus => "+",
            Self::Minus => "-",
            Self::Invert => "~",
        }
    }
}

macro_rules! binary_operators {
    ($($variant:ident $symbol:literal $precedence:literal $operation:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Binary { $($variant,)* }

        impl Binary {
            pub(super) fn from_symbol(symbol: &str) -> Option<Self> {
                match symbol { $($symbol => Some(Self::$variant),)* _ => None }
            }

            pub(super) fn symbol(self) -> &'static str {
                match self { $(Self::$variant => $symbol,)* }
            }

            pub(super) fn precedence(self) -> i64 {
                match self { $(Self::$variant => $precedence,)* }
            }

            /// The name in the device's registry.
            pub(super) fn operation(self) -> &'static str {
                match self { $(Self::$variant => $operation,)* }
            }
        }
    };
}

binary_operators! {
    Equal        "==" 10 "equal",
    NotEqual     "!=" 10 "not_equal",
    Less         "<"  10 "less",
    LessEqual    "<=" 10 "less_equal",
    Greater      ">"  10 "greater",
    GreaterEqual ">=" 10 "greater_equal",
    Or           "|"  20 "bitwise_or",
    Xor          "^"  30 "bitwise_xor",
    And          "&"  40 "bitwise_and",
    LeftShift    "<<" 50 "left_shift",
    RightShift   ">>" 50 "right_shift",
    Add          "+"  60 "add",
    Subtract     "-"  60 "subtract",
    Multiply     "*"  70 "multiply",
    Divide       "/"  70 "divide",
    FloorDivide  "//" 70 "floor_divide",
    Remainder    "%"  70 "remainder",
    Matmul       "@"  70 "matmul",
    Power        "**" 90 "pow",
}

impl Binary {
    pub(super) fn is_comparison(self) -> bool {
        self.precedence() == Self::Equal.precedence()
    }
}
