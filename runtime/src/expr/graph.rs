//! Tracing: building typed nodes from ordinary-looking arithmetic, with PyTorch's promotion applied on the way.

use std::cell::RefCell;
use std::ops;

use super::kernel::Weight;
use super::op::Typing;
use super::primitives::{BITWISE_NOT, DIV, FLOOR_DIVIDE, LERP, MUL, POW, POW_NUMBER, REMAINDER, SQUARE, SUB};
use super::{Node, Op, Source};
use crate::{Category, DType, Error, Result, Scalar};

pub(super) struct Graph {
    name: &'static str,
    default_float: DType,
    nodes: RefCell<Vec<Node>>,
    /// The first mistake. Tracing goes on, so that expressions need no `?`.
    error: RefCell<Option<Error>>,
}

/// One element of a value inside a [`super::Program`].
#[derive(Clone, Copy)]
pub struct Expr<'g> {
    graph: &'g Graph,
    pub(super) id: usize,
}

impl Graph {
    pub(super) fn new(name: &'static str, default_float: DType, nodes: Vec<Node>) -> Self {
        Self { name, default_float, nodes: RefCell::new(nodes), error: RefCell::default() }
    }

    pub(super) fn at(&self, id: usize) -> Expr<'_> {
        Expr { graph: self, id }
    }

    /// Adds a node, or finds its equal. Constants are not shared, since 0.0 equals -0.0.
    pub(super) fn push(&self, source: Source, dtype: DType, weight: Weight) -> Expr<'_> {
        let (node, mut nodes) = (Node { source, dtype, weight }, self.nodes.borrow_mut());
        let equal = nodes.iter().position(|other| *other == node && !matches!(source, Source::Constant(_)));
        self.at(equal.unwrap_or_else(|| {
            nodes.push(node);
            nodes.len() - 1
        }))
    }

    pub(super) fn finish(self) -> Result<Vec<Node>> {
        self.error.into_inner().map_or(Ok(self.nodes.into_inner()), Err)
    }

    /// A lighter operand decides the dtype only if it is of a higher category.
    fn promote(&self, operands: &[Expr], weight: Weight) -> DType {
        let of_weight = |weight| {
            let nodes = operands.iter().map(|operand| operand.node());
            nodes.filter(|node| node.weight == weight).map(|node| node.dtype).reduce(DType::promote)
        };
        let stays_a_number = weight == Weight::Number;
        let numbers = of_weight(Weight::Number)
            .map(|dtype| if dtype.is_float() && !stays_a_number { self.default_float } else { dtype });
        let heaviest_first = [of_weight(Weight::Dimensioned), of_weight(Weight::ZeroDimensional), numbers];
        let decide = |heavy: DType, light: DType| if light.category() > heavy.category() { light } else { heavy };
        heaviest_first.into_iter().flatten().reduce(decide).unwrap_or(self.default_float)
    }
}

impl<'g> Expr<'g> {
    fn node(self) -> Node {
        self.graph.nodes.borrow()[self.id]
    }

    pub fn dtype(self) -> DType {
        self.node().dtype
    }

    /// Whether it is a plain number, or computed from such alone.
    pub fn is_number(self) -> bool {
        self.node().is_number()
    }

