//! Gives loops their final shape: a pass ends in one branch, and what it does not change waits in registers.

use aner_bytecode::{Comparison, IntOp};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::jit::cfg::{Cfg, Loop};
use crate::jit::ir::{Exit, Graph, Op, Type, Value};

pub fn run(graph: &mut Graph) {
    let cfg = Cfg::with_preheaders(graph);
    for each in cfg.loops.iter().filter(|each| each.is_innermost) {
        step_before_test(graph, &cfg, each);
        hold_invariants(graph, &cfg, each);
    }
}

/// A copy that lives only in the loop has a better claim to a register than a value that is used far and wide.
fn hold_invariants(graph: &mut Graph, cfg: &Cfg, each: &Loop) {
    let varying: FxHashSet<Value> = each.definitions(graph).collect();
    let mut held: FxHashMap<Value, Value> = FxHashMap::default();
    let usual = each.blocks.iter().filter(|&&block| !cfg.is_cold(block));
    let nodes: Vec<Value> = usual.flat_map(|&block| &graph[block].nodes).copied().collect();
    let has_calls = nodes.iter().any(|&node| matches!(graph[node].op, Op::Call { .. } | Op::Allocate { .. }));
    for node in nodes.into_iter().filter(|_| !has_calls) {
        for index in 0..graph[node].args.len() {
            let arg = graph[node].args[index];
            let is_worth_it = match graph[arg].ty {
                Type::Int => graph.known(arg).is_none() && !varying.contains(&arg),
                Type::Float | Type::Pair => graph.known(arg).is_some(),
            };
            if is_worth_it {
                let hold = || graph.append(cfg.dominator(each.header), Op::Held, &[arg]);
                graph[node].args[index] = *held.entry(arg).or_insert_with(hold);
            }
        }
    }
}

/// `counter != last` is `counter + step != last + step`, even where those wrap.
fn step_before_test(graph: &mut Graph, cfg: &Cfg, each: &Loop) -> Option<()> {
    let [latch] = each.latches[..] else { return None };
    let ([(tail, 0)], Exit::Jump(back)) = (cfg.predecessors(latch), graph[latch].exit.clone()) else { return None };
    let Exit::Branch(condition, [_, done]) = graph[*tail].exit.clone() else { return None };
    let &next = graph[latch].nodes.iter().find(|&&node| graph[node].op == Op::Step)?;
    let [counter, step, last] = graph[next].args[..] else { return None };
    let applies = graph[condition].op == Op::Compare(Comparison::NotEqual)
        && graph[condition].args[..] == [counter, last]
        && graph[latch].nodes.iter().all(|&node| graph[node].op.is_pure())
        && each.definitions(graph).all(|value| value != step && value != last);
    applies.then_some(())?;
    let end = graph.append(cfg.dominator(each.header), Op::Int(IntOp::Add), &[last, step]);
    let moved = std::mem::take(&mut graph[latch].nodes);
    graph[*tail].nodes.extend(moved);
    let goes_on = graph.append(*tail, Op::Compare(Comparison::NotEqual), &[next, end]);
    graph[*tail].exit = Exit::Branch(goes_on, [back, done]);
    Some(())
}
