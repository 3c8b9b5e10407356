//! Sees the integers of an innermost loop as `origin + slope * counter`, which tells how its addresses move.
//!
//! All of this arithmetic wraps, so it is exact whether or not anything overflows.

use aner_bytecode::IntOp;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::jit::cfg::{Cfg, Loop};
use crate::jit::ir::{Block, Graph, Op, Value};

/// A constant, plus multiples of values that the loop does not change. The terms are sorted, and none is zero.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    pub constant: i64,
    pub terms: Vec<(Value, i64)>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub origin: Sum,
    pub slope: Sum,
}

/// A loop with one way round, and a parameter that moves by the same step in each pass.
pub struct Induction {
    pub header: Block,
    pub preheader: Block,
    pub latch: Block,
    pub counter: Value,
    pub first: Value,
    pub step: Value,
    /// The counter's value in the last pass, if this is a `for` over a range.
    pub last: Option<Value>,
    pub varying: FxHashSet<Value>,
    forms: FxHashMap<Value, Option<Linear>>,
    products: FxHashMap<[Value; 2], Value>,
}

impl Sum {
    fn of(graph: &Graph, value: Value) -> Sum {
        match graph.known(value) {
            Some(constant) => Sum { constant, terms: Vec::new() },
            None => Sum { constant: 0, terms: vec![(value, 1)] },
        }
    }

    pub fn known(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// `self + other * factor`
    pub fn plus(mut self, other: &Sum, factor: i64) -> Sum {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for &(value, count) in &other.terms {
            let count = count.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&value.0, |term| term.0.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(count),
                Err(at) => self.terms.insert(at, (value, count)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }
}

impl Linear {
    fn plus(self, other: &Linear, factor: i64) -> Linear {
        Linear { origin: self.origin.plus(&other.origin, factor), slope: self.slope.plus(&other.slope, factor) }
    }

    /// Takes out the constant, if an access can add it.
    pub fn take_offset(&mut self) -> i32 {
        let offset = i16::try_from(self.origin.constant).unwrap_or(0);
        self.origin.constant -= i64::from(offset);
        offset.into()
    }
}

impl Induction {
    /// The innermost loops that have a counter, other than those that run only when a guard has failed.
    pub fn all<'a>(graph: &Graph, cfg: &'a Cfg) -> Vec<(&'a Loop, Induction)> {
        let hot = cfg.loops.iter().filter(|each| each.is_innermost && !cfg.is_cold(cfg.dominator(each.header)));
        hot.filter_map(|each| Some((each, Induction::of(graph, cfg, each)?))).collect()
    }

    fn of(graph: &Graph, cfg: &Cfg, each: &Loop) -> Option<Induction> {
        let (header, preheader, &[latch]) = (each.header, cfg.dominator(each.header), &each.latches[..]) else {
            return None;
        };
        let ([entry], [back]) = (graph[preheader].exit.edges(), graph[latch].exit.edges()) else { return None };
        let varying: FxHashSet<Value> = each.definitions(graph).collect();
        let candidates = graph[header].parameters.iter().zip(&entry.args).zip(&back.args);
        let candidates = candidates.filter_map(|((&counter, &first), &next)| {
            let (stepped, step, last) = match (graph[next].op, &graph[next].args[..]) {
                (Op::Step, &[stepped, step, last]) if !varying.contains(&last) => (stepped, step, Some(last)),
                (Op::Int(IntOp::Add), &[stepped, step]) => (stepped, step, None),
                _ => return None,
            };
            (stepped == counter && !varying.contains(&step)).then_some((counter, first, step, last))
        });
        let (counter, first, step, last) = candidates.min_by_key(|(.., last)| last.is_none())?;
        let (forms, products) = Default::default();
        Some(Induction { header, preheader, latch, counter, first, step, last, varying, forms, products })
    }

    /// The address of a load or a store, with its offset.
    pub fn address(&mut self, graph: &mut Graph, node: Value) -> Option<Linear> {
        let offset = graph[node].op.access()?.offset;
        let mut address = self.linear(graph, graph[node].args[0])?;
        address.origin.constant = address.origin.constant.wrapping_add(offset.into());
        Some(address)
    }

    pub fn linear(&mut self, graph: &mut Graph, value: Value) -> Option<Linear> {
        if !self.varying.contains(&value) {
            return Some(Linear { origin: Sum::of(graph, value), slope: Sum::default() });
        }
        if value == self.counter {
            return Some(Linear { origin: Sum::default(), slope: Sum { constant: 1, terms: Vec::new() } });
        }
        if !self.forms.contains_key(&value) {
            let form = self.derive(graph, value);
            self.forms.insert(value, form);
        }
        self.forms[&value].clone()
    }

    fn derive(&mut self, graph: &mut Graph, value: Value) -> Option<Linear> {
        let [a, b] = graph[value].args[..] else { return None };
        let factor = match graph[value].op {
            Op::Int(IntOp::Add) => 1,
            Op::Int(IntOp::Subtract) => -1,
            Op::Element(size) => size.into(),
            Op::Int(IntOp::Multiply) => {
                let (moving, fixed) = if self.varying.contains(&a) { (a, b) } else { (b, a) };
                let Linear { origin, slope } = self.linear(graph, moving).filter(|_| !self.varying.contains(&fixed))?;
                return Some(Linear {
                    origin: self.times(graph, &origin, fixed),
                    slope: self.times(graph, &slope, fixed),
                });
            }
            _ => return None,
        };
        Some(self.linear(graph, a)?.plus(&self.linear(graph, b)?, factor))
    }

    /// Multiplies by a value that the loop does not change.
    pub fn times(&mut self, graph: &mut Graph, sum: &Sum, factor: Value) -> Sum {
        if let Some(factor) = graph.known(factor) {
            return Sum::default().plus(sum, factor);
        }
        let mut product = Sum::default().plus(&Sum::of(graph, factor), sum.constant);
        for &(value, count) in &sum.terms {
            let multiply = || graph.append(self.preheader, Op::Int(IntOp::Multiply), &[value, factor]);
            let term = *self.products.entry([value, factor]).or_insert_with(multiply);
            product = product.plus(&Sum::of(graph, term), count);
        }
        product
    }

    /// Computes a sum before the loop.
    pub fn compute(&self, graph: &mut Graph, sum: &Sum) -> Value {
        let constant = graph.int(sum.constant);
        sum.terms.iter().fold(constant, |total, &(value, count)| {
            let count = graph.int(count);
            let term = graph.append(self.preheader, Op::Int(IntOp::Multiply), &[value, count]);
            graph.append(self.preheader, Op::Int(IntOp::Add), &[total, term])
        })
    }

    /// Computes, before the loop, what a form is when the counter has this value.
    pub fn compute_at(&mut self, graph: &mut Graph, form: &Linear, counter: Value) -> Value {
        let sum = self.times(graph, &form.slope, counter).plus(&form.origin, 1);
        self.compute(graph, &sum)
    }

    /// Adds a value that starts as `first`, and in each later pass is what `next` makes of the one before.
    pub fn add_parameter(
        &self,
        graph: &mut Graph,
        first: Value,
        next: impl FnOnce(&mut Graph, Value) -> Value,
    ) -> Value {
        let parameter = graph.add_parameter(self.header, graph[first].ty);
        let next = next(graph, parameter);
        graph[self.preheader].exit.edges_mut()[0].args.push(first);
        graph[self.latch].exit.edges_mut()[0].args.push(next);
        parameter
    }
}
