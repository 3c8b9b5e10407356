//! A typed expression, ready for a back end: every conversion is a node, and every node rounds to its dtype.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use super::Op;
use super::derive::Derived;
use crate::{DType, Device, Scalar};

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// The operand in this slot, converted to the node's dtype if it is a number.
    Operand(usize),
    Constant(Scalar),
    /// An earlier node, converted.
    Cast(usize),
    /// An op on its first `arity` earlier nodes, computed in the widened dtype of the last of them.
    Apply(&'static Op, [usize; 3]),
}

/// How much a value's dtype counts in promotion.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    Number,
    ZeroDimensional,
    Dimensioned,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Node {
    pub source: Source,
    pub dtype: DType,
    pub(super) weight: Weight,
}

impl Node {
    /// The earlier nodes that it reads.
    pub fn arguments(&self) -> &[usize] {
        match &self.source {
            Source::Operand(_) | Source::Constant(_) => &[],
            Source::Cast(from) => std::slice::from_ref(from),
            Source::Apply(op, arguments) => &arguments[..op.arity],
        }
    }

    /// Whether it is a plain number, and so the same at every point.
    pub fn is_number(&self) -> bool {
        self.weight == Weight::Number
    }
}

/// The reduction over all points with which a kernel of one output may end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Total {
    Sum,
    Mean,
}

pub struct Kernel {
    pub name: &'static str,
    /// In order of evaluation, with nothing that no output needs.
    pub nodes: Vec<Node>,
    pub outputs: Vec<usize>,
    pub total: Option<Total>,
    /// Whether it stands for several ops of its user, whose gradients would not need all that it recomputes from.
    pub(super) fused: bool,
    can_fail: bool,
    pub(super) derived: RefCell<Vec<Rc<Derived>>>,
    compiled: [OnceCell<Box<dyn Any>>; 3],
}

impl Kernel {
    pub(super) fn new(name: &'static str, all: &[Node], outputs: &[usize], total: Option<Total>, fused: bool) -> Self {
        let live = reachable(all, outputs);
        let mut places = vec![0; all.len()];
        let mut nodes = Vec::new();
        for (id, &node) in all.iter().enumerate().filter(|(id, _)| live[*id]) {
            places[id] = nodes.len();
            let source = match node.source {
                Source::Operand(_) | Source::Constant(_) => node.source,
                Source::Cast(from) => Source::Cast(places[from]),
                Source::Apply(op, arguments) => Source::Apply(op, arguments.map(|id| places[id])),
            };
            nodes.push(Node { source, ..node });
        }
        let outputs = outputs.iter().map(|&id| places[id]).collect();
        let checks = |node: &Node| matches!(node.source, Source::Apply(op, _) if op.domain.is_some());
        let can_fail = nodes.iter().any(|node| checks(node) && !node.dtype.is_float());
        Self { name, nodes, outputs, total, fused, can_fail, derived: RefCell::default(), compiled: Default::default() }
    }

    #[inline]
    pub fn output_dtype(&self, output: usize) -> DType {
        self.nodes[self.outputs[output]].dtype
    }

    /// What the back end of `device` makes of this kernel; made once for each kind of device, always as one type.
    #[inline]
    pub fn compiled<T: Any>(&self, device: Device, compile: impl FnOnce() -> T) -> &T {
        let place = match device {
            Device::Cpu => 0,
            Device::Cuda(_) => 1,
            Device::Wgpu(_) => 2,
        };
        self.compiled[place].get_or_init(|| Box::new(compile())).downcast_ref().expect("one type for each back end")
    }

    /// Whether some value of the operands makes it fail part of the way through.
    pub(super) fn can_fail(&self) -> bool {
        self.can_fail
    }

    /// The operand slots that an output depends on.
    pub(super) fn slots_behind(&self, output: usize) -> Vec<usize> {
        let live = reachable(&self.nodes, &[self.outputs[output]]);
        let slot = |(node, live): (&Node, bool)| match node.source {
            Source::Operand(slot) if live => Some(slot),
            _ => None,
        };
        self.nodes.iter().zip(live).filter_map(slot).collect()
    }
}

/// Marks the nodes that `roots` need.
pub(super) fn reachable(nodes: &[Node], roots: &[usize]) -> Vec<bool> {
    let mut live = vec![false; nodes.len()];
    roots.iter().for_each(|&root| live[root] = true);
    for (id, node) in nodes.iter().enumerate().rev() {
        if live[id] {
            node.arguments().iter().for_each(|&argument| live[argument] = true);
        }
    }
    live
}