    /// A number in the same program.
    pub fn constant(self, value: impl Into<Scalar>) -> Expr<'g> {
        let value = value.into();
        self.graph.push(Source::Constant(value), value.dtype(), Weight::Number)
    }

    pub fn to(self, dtype: DType) -> Expr<'g> {
        let node = self.node();
        if node.dtype == dtype {
            return self;
        }
        // A number is converted once as it is loaded, where that loses nothing that this conversion would keep.
        let is_loaded = matches!(node.source, Source::Operand(_) | Source::Constant(_));
        let on_load = is_loaded && node.is_number() && dtype == dtype.widened() && node.dtype != DType::Float32;
        self.graph.push(if on_load { node.source } else { Source::Cast(self.id) }, dtype, node.weight)
    }

    /// Makes the program fail with a `dtype` error unless `holds`; `needed` completes "… needs".
    pub fn require(self, holds: bool, needed: &str) -> Expr<'g> {
        if !holds {
            let error = error!(Dtype, "{} needs {needed}, not {}", self.graph.name, self.dtype());
            self.graph.error.borrow_mut().get_or_insert(error);
        }
        self
    }

    pub fn require_float(self) -> Expr<'g> {
        self.require(self.dtype().is_float(), "a floating-point tensor")
    }

    /// The operands in the dtype that one op on all of them would have. Numbers stay as they are.
    pub fn promoted<const N: usize>(operands: [Expr<'g>; N]) -> [Expr<'g>; N] {
        operands.map(|operand| match operand.is_number() {
            true => operand,
            false => operand.to(operand.graph.promote(&operands, Weight::Dimensioned)),
        })
    }

    /// Applies any primitive to as many operands as it takes.
    pub fn apply(op: &'static Op, operands: &[Expr<'g>]) -> Expr<'g> {
        assert_eq!(operands.len(), op.arity, "the number of operands of {}", op.name);
        if let Some(simpler) = Self::simplify(op, operands) {
            return simpler;
        }
        let graph = operands[0].graph;
        let weight = operands.iter().fold(Weight::Number, |weight, operand| weight.max(operand.node().weight));
        let conditions = usize::from(op.typing == Typing::Select);
        let mut common = graph.promote(&operands[conditions..], weight);
        operands.iter().enumerate().for_each(|(place, operand)| operand.check(op, place, common));
        if op == &LERP {
            Self::check_lerp([operands[0], operands[1], operands[2]]);
        }
        if op.typing == Typing::Float && !common.is_float() {
            common = graph.default_float;
        }
        let mut arguments = [operands[0].id; 3];
        for (argument, operand) in arguments.iter_mut().zip(operands).skip(conditions) {
            // As in PyTorch, a number is rounded to the common dtype to be compared, added in half precision, or
            // divided as an integer.
            let rounds = match common.is_float() {
                true => op.is_predicate() || ![&MUL, &DIV, &POW].contains(&op),
                false => op.is_predicate() || [&FLOOR_DIVIDE, &REMAINDER].contains(&op),
            };
            let is_wide = operand.node().is_number() && !rounds;
            *argument = operand.to(if is_wide { common.widened() } else { common }).id;
        }
        let op = if op == &POW && common.is_float() && operands[1].is_number() { &POW_NUMBER } else { op };
        graph.push(
            Source::Apply(op, arguments),
            if op.typing == Typing::Predicate { DType::Bool } else { common },
            weight,
        )
    }

    fn simplify(op: &'static Op, operands: &[Expr<'g>]) -> Option<Expr<'g>> {
        match *operands {
            [x] if op == &BITWISE_NOT && x.dtype() == DType::Bool => Some(x.eq(false)),
            [x] if op == &SQUARE && x.dtype() == DType::Bool => Some(x.to(DType::Int64)),
            [x, exponent] if op == &POW && x.dtype().is_float() => {
                matches!(exponent.node().source, Source::Constant(value) if value.to_f64() == 2.0).then(|| x.square())
            }
            _ => None,
        }
    }

    /// As in PyTorch, only a weight without dimensions is promoted.
    fn check_lerp([start, end, weight]: [Expr; 3]) {
        let (dtype, needed) = (start.dtype(), format!("{} throughout", start.dtype()));
        end.require(end.dtype() == dtype, &needed);
        weight.require(weight.dtype() == dtype || weight.node().weight != Weight::Dimensioned, &needed);
        if weight.is_number() || !weight.dtype().is_float() {
            start.require_float();
        }
    }

    fn check(self, op: &Op, place: usize, common: DType) {
        let category = self.dtype().category();
        let (holds, needed) = match op.typing {
            Typing::Numeric if op == &SUB => (category != Category::Bool, "numbers"),
            Typing::Numeric => (common != DType::Bool, "numbers"),
            Typing::Integral => (category != Category::Float, "integers or Bool"),
            Typing::Select => (place > 0 || category == Category::Bool, "a Bool condition"),
            Typing::Any if op == &POW && place == 1 => (common != DType::Bool || self.is_number(), "numbers"),
            Typing::Any | Typing::Float | Typing::Predicate => return,
        };
        self.require(holds, needed);
    }
}

/// An `Expr`, or a number that becomes a constant beside one.
pub trait IntoExpr<'g> {
    fn into_expr(self, beside: Expr<'g>) -> Expr<'g>;
}

impl<'g> IntoExpr<'g> for Expr<'g> {
    fn into_expr(self, _: Expr<'g>) -> Expr<'g> {
        self
    }
}

impl<'g, T: crate::Element> IntoExpr<'g> for T {
    fn into_expr(self, beside: Expr<'g>) -> Expr<'g> {
        beside.constant(self)
    }
}

macro_rules! operators {
    ($($Trait:ident $method:ident),*) => {$(
        impl<'g, T: IntoExpr<'g>> ops::$Trait<T> for Expr<'g> {
            type Output = Expr<'g>;
            fn $method(self, other: T) -> Expr<'g> {
                Expr::$method(self, other)
            }
        }

        impl<'g> ops::$Trait<Expr<'g>> for f64 {
            type Output = Expr<'g>;
            fn $method(self, other: Expr<'g>) -> Expr<'g> {
                Expr::$method(other.constant(self), other)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl<'g> ops::Neg for Expr<'g> {
    type Output = Expr<'g>;
    fn neg(self) -> Expr<'g> {
        Expr::neg(self)
    }
}
