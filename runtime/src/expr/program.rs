//! Programs: expressions that do not know their dtypes yet, and the kernels traced from them.

use std::cell::RefCell;
use std::rc::Rc;

use smallvec::SmallVec;

use super::execute::{Outputs, evaluate, evaluate_first, evaluate_into};
use super::graph::Graph;
use super::kernel::Weight;
use super::{Expr, Kernel, Op, Source, Total};
use crate::shape::{self, Dims};
use crate::{DType, Element, Result, Scalar, Tensor, profile};

/// A tensor or a plain number.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Tensor(&'a Tensor),
    Scalar(Scalar),
}

impl<'a> Operand<'a> {
    #[inline]
    pub fn tensor(&self) -> Option<&'a Tensor> {
        match *self {
            Self::Tensor(tensor) => Some(tensor),
            Self::Scalar(_) => None,
        }
    }

    #[inline]
    fn has_dimensions(&self) -> bool {
        self.tensor().is_some_and(|tensor| tensor.ndim() > 0)
    }

    #[inline(always)]
    fn typed(&self) -> (DType, Weight) {
        match self {
            Self::Tensor(tensor) if tensor.ndim() == 0 => (tensor.dtype(), Weight::ZeroDimensional),
            Self::Tensor(tensor) => (tensor.dtype(), Weight::Dimensioned),
            Self::Scalar(value) => (value.dtype(), Weight::Number),
        }
    }
}

impl<'a> From<&'a Tensor> for Operand<'a> {
    #[inline]
    fn from(tensor: &'a Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl From<Scalar> for Operand<'_> {
    #[inline]
    fn from(value: Scalar) -> Self {
        Self::Scalar(value)
    }
}

impl<T: Element> From<T> for Operand<'_> {
    #[inline]
    fn from(value: T) -> Self {
        Self::Scalar(value.into())
    }
}

type Body = Box<dyn for<'g> Fn(&[Expr<'g>]) -> Vec<Expr<'g>>>;

/// The kernel for one mix of operands under one profile.
struct Plan {
    default_float: DType,
    operands: Vec<(DType, Weight)>,
    kernel: Rc<Kernel>,
    /// With several outputs, the slots behind each.
    slots: Vec<Vec<usize>>,
}

/// An element-wise expression of several operands and outputs. It runs in one pass, and is one node of the graph.
/// Keep it for as long as it may be run again: it holds its plans.
pub struct Program {
    name: &'static str,
    body: Body,
    total: Option<Total>,
    fused: bool,
    plans: RefCell<Vec<Rc<Plan>>>,
}

/// `program!("name", |a, b| a * b + 1)` is a thread-local [`Program`]; `Some(total)` may come before the closure.
#[macro_export]
macro_rules! program {
    ($name:expr, |$($operand:ident),+| $body:expr) => { $crate::program!($name, None, |$($operand),+| $body) };
    ($name:expr, $total:expr, |$($operand:ident),+| $body:expr) => {{
        thread_local! {
            static PROGRAM: $crate::expr::Program = $crate::expr::Program::new($name, $total, |operands| {
                let &[$($operand),+] = operands else { unreachable!("the number of operands of {}", $name) };
                vec![$body]
            });
        }
        &PROGRAM
    }};
}

