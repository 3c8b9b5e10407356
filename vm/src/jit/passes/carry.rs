//! Hands a stored value to the next pass in a register, where that pass would load it again.
//!
//! The store stays, so memory is right at every exit, and for every other access that overlaps it.

use super::hoist;
use super::induction::Induction;
use crate::jit::cfg::{Cfg, Loop};
use crate::jit::ir::{Block, Exit, Format, Graph, Op, Region, Value};

pub fn run(graph: &mut Graph) {
    let cfg = Cfg::with_preheaders(graph);
    for (each, mut induction) in Induction::all(graph, &cfg) {
        let placed = |&block: &Block| graph[block].nodes.iter().map(move |&node| (block, node));
        let touches_memory =
            |&(_, node): &(Block, Value)| graph[node].op.access().is_some() || graph[node].op.has_effect();
        let nodes: Vec<(Block, Value)> = each.blocks.iter().flat_map(placed).filter(touches_memory).collect();
        for (position, &(block, load)) in nodes.iter().enumerate() {
            if let Some((stored_in, store)) = only_source(graph, &nodes, position)
                && [block, stored_in].iter().all(|&block| cfg.runs_every_pass(each, block))
                && reads_last_store(graph, &mut induction, load, store)
                && let Some(address) = first_address(graph, &cfg, each, &mut induction, (block, load))
            {
                forward(graph, &induction, load, address, store);
            }
        }
    }
    graph.resolve_aliases(&cfg.order);
}

/// The last write of a pass to the region that a load reads, if none comes before the load.
fn only_source(graph: &Graph, nodes: &[(Block, Value)], position: usize) -> Option<(Block, Value)> {
    let Op::Load(read) = graph[nodes[position].1].op else { return None };
    let writes = |&&(_, node): &&(Block, Value)| graph[node].op.writes().has(read.region);
    let &(block, store) = nodes[position..].iter().rfind(writes)?;
    let Op::Store(written) = graph[store].op else { return None };
    let is_whole = matches!(read.format, Format::I64 | Format::F64 | Format::F32) && read.format == written.format;
    let is_first = !nodes[..position].iter().any(|node| writes(&node));
    (is_whole && is_first && written.region != Region::Fixed).then_some((block, store))
}

fn reads_last_store(graph: &mut Graph, induction: &mut Induction, load: Value, store: Value) -> bool {
    let (Some(read), Some(written)) = (induction.address(graph, load), induction.address(graph, store)) else {
        return false;
    };
    read.slope == written.slope
        && induction.times(graph, &read.slope, induction.step).plus(&read.origin, 1) == written.origin
}

/// Where the first pass loads from, without the offset, if that can be read before the loop.
fn first_address(
    graph: &mut Graph,
    cfg: &Cfg,
    each: &Loop,
    induction: &mut Induction,
    (block, load): (Block, Value),
) -> Option<Value> {
    if hoist::can_run_early(graph, load) && !graph[load].args.iter().any(|arg| induction.varying.contains(arg)) {
        return Some(hoist::safe_address(graph, load, induction.preheader));
    }
    // Neither a poll nor a test for overflow is what makes an address valid.
    let protects_nothing = |&earlier: &Block| match graph[earlier].exit {
        Exit::Guard(condition, _) if matches!(graph[condition].op, Op::NotInterrupted | Op::Fits(_)) => true,
        ref exit => exit.edges().iter().all(|edge| cfg.contains(each, edge.to)),
    };
    each.blocks.iter().take_while(|&&earlier| earlier != block).all(protects_nothing).then_some(())?;
    let form = induction.linear(graph, graph[load].args[0])?;
    Some(induction.compute_at(graph, &form, induction.first))
}

fn forward(graph: &mut Graph, induction: &Induction, load: Value, address: Value, store: Value) {
    let (op, pinned, stored) = (graph[load].op, graph.int(0), graph[store].args[1]);
    let first = graph.append(induction.preheader, op, &[address, pinned]);
    let carried = induction.add_parameter(graph, first, |graph, _| match op.access().map(|access| access.format) {
        Some(Format::F32) => graph.append(induction.latch, Op::RoundToSingle, &[stored]),
        _ => stored,
    });
    graph.replace(load, carried);
}
