//! Moves what a loop does not change to before the loop.
//!
//! A load may move out from under the test that made it safe. It then reads zeros wherever its condition fails,
//! which are just the cases in which the loop would not have run it.

use rustc_hash::FxHashSet;

use crate::jit::cfg::{Cfg, Loop};
use crate::jit::ir::{Block, Graph, Op, Regions, Value};

static ZEROS: [u64; 512] = [0; 512];

pub fn run(graph: &mut Graph) {
    let cfg = Cfg::with_preheaders(graph);
    for each in cfg.loops.iter().rev() {
        let writes = each.writes(graph);
        hoist(graph, &cfg, each, cfg.dominator(each.header), writes);
    }
}

/// Moves nodes to the end of `target`, and returns the values that the loop still defines.
pub fn hoist(graph: &mut Graph, cfg: &Cfg, each: &Loop, target: Block, writes: Regions) -> FxHashSet<Value> {
    let mut varying: FxHashSet<Value> = each.definitions(graph).collect();
    for &block in each.blocks.iter().filter(|&&block| !cfg.is_cold_after(each.header, block)) {
        for node in std::mem::take(&mut graph[block].nodes) {
            if !can_move(graph, node, writes) || graph[node].args.iter().any(|arg| varying.contains(arg)) {
                graph[block].nodes.push(node);
                continue;
            }
            if matches!(graph[node].op, Op::Load(_)) {
                graph[node].args[0] = safe_address(graph, node, target);
            }
            graph[target].nodes.push(node);
            varying.remove(&node);
        }
    }
    varying
}

fn can_move(graph: &Graph, node: Value, writes: Regions) -> bool {
    match graph[node].op {
        Op::Load(access) => !writes.has(access.region) && can_run_early(graph, node),
        op => op.is_pure(),
    }
}

pub fn can_run_early(graph: &Graph, load: Value) -> bool {
    let pinned = graph.known(graph[load].args[1]) == Some(0);
    !pinned && graph[load].op.access().is_some_and(|access| (access.offset as usize) < size_of_val(&ZEROS))
}

/// What a load that [`can_run_early`] reads from, when it runs at the end of `block`.
pub fn safe_address(graph: &mut Graph, load: Value, block: Block) -> Value {
    let (address, safe, zeros) = (graph[load].args[0], graph[load].args[1], graph.int(ZEROS.as_ptr() as i64));
    if graph.known(safe).is_some() { address } else { graph.append(block, Op::Select, &[safe, address, zeros]) }
}

/// Once no load will move again, their conditions need not be computed.
pub fn forget_conditions(graph: &mut Graph) {
    graph.nodes.iter_mut().filter(|node| matches!(node.op, Op::Load(_))).for_each(|load| load.args.truncate(1));
}
