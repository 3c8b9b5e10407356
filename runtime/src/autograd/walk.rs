//! The backward pass: an iterative walk from the latest node to the earliest, which knows no gradient rule.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use super::mode::with_grad_mode;
use super::node::{Edge, NodeRef};
use crate::{Result, Tensor, interrupt, shape};

#[derive(Clone, Copy, Default)]
pub struct GradientOptions {
    /// Keeps the saved values, so that the graph can be walked again.
    pub retain_graph: bool,
    /// Records the pass, so that its results can be differentiated. Implies `retain_graph`.
    pub create_graph: bool,
    /// Gives zeros, not an error, for an input that the output does not depend on.
    pub allow_unused: bool,
}

/// Identifies the place where an edge ends.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Leaf(usize),
    Node(u64, u32),
}

impl Edge {
    #[inline]
    fn key(&self) -> Key {
        match self {
            Self::Leaf(leaf) => Key::Leaf(leaf.as_raw().addr().get()),
            Self::Node(node, output) => Key::Node(node.order, *output),
        }
    }
}

/// The gradients that have not been passed on yet. The latest node is last, and the leaves are first.
#[derive(Default)]
struct Frontier {
    /// The greatest entry, held apart so that a plain chain never touches the map.
    top: Option<(Edge, Tensor)>,
    rest: BTreeMap<Key, (Edge, Tensor)>,
}

impl Frontier {
    fn add(&mut self, edge: Edge, grad: Tensor) -> Result<()> {
        let key = edge.key();
        let top = self.top.as_mut().filter(|(top, _)| top.key() == key);
        if let Some((_, sum)) = top.or_else(|| self.rest.get_mut(&key)) {
            *sum = sum.add(&grad)?;
            return Ok(());
        }
        let is_greatest = self.top.as_ref().is_none_or(|(top, _)| top.key() < key);
        let lesser = if is_greatest { self.top.replace((edge, grad)) } else { Some((edge, grad)) };
        if let Some(lesser) = lesser {
            self.rest.insert(lesser.0.key(), lesser);
        }
        Ok(())
    }

    #[inline]
    fn pop(&mut self) -> Option<(Edge, Tensor)> {
        if self.rest.is_empty() {
            return self.top.take();
        }
        std::mem::replace(&mut self.top, self.rest.pop_last().map(|(_, entry)| entry))
    }

    /// The latest node, if any is left.
    fn next_node(&self) -> Option<&NodeRef> {
        match &self.top {
            Some((Edge::Node(node, _), _)) => Some(node),
            Some((Edge::Leaf(_), _)) | None => None,
        }
    }

    /// Runs the nodes along `wanted` edges, until only leaves are left. `seen` gets each output's whole gradient.
    fn run(&mut self, retain: bool, wanted: &dyn Fn(&Edge) -> bool, seen: &mut dyn FnMut(Key, &Tensor)) -> Result<()> {
        while let Some(node) = self.next_node().cloned() {
            interrupt::check()?;
            let mut grads: SmallVec<[Option<Tensor>; 2]> = SmallVec::new();
            while self.next_node().is_some_and(|next| next.order == node.order)
                && let Some((Edge::Node(_, output), grad)) = self.pop()
            {
                seen(Key::Node(node.order, output), &grad);
                while grads.len() <= output as usize {
                    grads.push(None);
                }
                grads[output as usize] = Some(grad);
            }
            if !node.inputs.iter().flatten().any(wanted) {
                continue;
            }
            let mut results = node.run(&grads, wanted)?;
            if !retain {
                node.free_saved();
            }
            for (edge, result) in node.inputs.iter().zip(&mut results) {
                if let (Some(edge), Some(result)) = (edge, result.take()) {
                    self.add(edge.clone(), result)?;
                }
            }
        }
        Ok(())
    }