impl Program {
    /// One op, as its user sees it: overwriting any operand that its gradient needs makes `backward` fail.
    /// With a `total`, `body` gives one output.
    pub fn new(
        name: &'static str,
        total: Option<Total>,
        body: impl for<'g> Fn(&[Expr<'g>]) -> Vec<Expr<'g>> + 'static,
    ) -> Self {
        Self { name, body: Box::new(body), total, fused: false, plans: RefCell::default() }
    }

    /// Several ops that a compiler put together: `backward` fails only where it would for the ops one by one.
    pub fn fused(total: Option<Total>, body: impl for<'g> Fn(&[Expr<'g>]) -> Vec<Expr<'g>> + 'static) -> Self {
        Self { fused: true, ..Self::new("an element-wise expression", total, body) }
    }

    pub(crate) fn primitive(op: &'static Op) -> Self {
        let name = if op == &super::primitives::CHOOSE { "where" } else { op.name };
        Self::new(name, None, move |operands| vec![Expr::apply(op, operands)])
    }

    /// The first output, which is usually the only one.
    #[inline]
    pub fn run(&self, operands: &[Operand]) -> Result<Tensor> {
        self.run_reusing(operands, &[])
    }

    /// Every output. They must all come out in one shape.
    #[inline]
    pub fn run_all(&self, operands: &[Operand]) -> Result<Outputs> {
        self.prepare(operands, |kernel, shape| evaluate(kernel, shape, operands))
    }

    /// Like `run`, for a caller that will never look at the operands in the `dying` slots again. The result may be
    /// written over one of them, which is then still in the cache.
    pub fn run_reusing(&self, operands: &[Operand], dying: &[usize]) -> Result<Tensor> {
        self.prepare(operands, |kernel, shape| evaluate_first(kernel, shape, operands, dying))
    }

    /// Writes the outputs to `targets` in place, as if all operands were read first. On an error nothing is written.
    pub fn run_into(&self, operands: &[Operand], targets: &[Tensor]) -> Result<()> {
        self.prepare(operands, |kernel, shape| evaluate_into(kernel, shape, operands, targets))
    }

    #[inline]
    fn prepare<T>(&self, operands: &[Operand], run: impl FnOnce(&Rc<Kernel>, &[usize]) -> Result<T>) -> Result<T> {
        let plan = self.plan(operands)?;
        let (mut shape, mut are_alike) = (&[][..], true);
        for operand in operands {
            match operand {
                Operand::Tensor(tensor) if shape.is_empty() => shape = tensor.shape(),
                Operand::Tensor(tensor) if tensor.ndim() > 0 => are_alike &= shape::same(shape, tensor.shape()),
                Operand::Tensor(_) | Operand::Scalar(_) => {}
            }
        }
        if are_alike && plan.slots.iter().all(|slots| slots.iter().any(|&slot| operands[slot].has_dimensions())) {
            return run(&plan.kernel, shape);
        }
        let shape = &*self.broadcast(operands.iter())?;
        for slots in &plan.slots {
            let own = self.broadcast(slots.iter().map(|&slot| &operands[slot]))?;
            ensure!(*own == *shape, Shape, "{}: the outputs have shapes {own:?} and {shape:?}", self.name);
        }
        run(&plan.kernel, shape)
    }

    fn broadcast<'a>(&self, operands: impl Iterator<Item = &'a Operand<'a>>) -> Result<Dims> {
        let mut tensors = operands.filter_map(Operand::tensor);
        tensors.try_fold(SmallVec::new(), |shape, tensor| shape::broadcast(self.name, &shape, tensor.shape()))
    }

    #[inline(always)]
    fn plan(&self, operands: &[Operand]) -> Result<Rc<Plan>> {
        let default_float = profile::default_float();
        for plan in self.plans.borrow().iter() {
            if plan.default_float == default_float
                && plan.operands.len() == operands.len()
                && plan.operands.iter().zip(operands).all(|(own, operand)| *own == operand.typed())
            {
                return Ok(plan.clone());
            }
        }
        self.trace(operands, default_float)
    }

    #[cold]
    fn trace(&self, operands: &[Operand], default_float: DType) -> Result<Rc<Plan>> {
        let operands: Vec<_> = operands.iter().map(Operand::typed).collect();
        let graph = Graph::new(self.name, default_float, Vec::new());
        let input = |(slot, &(dtype, weight))| graph.push(Source::Operand(slot), dtype, weight);
        let outputs = (self.body)(&operands.iter().enumerate().map(input).collect::<Vec<_>>());
        let count = outputs.len();
        ensure!(count == 1 || (count > 1 && self.total.is_none()), Value, "{} cannot have {count} outputs", self.name);
        let end = |output: Expr| match self.total {
            Some(Total::Mean) => output.require_float().id,
            Some(Total::Sum) if !output.dtype().is_float() => output.to(DType::Int64).id,
            Some(Total::Sum) | None => output.id,
        };
        let outputs: Vec<_> = outputs.into_iter().map(end).collect();
        let kernel = Rc::new(Kernel::new(self.name, &graph.finish()?, &outputs, self.total, self.fused));
        let slots = (0..count).filter(|_| count > 1).map(|output| kernel.slots_behind(output)).collect();
        let plan = Rc::new(Plan { default_float, operands, kernel, slots });
        self.plans.borrow_mut().push(plan.clone());
        Ok(plan)
    }
}
