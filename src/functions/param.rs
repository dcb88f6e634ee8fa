//! The parameters of a function.

/// What a parameter takes. Those up to [`Column`](Self::Column) may differ by row, and the rest are constants.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ParamKind {
    /// Tensors in any layout, lists or plain values.
    Tensor,
    /// Tensors, where a bare number takes the element type of the other operands, which must hold it.
    Operand,
    /// Like an operand, but a number that the type cannot hold keeps its own.
    Comparand,
    /// What to put in place of missing elements.
    Filler,
    /// Integers that pick or count.
    Positions,
    /// A column of any type, nulls included.
    Column,
    /// An integer.
    Integer,
    /// A float or an integer.
    Number,
    /// True or false.
    Flag,
    /// Text.
    Text,
    /// The name of an element type.
    DType,
    /// One axis.
    Axis,
    /// Integers, given one by one, as a list literal or as JSON text.
    Integers,
    /// Axes, given as integers are.
    Axes,
    /// A value, a list literal or JSON text.
    Json,
    /// One text that sets rarer parameters by name, as in `'keepdims, ddof=1'`.
    Options(&'static [Param]),
}

impl ParamKind {
    /// Whether the argument must be written in the query.
    pub fn is_constant(self) -> bool {
        use ParamKind::*;
        !matches!(self, Tensor | Operand | Comparand | Filler | Positions | Column)
    }
}

/// How many arguments a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Arity {
    /// Exactly one.
    One,
    /// One or none.
    Optional,
    /// One for each axis, and so none for a plain value.
    PerAxis,
    /// Any number.
    Any,
    /// One or more.
    AtLeastOne,
}

impl Arity {
    /// Whether there may be several.
    pub fn repeats(self) -> bool {
        !matches!(self, Self::One | Self::Optional)
    }

    /// Whether there must be one.
    pub fn is_required(self) -> bool {
        matches!(self, Self::One | Self::AtLeastOne)
    }
}

/// One parameter of a function.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Param {
    /// Its name in SQL and Python.
    pub name: &'static str,
    /// A sentence on what it means.
    pub about: &'static str,
    /// What it takes.
    pub kind: ParamKind,
    /// How many it takes.
    pub arity: Arity,
    /// The value that it has if it is left out, as option text would spell it.
    pub default: Option<&'static str>,
    /// Whether NULL stands for leaving it out. Otherwise NULL makes the result null.
    pub takes_null: bool,
}

macro_rules! constructors {
    ($($name:ident => $kind:ident,)+) => {$(
        #[doc = concat!("A required parameter of the kind [`ParamKind::", stringify!($kind), "`].")]
        pub const fn $name(name: &'static str, about: &'static str) -> Self {
            Self::new(name, about, ParamKind::$kind)
        }
    )+};
}

impl Param {
    /// A required parameter of any kind.
    pub const fn new(name: &'static str, about: &'static str, kind: ParamKind) -> Self {
        Self { name, about, kind, arity: Arity::One, default: None, takes_null: matches!(kind, ParamKind::Column) }
    }

    constructors! {
        tensor => Tensor,
        operand => Operand,
        filler => Filler,
        positions => Positions,
        integer => Integer,
        number => Number,
        flag => Flag,
        text => Text,
        dtype => DType,
        axis => Axis,
        integers => Integers,
    }

    /// Any number of axes, named `axis`.
    pub const fn axes(about: &'static str) -> Self {
        Self::new("axis", about, ParamKind::Axes).times(Arity::Any)
    }

    /// A last, optional text that sets these integers, numbers, flags and words.
    pub const fn options(options: &'static [Param]) -> Self {
        Self::new("options", "Settings as text.", ParamKind::Options(options)).optional()
    }

    /// With another arity.
    pub const fn times(self, arity: Arity) -> Self {
        Self { arity, ..self }
    }

    /// It may be left out.
    pub const fn optional(self) -> Self {
        self.times(Arity::Optional)
    }

    /// It has this value if it is left out.
    pub const fn or(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self.optional() }
    }

    /// It may be left out, or be NULL.
    pub const fn or_null(self) -> Self {
        Self { takes_null: true, ..self.optional() }
    }

    /// The parameters that its text sets, if it is one of options.
    pub fn settings(&self) -> &'static [Param] {
        if let ParamKind::Options(options) = self.kind { options } else { &[] }
    }
}