    fn start(op: &str, output: &Tensor, gradient: Option<&Tensor>) -> Result<Self> {
        let edge = output.edge().ok_or_else(|| {
            error!(Autograd, "{op}: the tensor does not depend on anything that requires a gradient")
                .with_help("make its inputs with `parameter`, and compute it outside `no_grad`; \
                    a result of `gradients` has a history only with `create_graph: true`")
        })?;
        let gradient =
            gradient.map_or_else(|| Tensor::ones(output.shape(), output.options()), |given| Ok(given.clone()))?;
        let (given, own) = (gradient.shape(), output.shape());
        ensure!(shape::same(given, own), Shape, "{op}: the gradient has shape {given:?}, but the tensor has {own:?}");
        let gradient = edge.conform(gradient)?;
        Ok(Self { top: Some((edge, gradient)), rest: BTreeMap::new() })
    }
}

impl Tensor {
    /// Adds to the gradient of every leaf behind this tensor; if a rule fails, to none. `gradient` defaults to ones.
    pub fn backward(&self, gradient: Option<&Tensor>, retain_graph: bool) -> Result<()> {
        with_grad_mode(false, || {
            let mut frontier = Frontier::start("backward", self, gradient)?;
            frontier.run(retain_graph, &|_| true, &mut |_, _| {})?;
            while let Some((Edge::Leaf(leaf), grad)) = frontier.pop() {
                leaf.accumulate(grad)?;
            }
            Ok(())
        })
    }
}

/// The gradients of `output` with respect to `inputs`. None is stored.
pub fn gradients(
    output: &Tensor,
    inputs: &[Tensor],
    gradient: Option<&Tensor>,
    options: GradientOptions,
) -> Result<Vec<Tensor>> {
    let mut keys = Vec::new();
    for (place, input) in inputs.iter().enumerate() {
        let edge =
            input.edge().ok_or_else(|| error!(Autograd, "gradients: input {place} does not require a gradient"))?;
        keys.push(edge.key());
    }
    with_grad_mode(options.create_graph, || {
        let mut frontier = Frontier::start("gradients", output, gradient)?;
        let targets: BTreeSet<Key> = keys.iter().copied().collect();
        let useful = nodes_leading_to(&targets, frontier.next_node());
        let mut found = BTreeMap::new();
        let mut seen = |key, grad: &Tensor| found.extend(targets.contains(&key).then(|| (key, grad.clone())));
        let retain = options.retain_graph || options.create_graph;
        frontier.run(retain, &|edge| leads_to(edge, &targets, &useful), &mut seen)?;
        while let Some((edge, grad)) = frontier.pop() {
            seen(edge.key(), &grad);
        }
        let mut results = Vec::new();
        for (place, (input, key)) in inputs.iter().zip(&keys).enumerate() {
            results.push(match found.get(key) {
                Some(grad) => grad.copy()?,
                None if options.allow_unused => Tensor::zeros(input.shape(), input.options())?,
                None => {
                    return Err(error!(Autograd, "gradients: the output does not depend on input {place}")
                        .with_help("pass `allow_unused: true` to get zeros for it"));
                }
            });
        }
        Ok(results)
    })
}

fn leads_to(edge: &Edge, targets: &BTreeSet<Key>, useful: &BTreeSet<u64>) -> bool {
    targets.contains(&edge.key()) || matches!(edge, Edge::Node(node, _) if useful.contains(&node.order))
}

/// The nodes behind `root` that must run for a gradient to reach a target.
fn nodes_leading_to(targets: &BTreeSet<Key>, root: Option<&NodeRef>) -> BTreeSet<u64> {
    let (mut behind, mut stack) = (BTreeMap::new(), Vec::from_iter(root));
    while let Some(node) = stack.pop() {
        if behind.insert(node.order, node).is_none() {
            stack.extend(node.inputs.iter().filter_map(|edge| match edge {
                Some(Edge::Node(input, _)) => Some(input),
                Some(Edge::Leaf(_)) | None => None,
            }));
        }
    }
    let mut useful = BTreeSet::new();
    for (order, node) in behind {
        if node.inputs.iter().flatten().any(|edge| leads_to(edge, targets, &useful)) {
            useful.insert(order);
        }
    }
    useful
}
