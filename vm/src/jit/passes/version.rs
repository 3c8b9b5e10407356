//! Loop versioning. Guards that can be decided before an innermost loop are decided there, all at once. If they hold,
//! a body without them runs; if not, a copy of the checked body does, so the result and any error stay the same.

use aner_bytecode::IntOp;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ranges::Ranges;
use super::{distinct_lists, hoist, prune, variables};
use crate::jit::cfg::{Cfg, Loop};
use crate::jit::ir::{Block, Exit, Graph, Op, Region, Regions, Value};

/// A larger loop is not worth compiling twice.
const MAX_NODES: usize = 2000;

pub fn run(graph: &mut Graph) -> bool {
    let cfg = Cfg::with_preheaders(graph);
    let chosen: Vec<&Loop> = cfg.loops.iter().filter(|each| would_gain(graph, &cfg, each)).collect();
    if chosen.is_empty() {
        return false;
    }
    route_results_through_variables(graph, &cfg, &chosen);
    chosen.iter().for_each(|each| duplicate(graph, &cfg, each));
    variables::run(graph);
    prune::run(graph);

    let cfg = Cfg::of(graph);
    for each in cfg.loops.iter().filter(|each| chosen.iter().any(|old| old.header == each.header)) {
        specialize(graph, &cfg, each);
    }
    graph.resolve_aliases(&cfg.order);
    true
}

/// The guards on the loop's usual paths, with their conditions.
fn guards(graph: &Graph, cfg: &Cfg, each: &Loop) -> Vec<(Block, Value)> {
    let guard = |&block: &Block| match graph[block].exit {
        Exit::Guard(condition, _) if !cfg.is_cold(block) => Some((block, condition)),
        _ => None,
    };
    each.blocks.iter().filter_map(guard).collect()
}

fn would_gain(graph: &mut Graph, cfg: &Cfg, each: &Loop) -> bool {
    let always_calls = |&block: &Block| {
        cfg.runs_every_pass(each, block) && graph[block].nodes.iter().any(|&node| graph[node].op.is_opaque())
    };
    if !each.is_innermost || each.nodes(graph).count() > MAX_NODES || each.blocks.iter().any(always_calls) {
        return false;
    }
    let varying: FxHashSet<Value> = each.definitions(graph).collect();
    let scratch = graph.new_block();
    let mut ranges = Ranges::new(graph, cfg, each, &varying, scratch);
    guards(graph, cfg, each).into_iter().any(|(block, condition)| {
        !varying.contains(&condition) || ranges.test_beforehand(graph, block, condition).is_some()
    })
}

/// A value that is used after its loop will have two definitions, which the `variables` pass can then merge.
fn route_results_through_variables(graph: &mut Graph, cfg: &Cfg, loops: &[&Loop]) {
    let mut loop_of = FxHashMap::default();
    for &each in loops {
        loop_of.extend(each.definitions(graph).map(|value| (value, each)));
    }
    let escapes = |value, reader| loop_of.get(&value).is_some_and(|each| !cfg.contains(each, reader));
    let variables = variables::read_through(graph, &cfg.order, escapes);
    for &block in loops.iter().flat_map(|each| &each.blocks) {
        for value in [&graph[block].parameters[..], &graph[block].nodes[..]].concat() {
            if let Some(&variable) = variables.get(&value) {
                graph.append(block, Op::Set(variable), &[value]);
            }
        }
    }
}

/// Makes the preheader choose between the loop and a copy, by a guard whose condition `specialize` fills in.
fn duplicate(graph: &mut Graph, cfg: &Cfg, each: &Loop) {
    let blocks: FxHashMap<Block, Block> = each.blocks.iter().map(|&block| (block, graph.new_block())).collect();
    let originals: Vec<Value> = each.definitions(graph).collect();
    let values: FxHashMap<Value, Value> =
        originals.into_iter().map(|value| (value, graph.add_node(graph[value].clone()))).collect();
    for &block in &each.blocks {
        let mut body = graph[block].clone();
        body.parameters.iter_mut().chain(&mut body.nodes).for_each(|value| *value = values[value]);
        body.exit.edges_mut().iter_mut().for_each(|edge| edge.to = *blocks.get(&edge.to).unwrap_or(&edge.to));
        graph[blocks[&block]] = body;
        graph.map_uses(blocks[&block], |_, value| *values.get(&value).unwrap_or(&value));
    }
    let preheader = cfg.dominator(each.header);
    let fast = graph[preheader].exit.edges()[0].clone();
    let mut checked = fast.clone();
    checked.to = blocks[&each.header];
    graph[preheader].exit = Exit::Guard(graph.int(1), [fast, checked]);
    graph.split_edge(preheader, 0);
}

fn specialize(graph: &mut Graph, cfg: &Cfg, each: &Loop) {
    let test = cfg.dominator(cfg.dominator(each.header));
    // A guard wants the `watched` flag clear, and only an opaque call can set it.
    let writes = match each.writes(graph) {
        Regions::ALL => Regions::ALL,
        writes => Regions(writes.0 & !Regions::of(&[Region::Watched]).0),
    };
    let varying = hoist::hoist(graph, cfg, each, test, writes);
    let mut all_hold = graph.int(1);
    for distinct in distinct_lists::hoist_loads(graph, cfg, each, test, &varying) {
        all_hold = graph.append(test, Op::Int(IntOp::And), &[all_hold, distinct]);
    }
    let varying = hoist::hoist(graph, cfg, each, test, writes);
    let mut ranges = Ranges::new(graph, cfg, each, &varying, test);
    for (block, condition) in guards(graph, cfg, each) {
        let invariant = (!varying.contains(&condition)).then_some(condition);
        if let Some(holds) = invariant.or_else(|| ranges.test_beforehand(graph, block, condition)) {
            all_hold = graph.append(test, Op::Int(IntOp::And), &[all_hold, holds]);
            graph[block].exit = Exit::Jump(graph[block].exit.edges()[0].clone());
        }
    }
    ranges.drop_needless_wraps(graph);
    graph[test].exit.parts_mut().0[0] = all_hold;
}
