//! Finds the element-wise tensor expressions, and the runs of in-place updates, that can be one pass.
//!
//! A fused expression evaluates all of its operands first and its ops afterwards. So an op joins a formula only if
//! nothing that is evaluated after it could change what it reads.

use std::fmt::Write;

use crate::check::Checker;
use crate::hir::{Callee, Conversion, Expr, ExprKind};
use crate::items::FnId;
use crate::library::{Fusion, Intrinsic, Step, Support, TensorOperator};
use crate::types::Ty;

/// Longer formulas gain little, and their tiles no longer fit in the L1 cache.
const MAX_OPS: usize = 32;

/// How many nodes of an operand are searched for side effects before it is taken to have some.
const SEARCH_BUDGET: u32 = 256;

pub struct Formula<'e> {
    pub text: String,
    /// In the order of evaluation. Slots count the operands that are not repeats.
    pub operands: Vec<&'e Expr>,
    /// The operands that only name an earlier one again, with its slot.
    pub repeats: Vec<(&'e Expr, usize)>,
}

/// One call, seen as a step of a formula.
struct Operation<'e> {
    step: OperationStep,
    operands: Vec<&'e Expr>,
}

enum OperationStep {
    Operator(TensorOperator),
    Function(&'static str),
}

struct Builder<'c, 'e> {
    checker: &'c Checker,
    formula: Formula<'e>,
    ops: usize,
    has_temporary: bool,
    /// The slots before this one were evaluated before a side effect, so their names may mean something else now.
    first_current: usize,
}

impl<'e> Formula<'e> {
    /// A single op gains only if it might write over its input.
    pub fn of_expression(checker: &Checker, expr: &'e Expr) -> Option<Self> {
        let mut builder = Builder::new(checker);
        let operation = builder.operation(expr, true)?;
        builder.add_operation(operation);
        let is_total = builder.operation(expr, false).is_none();
        (builder.ops > 1 || builder.has_temporary && !is_total).then_some(builder.formula)
    }

    /// The formula for the updates at the start of `statements`, and how many it covers.
    pub fn of_updates(checker: &Checker, statements: &'e [Expr]) -> Option<(Self, usize)> {
        let mut builder = Builder::new(checker);
        let mut count = 0;
        while let Some((operator, target, value)) =
            statements.get(count).and_then(|statement| builder.update(statement))
        {
            // Its operands are evaluated before the earlier updates, so they must not read a tensor's data, or fail.
            if count > 0
                && !(is_plain(target)
                    && builder.has_plain_operands(value, &mut (MAX_OPS.saturating_sub(builder.ops + 1))))
            {
                break;
            }
            let slot = builder.add_operand(target, false);
            builder.ops += 1;
            builder.add(value, true);
            builder.push(Step::Operator(operator));
            builder.push(Step::Update(slot));
            count += 1;
        }
        (builder.ops > 1).then_some((builder.formula, count))
    }
}

impl<'c, 'e> Builder<'c, 'e> {
    fn new(checker: &'c Checker) -> Self {
        let formula = Formula { text: String::new(), operands: Vec::new(), repeats: Vec::new() };
        Builder { checker, formula, ops: 0, has_temporary: false, first_current: 0 }
    }

    fn push(&mut self, step: Step) {
        let _ = write!(self.formula.text, "{step} ");
    }

