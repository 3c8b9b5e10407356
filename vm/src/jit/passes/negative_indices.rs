//! Takes negative indices off the usual path: an index is first tried as it is, and has its size added only if that
//! is out of range.

use aner_bytecode::IntOp;
use smallvec::SmallVec;

use crate::jit::cfg::Cfg;
use crate::jit::ir::{Block, Edge, Exit, Graph, Op, Value};

pub fn run(graph: &mut Graph) {
    let cfg = Cfg::of(graph);
    let mut readers: Vec<SmallVec<[Block; 2]>> = vec![SmallVec::new(); graph.nodes.len()];
    for &block in &cfg.order {
        graph.map_uses(block, |_, value| {
            readers[value.0].push(block);
            value
        });
    }
    for &block in &cfg.order {
        let Exit::Guard(in_range, [ref found, _]) = graph[block].exit else { continue };
        let (Op::Below, &[position, size]) = (graph[in_range].op, &graph[in_range].args[..]) else { continue };
        // The position becomes a parameter of the next block, so only the test may read it elsewhere.
        let other_readers = readers[position.0].iter().filter(|&&reader| !cfg.dominates(found.to, reader)).count();
        if graph[position].op == Op::Wrap
            && graph[position].args[1] == size
            && cfg.predecessors(found.to).len() == 1
            && (other_readers, readers[in_range.0].len()) == (1, 1)
            && [position, in_range].iter().all(|node| graph[block].nodes.contains(node))
        {
            split(graph, block, in_range, [position, size]);
        }
    }
}

fn split(graph: &mut Graph, block: Block, in_range: Value, [position, size]: [Value; 2]) {
    let (index, retry) = (graph[position].args[0], graph.new_block());
    let (found, failure) = (graph[block].exit.edges()[0].to, graph[block].exit.edges()[1].clone());
    graph[block].nodes.retain(|&node| node != position);
    (graph[position].op, graph[position].args) = (Op::Parameter, SmallVec::new());
    graph[found].parameters.push(position);

    graph[in_range].args[0] = index;
    graph[block].exit = Exit::Guard(in_range, [Edge { to: found, args: vec![index] }, retry.into()]);
    let from_end = graph.append(retry, Op::Int(IntOp::Add), &[index, size]);
    let in_range = graph.append(retry, Op::Below, &[from_end, size]);
    graph[retry].exit = Exit::Guard(in_range, [Edge { to: found, args: vec![from_end] }, failure]);
}
