//! Decides a guard for all passes of a counted loop at once, for loop versioning.
//!
//! A value that only rises or only falls with the counter is in range throughout if it is in the first and last pass.

use aner_bytecode::IntOp;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::jit::cfg::{Cfg, Loop};
use crate::jit::ir::{Block, Graph, Op, Value};

pub struct Ranges<'a> {
    cfg: &'a Cfg,
    each: &'a Loop,
    varying: &'a FxHashSet<Value>,
    /// The block before the loop, where the tests are computed.
    test: Block,
    /// Each counter's first and last value.
    counters: FxHashMap<Value, [Value; 2]>,
    /// The first and last values of operations that are known not to overflow.
    exact: FxHashMap<(IntOp, [Value; 2]), [Value; 2]>,
    /// `Wrap` nodes whose index is known not to be negative.
    needless_wraps: Vec<Value>,
}

impl<'a> Ranges<'a> {
    pub fn new(graph: &Graph, cfg: &'a Cfg, each: &'a Loop, varying: &'a FxHashSet<Value>, test: Block) -> Self {
        let mut counters = FxHashMap::default();
        if let [a, b] = *cfg.predecessors(each.header) {
            let [entry, back] = if each.latches.contains(&a.0) { [b, a] } else { [a, b] };
            let passed = |(from, edge): (Block, usize)| &graph[from].exit.edges()[edge].args;
            for ((&counter, &first), &next) in graph[each.header].parameters.iter().zip(passed(entry)).zip(passed(back))
            {
                if let (Op::Step, &[stepped, _, last]) = (graph[next].op, &graph[next].args[..])
                    && stepped == counter
                    && !varying.contains(&last)
                {
                    counters.insert(counter, [first, last]);
                }
            }
        }
        Ranges { cfg, each, varying, test, counters, exact: FxHashMap::default(), needless_wraps: Vec::new() }
    }

    /// The values in the first and last pass, if those in all other passes lie between them.
    fn ends(&self, graph: &Graph, value: Value) -> Option<[Value; 2]> {
        match (graph[value].op, &graph[value].args[..]) {
            _ if !self.varying.contains(&value) => Some([value; 2]),
            (Op::Int(op), &[a, b]) => self.exact.get(&(op, [a, b])).copied(),
            _ => self.counters.get(&value).copied(),
        }
    }

    /// A condition from before the loop, under which the guard that ends `block` always holds.
    /// The caller must require it, since later answers rely on it.
    pub fn test_beforehand(&mut self, graph: &mut Graph, block: Block, condition: Value) -> Option<Value> {
        let (op, &[a, b]) = (graph[condition].op, &graph[condition].args[..]) else { return None };
        let operands = match op {
            Op::Fits(arithmetic) if !self.varying.contains(&a) || !self.varying.contains(&b) => {
                let (left, right) = (self.ends(graph, a)?, self.ends(graph, b)?);
                let operands = [0, 1].map(|end| [left[end], right[end]]);
                let ends = operands.map(|pair| graph.append(self.test, Op::Int(arithmetic), &pair));
                self.exact.insert((arithmetic, [a, b]), ends);
                operands
            }
            Op::Below if !self.varying.contains(&b) => {
                let (Op::Wrap, &[index, _]) = (graph[a].op, &graph[a].args[..]) else { return None };
                // An access beside the counter, under an `if`, is often there because it is not always in range.
                (self.counters.contains_key(&index) || self.cfg.runs_every_pass(self.each, block)).then_some(())?;
                let ends = self.ends(graph, index)?;
                self.needless_wraps.push(a);
                ends.map(|end| [end, b])
            }
            _ => return None,
        };
        let holds = operands.map(|pair| graph.append(self.test, op, &pair));
        Some(graph.append(self.test, Op::Int(IntOp::And), &holds))
    }

    pub fn drop_needless_wraps(self, graph: &mut Graph) {
        self.needless_wraps.into_iter().for_each(|wrap| graph.replace(wrap, graph[wrap].args[0]));
    }
}
