//! Elides reference counts. A `Retain` is put off for as long as nothing can free an object or read a count;
//! if it meets a `Release` of the same value by then, both go.

use crate::jit::cfg::Cfg;
use crate::jit::ir::{Block, Exit, Graph, Op, Target, Value};

/// Each that is put off may have to be written on several paths.
const MAX_DELAYED: usize = 8;

pub fn run(graph: &mut Graph) {
    let cfg = Cfg::of(graph);
    // At the end of each block that has been visited, and at its start.
    let mut after: Vec<Option<Vec<Value>>> = vec![None; graph.blocks.len()];
    let mut before = vec![Vec::new(); graph.blocks.len()];
    for &block in &cfg.order {
        // A back edge comes from a block that has not been visited, so nothing is put off into a loop.
        let incoming = cfg.predecessors(block).iter().map(|(from, _)| after[from.0].clone().unwrap_or_default());
        before[block.0] = incoming.reduce(|ours, theirs| split(ours, &theirs).0).unwrap_or_default();
        after[block.0] = Some(delay_through(graph, block, before[block.0].clone()));
    }
    for &block in &cfg.order {
        let delayed = after[block.0].take().unwrap_or_default();
        for index in 0..graph[block].exit.edges().len() {
            let (_, mut due) = split(delayed.clone(), &before[graph[block].exit.edges()[index].to.0]);
            if !due.is_empty() {
                let middle = graph.split_edge(block, index);
                settle(graph, middle, &mut due);
            }
        }
    }
}

/// Those of `ours` that `theirs` has as often, and the rest.
fn split(ours: Vec<Value>, theirs: &[Value]) -> (Vec<Value>, Vec<Value>) {
    let mut theirs = theirs.to_vec();
    ours.into_iter().partition(|&value| take(&mut theirs, value))
}

fn take(values: &mut Vec<Value>, value: Value) -> bool {
    values.iter().position(|&each| each == value).map(|at| values.remove(at)).is_some()
}

fn delay_through(graph: &mut Graph, block: Block, mut delayed: Vec<Value>) -> Vec<Value> {
    for node in std::mem::take(&mut graph[block].nodes) {
        match graph[node].op {
            Op::Retain if delayed.len() < MAX_DELAYED => {
                delayed.push(graph[node].args[0]);
                continue;
            }
            Op::Release(_) if take(&mut delayed, graph[node].args[0]) => continue,
            Op::Call { target: Target::Helper { releases: false, .. }, .. } => {}
            Op::Release(_) | Op::Call { .. } => settle(graph, block, &mut delayed),
            _ => {}
        }
        graph[block].nodes.push(node);
    }
    if matches!(graph[block].exit, Exit::Return(_)) {
        settle(graph, block, &mut delayed);
    }
    delayed
}

fn settle(graph: &mut Graph, block: Block, delayed: &mut Vec<Value>) {
    for value in delayed.drain(..) {
        graph.append(block, Op::Retain, &[value]);
    }
}
