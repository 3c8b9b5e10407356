//! The precedence of operators, and the stack that applies it to a flat run of operands and operators.

use aner_source::{Diagnostic, Span};

use super::Builder;
use crate::ast::{BinaryOp, Expr, ExprKind, Literal, UnaryOp};

/// Loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Or,
    And,
    Not,
    Comparison,
    Coalesce,
    Range,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Unary,
    Power,
}

fn precedence(op: BinaryOp) -> Precedence {
    use BinaryOp::*;
    match op {
        Or => Precedence::Or,
        And => Precedence::And,
        Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual | In | NotIn => Precedence::Comparison,
        Coalesce => Precedence::Coalesce,
        Range | RangeInclusive => Precedence::Range,
        BitOr => Precedence::BitOr,
        BitXor => Precedence::BitXor,
        BitAnd => Precedence::BitAnd,
        ShiftLeft | ShiftRight => Precedence::Shift,
        Add | Subtract => Precedence::Sum,
        Multiply | Divide | FloorDivide | Remainder | MatMul => Precedence::Product,
        Power => Precedence::Power,
    }
}

/// An operator that waits for its right operand.
pub enum Waiting {
    Prefix { op: UnaryOp, start: u32 },
    Infix { op: BinaryOp, op_span: Span, left: Box<Expr> },
}

impl Waiting {
    /// Whether it takes its right operand before an operator of precedence `next` can.
    fn binds_before(&self, next: Precedence) -> bool {
        let own = match self {
            Self::Prefix { op: UnaryOp::Not, .. } => Precedence::Not,
            Self::Prefix { op: UnaryOp::Negate | UnaryOp::Invert, .. } => Precedence::Unary,
            Self::Infix { op, .. } => precedence(*op),
        };
        own > next || own == next && !matches!(own, Precedence::Coalesce | Precedence::Power)
    }
}

/// An unfinished expression. Its operators are those on the builder's stack from this height up.
#[derive(Clone, Copy)]
pub struct Chain(usize);

impl Builder<'_> {
    pub fn prefix(&mut self, chain: Option<Chain>, op: UnaryOp, start: u32) -> Chain {
        let chain = chain.unwrap_or(Chain(self.operators.len()));
        self.operators.push(Waiting::Prefix { op, start });
        chain
    }

    pub fn infix(&mut self, chain: Option<Chain>, operand: Box<Expr>, op: BinaryOp, start: u32, end: u32) -> Chain {
        let chain = chain.unwrap_or(Chain(self.operators.len()));
        let op_span = self.span(start, end);
        let left = self.apply_waiting(chain, operand, precedence(op));
        if precedence(op) == Precedence::Comparison {
            self.refuse_chained_comparison(&left, op, op_span);
        }
        self.operators.push(Waiting::Infix { op, op_span, left });
        chain
    }

    pub fn finish_chain(&mut self, chain: Chain, last: Box<Expr>) -> Box<Expr> {
        self.apply_waiting(chain, last, Precedence::Or)
    }

    fn apply_waiting(&mut self, chain: Chain, mut right: Box<Expr>, next: Precedence) -> Box<Expr> {
        while self.operators.len() > chain.0
            && let Some(waiting) = self.operators.pop_if(|waiting| waiting.binds_before(next))
        {
            let end = right.span.end;
            right = match waiting {
                Waiting::Prefix { op: UnaryOp::Negate, start } if self.unnegated.last() == Some(&right.span) => {
                    self.unnegated.pop();
                    self.expr(ExprKind::Literal(Literal::Int(i64::MIN)), start, end)
                }
                Waiting::Prefix { op, start } => self.expr(ExprKind::Unary(op, right), start, end),
                Waiting::Infix { op, op_span, left } => {
                    let start = left.span.start;
                    self.expr(ExprKind::Binary { op, op_span, left, right }, start, end)
                }
            };
        }
        right
    }

    fn refuse_chained_comparison(&mut self, left: &Expr, second: BinaryOp, second_span: Span) {
        let ExprKind::Binary { op: first, op_span, right: middle, .. } = &left.kind else { return };
        let follows_report = self.errors.last().is_some_and(|error| error.labels[0].span == *op_span);
        if precedence(*first) != Precedence::Comparison || follows_report {
            return;
        }
        let middle =
            Some(self.slice(middle.span.start, middle.span.end)).filter(|text| text.len() <= 30).unwrap_or("b");
        let (first, second) = (first.symbol(), second.symbol());
        self.errors.push(
            Diagnostic::error("chained-comparison", "comparisons cannot be chained")
                .label(second_span, "a second comparison")
                .label(*op_span, "the first")
                .help(format!("join two comparisons with `and`: `… {first} {middle} and {middle} {second} …`")),
        );
    }

    /// The operator of `+=` and its kin.
    pub fn update_operator(&self, start: u32, end: u32) -> Option<BinaryOp> {
        use BinaryOp::*;
        let symbol = self.slice(start, end - 1);
        [Add, Subtract, Multiply, Divide, FloorDivide, Remainder, Power, BitAnd, BitOr, BitXor, ShiftLeft, ShiftRight]
            .into_iter()
            .find(|op| op.symbol() == symbol)
    }
}