    fn operation(&self, expr: &'e Expr, may_be_total: bool) -> Option<Operation<'e>> {
        let (function, arguments) = named_call(expr).filter(|_| expr.ty == Ty::TENSOR)?;
        let values =
            |range: std::ops::Range<usize>| arguments[range].iter().map(|(_, value)| untagged(value)).collect();
        if self.checker.is_support(function, Support::TensorBinary) {
            let operator = operator_of(&arguments[0].1).filter(|&operator| operator != TensorOperator::MatMul)?;
            return Some(Operation { step: OperationStep::Operator(operator), operands: values(1..3) });
        }
        if self.checker.is_support(function, Support::TensorNegate) {
            return Some(Operation { step: OperationStep::Function("neg"), operands: values(0..1) });
        }
        let (name, arity) = match self.checker.fusion(function)? {
            (name, Fusion::Elementwise(arity)) => (name, arity),
            (name, Fusion::Total) if may_be_total => (name, 1),
            _ => return None,
        };
        let is_plain_call = arguments.iter().enumerate().all(|(index, (position, value))| {
            let is_default = matches!(value.kind, ExprKind::Default { .. });
            if index < arity { *position == index && !is_default && is_operand(untagged(value).ty) } else { is_default }
        });
        (is_plain_call && arguments.len() >= arity)
            .then(|| Operation { step: OperationStep::Function(name), operands: values(0..arity) })
    }

    fn update(&self, statement: &'e Expr) -> Option<(TensorOperator, &'e Expr, &'e Expr)> {
        let (function, [(_, operator), (_, target), (_, value)]) = named_call(statement)? else { return None };
        let operator = operator_of(operator).filter(|_| self.checker.is_support(function, Support::TensorUpdate))?;
        Some((operator, target, untagged(value)))
    }

    fn add_operation(&mut self, Operation { step, operands }: Operation<'e>) {
        self.ops += 1;
        for (index, operand) in operands.iter().enumerate() {
            let can_wait = operands[index + 1..].iter().all(|later| self.is_harmless(later));
            self.add(operand, can_wait);
        }
        self.push(match step {
            OperationStep::Operator(operator) => Step::Operator(operator),
            OperationStep::Function(name) => Step::Function(name),
        });
    }

    fn add(&mut self, expr: &'e Expr, can_wait: bool) {
        match (&expr.kind, self.operation(expr, false)) {
            (_, Some(operation)) if can_wait && self.ops < MAX_OPS => self.add_operation(operation),
            (&ExprKind::Int(value), _) if expr.ty == Ty::INT => self.push(Step::Int(value)),
            (&ExprKind::Float(value), _) => self.push(Step::Float(value)),
            (kind, _) => _ = self.add_operand(expr, expr.ty == Ty::TENSOR && matches!(kind, ExprKind::Call { .. })),
        }
    }

    fn add_operand(&mut self, expr: &'e Expr, is_temporary: bool) -> usize {
        let operands = &self.formula.operands;
        let earlier = (self.first_current..operands.len()).find(|&slot| is_same_place(operands[slot], expr));
        let slot = earlier.unwrap_or(operands.len());
        if earlier.is_some() {
            self.formula.repeats.push((expr, slot));
        } else {
            self.formula.operands.push(expr);
            if !self.is_harmless(expr) {
                self.first_current = slot + 1;
            }
        }
        self.has_temporary |= is_temporary;
        self.push(if is_temporary { Step::Temporary(slot) } else { Step::Operand(slot) });
        slot
    }

    fn has_plain_operands(&self, expr: &'e Expr, ops_left: &mut usize) -> bool {
        match self.operation(expr, false) {
            Some(operation) if *ops_left > 0 => {
                *ops_left -= 1;
                operation.operands.iter().all(|operand| self.has_plain_operands(operand, ops_left))
            }
            _ => is_plain(expr),
        }
    }

    /// Whether evaluating it writes nothing and prints nothing.
    fn is_harmless(&self, expr: &Expr) -> bool {
        use ExprKind::*;
        expr.is_small_and_all(&mut { SEARCH_BUDGET }, &|kind| match kind {
            Int(_) | Float(_) | String(_) | Zero | Local(_) | Variable { .. } | Tuple(_) | List(_) | Convert(..) => {
                true
            }
            TupleElement(..) | Field(..) | ListElement { .. } | MapEntry { .. } | TensorElement { .. } => true,
            TensorIndex { .. } | Compare(..) | ShortCircuit { .. } | If { .. } | Block { .. } => true,
            // This is reached only inside the call of a harmless native.
            Default { .. } => true,
            Intrinsic(intrinsic, _) => !matches!(intrinsic, self::Intrinsic::ListPush),
            Call { callee: Callee::Function(function, _), .. } => {
                self.checker.fusion(*function).is_some_and(|(_, fusion)| fusion != Fusion::Opaque)
            }
            _ => false,
        })
    }
}

fn named_call(expr: &Expr) -> Option<(FnId, &[(usize, Expr)])> {
    match &expr.kind {
        ExprKind::Call { callee: Callee::Function(function, _), arguments } => Some((*function, arguments)),
        _ => None,
    }
}

fn operator_of(argument: &Expr) -> Option<TensorOperator> {
    let ExprKind::Int(position) = argument.kind else { return None };
    TensorOperator::ALL.get(position as usize).copied()
}

fn untagged(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Convert(Conversion::Tagged, inner) => inner,
        _ => expr,
    }
}

fn is_operand(ty: Ty) -> bool {
    matches!(ty, Ty::TENSOR | Ty::INT | Ty::FLOAT | Ty::BOOL | Ty::OPERAND)
}

/// Names, fields and float arithmetic: what cannot fail, and does not depend on what a tensor holds.
fn is_plain(expr: &Expr) -> bool {
    use ExprKind::*;
    expr.is_small_and_all(&mut { SEARCH_BUDGET }, &|kind| {
        matches!(
            kind,
            Int(_)
                | Float(_)
                | Local(_)
                | Variable { .. }
                | Field(..)
                | TupleElement(..)
                | Convert(Conversion::IntToFloat, _)
                | Intrinsic(self::Intrinsic::Float(_) | self::Intrinsic::FloatUnary(_), _)
        )
    })
}

fn is_same_place(a: &Expr, b: &Expr) -> bool {
    match (&a.kind, &b.kind) {
        (ExprKind::Local(a), ExprKind::Local(b)) => a == b,
        (ExprKind::Variable { variable: a, .. }, ExprKind::Variable { variable: b, .. }) => a == b,
        (ExprKind::Field(a, i), ExprKind::Field(b, j))
        | (ExprKind::TupleElement(a, i), ExprKind::TupleElement(b, j)) => i == j && is_same_place(a, b),
        _ => false,
    }
}
