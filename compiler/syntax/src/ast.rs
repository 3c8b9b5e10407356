//! The syntax tree: what was written, with its spans, before any name or type is known.

use std::rc::Rc;

use aner_source::Span;

use crate::FormatSpec;

pub type Name = Rc<str>;

#[derive(Clone, Debug)]
pub struct Ident {
    pub name: Name,
    pub span: Span,
}

#[derive(Debug, Default)]
pub struct Module {
    pub statements: Vec<Stmt>,
    /// Every comment, doc comments included, in order.
    pub comments: Vec<Span>,
}

#[derive(Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

/// The grammar allows every statement everywhere; the checker says what belongs at the top level.
#[derive(Debug)]
pub enum StmtKind {
    Import {
        path: Vec<Ident>,
        alias: Option<Ident>,
    },
    Function(Rc<Function>),
    Type(Rc<TypeDecl>),
    Let(Let),
    /// `target = value`, or with `op`, `target += value`. The target is any expression.
    Assign {
        target: Expr,
        op: Option<BinaryOp>,
        value: Expr,
    },
    While {
        condition: Expr,
        body: Block,
    },
    For {
        pattern: Pattern,
        iterable: Expr,
        body: Block,
    },
    Expr(Expr),
    /// A statement that did not parse, and has been reported.
    Error,
}

#[derive(Debug)]
pub struct Let {
    pub public: bool,
    pub mutable: bool,
    pub pattern: Pattern,
    pub ty: Option<Type>,
    pub value: Expr,
}

#[derive(Debug)]
pub struct Function {
    pub public: bool,
    pub name: Ident,
    pub signature: Signature,
    /// Absent in an interface.
    pub body: Option<Block>,
}

#[derive(Debug)]
pub struct Signature {
    pub type_params: Vec<TypeParam>,
    /// `self` is a parameter of that name, with or without a type.
    pub params: Vec<Param>,
    pub result: Option<Type>,
    pub span: Span,
}

/// `T`, or in the library's sources `T: Ordered`.
#[derive(Debug)]
pub struct TypeParam {
    pub name: Ident,
    pub bound: Option<Ident>,
}

#[derive(Debug)]
pub struct Param {
    pub name: Ident,
    pub ty: Option<Type>,
    pub default: Option<Expr>,
}

#[derive(Debug)]
pub struct TypeDecl {
    pub public: bool,
    pub name: Ident,
    pub type_params: Vec<TypeParam>,
    pub kind: TypeDeclKind,
    pub methods: Vec<Rc<Function>>,
}

#[derive(Debug)]
pub enum TypeDeclKind {
    Struct(Vec<Field>),
    Enum(Vec<Variant>),
    Interface,
}

/// `let name: Type = default` in a struct, where either part may be absent.
#[derive(Debug)]
pub struct Field {
    pub mutable: bool,
    pub param: Param,
}

#[derive(Debug)]
pub struct Variant {
    pub name: Ident,
    pub fields: Vec<Param>,
}

#[derive(Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum TypeKind {
    /// `Int`, `nn.Linear`, `Map[K, V]`, `Tensor[n, 4 * width]`. `Tensor[]` has an empty list of arguments.
    Named {
        path: Vec<Ident>,
        arguments: Option<Vec<Type>>,
    },
    Optional(Box<Type>),
    /// `()` has no elements. `(T)` is just `T`.
    Tuple(Vec<Type>),
    Function {
        params: Vec<Type>,
        result: Option<Box<Type>>,
    },
    /// The rest are sizes in a shape, where a name or `_` is a `Named`.
    Size(i64),
    SizeArithmetic(BinaryOp, Box<Type>, Box<Type>),
    Ellipsis,
}

#[derive(Debug)]
pub struct Block {
    pub statements: Vec<Stmt>,
    /// Includes the braces.
    pub span: Span,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    Literal(Literal),
    Interpolation(Vec<TextPart>),
    /// Also `self` and `_`.
    Name(Name),
    Parenthesized(Box<Expr>),
    /// `()` has no elements.
    Tuple(Vec<Expr>),
    List(Vec<Expr>),
    Map(Vec<(Expr, Expr)>),
    Comprehension {
        element: Box<Expr>,
        clauses: Vec<Clause>,
    },
    Unary(UnaryOp, Box<Expr>),
    Binary {
        op: BinaryOp,
        op_span: Span,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    Call {
        callee: Box<Expr>,
        arguments: Vec<Argument>,
    },
    Index {
        target: Box<Expr>,
        subscripts: Vec<Subscript>,
    },
    Field {
        target: Box<Expr>,
        name: Ident,
    },
    Closure {
        signature: Box<Signature>,
        body: Block,
    },
    /// `if condition`, or with a binding `if let name = condition`. `otherwise` is a `Block` or another `If`.
    If {
        binding: Option<Box<Pattern>>,
        condition: Box<Expr>,
        then: Block,
        otherwise: Option<Box<Expr>>,
    },
    Match {
        subject: Box<Expr>,
        arms: Vec<Arm>,
    },
    Try {
        body: Block,
        error: Ident,
        handler: Block,
    },
    NoGrad(Block),
    /// Only after `else` or `=>`.
    Block(Block),
    /// This and the next two are written only as a statement or as a match arm.
    Return(Option<Box<Expr>>),
    Break,
    Continue,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    /// The parser reads `-9223372036854775808`, and a negative number in a pattern, as one literal.
    Int(i64),
    Float(f64),
    Bool(bool),
    String(Rc<str>),
    None,
}

#[derive(Debug)]
pub enum TextPart {
    Text(Rc<str>),
    Hole { value: Expr, format: Option<Format> },
}

#[derive(Debug)]
pub struct Format {
    pub spec: FormatSpec,
    /// What follows the `:`.
    pub text: Rc<str>,
    pub span: Span,
}

/// A comprehension starts with a `For`, and later clauses nest inside earlier ones.
#[derive(Debug)]
pub enum Clause {
    For { pattern: Pattern, iterable: Expr },
    If(Expr),
}

#[derive(Debug)]
pub struct Argument {
    pub label: Option<Ident>,
    pub value: Expr,
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "an index has only a few subscripts")]
pub enum Subscript {
    Value(Expr),
    Slice { start: Option<Expr>, stop: Option<Expr>, step: Option<Expr>, span: Span },
    Ellipsis(Span),
}

#[derive(Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum PatternKind {
    Wildcard,
    Name(Name),
    Literal(Literal),
    Tuple(Vec<Pattern>),
    /// `Op.Leaf`, `plane.Figure.Square(side)`, or the mistake `Square(side)`.
    Variant {
        path: Vec<Ident>,
        fields: Option<Vec<Pattern>>,
    },
    Or(Vec<Pattern>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Invert,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    In,
    NotIn,
    Coalesce,
    Range,
    RangeInclusive,
    BitOr,
    BitXor,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    MatMul,
    Power,
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Or => "or",
            Self::And => "and",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::Greater => ">",
            Self::GreaterEqual => ">=",
            Self::In => "in",
            Self::NotIn => "not in",
            Self::Coalesce => "??",
            Self::Range => "..",
            Self::RangeInclusive => "..=",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::BitAnd => "&",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::FloorDivide => "//",
            Self::Remainder => "%",
            Self::MatMul => "@",
            Self::Power => "**",
        }
    }
}
