//! Makes a guard of many conditions cheap, as the test before a versioned loop is. Repeated conditions go, those that
//! the surrounding loop does not change are joined before it, and each of the rest gets a branch of its own.

use aner_bytecode::IntOp;

use crate::jit::cfg::Cfg;
use crate::jit::ir::{Exit, Graph, Op, Value};

pub fn run(graph: &mut Graph) {
    let cfg = Cfg::with_preheaders(graph);
    let mut homes = vec![None; graph.nodes.len()];
    for &block in &cfg.order {
        graph[block].parameters.iter().chain(&graph[block].nodes).for_each(|value| homes[value.0] = Some(block));
    }
    for mut block in cfg.order.iter().copied().filter(|&block| !cfg.is_cold(block)) {
        let Exit::Guard(condition, [next, failure]) = graph[block].exit.clone() else { continue };
        let mut conditions = parts(graph, condition);
        if conditions.len() < 2 {
            continue;
        }
        if let Some(each) = cfg.innermost_loop(block) {
            let varies = |value: &Value| homes[value.0].is_some_and(|home| cfg.contains(each, home));
            let (varying, fixed): (Vec<Value>, _) = conditions.into_iter().partition(varies);
            let join = |a, b| graph.append(cfg.dominator(each.header), Op::Int(IntOp::And), &[a, b]);
            conditions = fixed.into_iter().reduce(join).into_iter().chain(varying).collect();
        }
        for condition in conditions {
            let following = graph.new_block();
            graph[block].exit = Exit::Guard(condition, [following.into(), failure.clone()]);
            block = following;
        }
        graph[block].exit = Exit::Jump(next);
    }
}

fn parts(graph: &Graph, condition: Value) -> Vec<Value> {
    let (mut parts, mut pending) = (Vec::new(), vec![condition]);
    while let Some(condition) = pending.pop() {
        if graph[condition].op == Op::Int(IntOp::And) {
            pending.extend(graph[condition].args.iter().rev());
        } else if !parts.contains(&condition) {
            parts.push(condition);
        }
    }
    parts
}
