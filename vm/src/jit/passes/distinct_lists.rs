//! For loop versioning: an element of one list stays the same while a loop writes only to other lists.

use aner_bytecode::Comparison;
use rustc_hash::FxHashSet;

use super::hoist;
use crate::jit::cfg::{Cfg, Loop};
use crate::jit::ir::{Block, Graph, Op, Region, Value};

/// Moves such loads to the end of `test`, and gives the conditions that the caller must then require.
pub fn hoist_loads(graph: &mut Graph, cfg: &Cfg, each: &Loop, test: Block, varying: &FxHashSet<Value>) -> Vec<Value> {
    let mut conditions = Vec::new();
    for &block in each.blocks.iter().filter(|&&block| !cfg.is_cold(block)) {
        for load in graph[block].nodes.clone() {
            let Some((read, written)) = lists(graph, each, varying, load) else { continue };
            let differs = |other| graph.append(test, Op::Compare(Comparison::NotEqual), &[read, other]);
            conditions.extend(written.into_iter().map(differs));
            graph[load].args[0] = hoist::safe_address(graph, load, test);
            graph[block].nodes.retain(|&node| node != load);
            graph[test].nodes.push(load);
        }
    }
    conditions
}

/// Where the elements start of the list that a load reads, and of those that the loop writes, if they may all differ.
fn lists(graph: &Graph, each: &Loop, varying: &FxHashSet<Value>, load: Value) -> Option<(Value, Vec<Value>)> {
    let Op::Load(access) = graph[load].op else { return None };
    let is_fixed = !graph[load].args.iter().any(|arg| varying.contains(arg)) && hoist::can_run_early(graph, load);
    (is_fixed && matches!(access.region, Region::ListElement(_))).then_some(())?;
    let elements = |node: Value| {
        let address = graph[node].op.access().map(|_| graph[node].args[0])?;
        let start = if let Op::Element(_) = graph[address].op { graph[address].args[0] } else { address };
        let is_a_start = graph[start].op.access().is_some_and(|access| access.region == Region::ListHeader);
        (is_a_start && !varying.contains(&start)).then_some(start)
    };
    let writers = each.nodes(graph).filter(|&node| graph[node].op.writes().has(access.region));
    let (read, written) = (elements(load)?, writers.map(elements).collect::<Option<Vec<_>>>()?);
    (!written.contains(&read)).then_some((read, written))
}
