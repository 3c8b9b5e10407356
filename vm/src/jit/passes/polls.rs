//! Polls for Ctrl-C once for each chunk of a counted loop's passes. The loop's header keeps the poll, and the rest
//! becomes an inner loop that runs to the end of the chunk.

use aner_bytecode::{Comparison, IntOp};
use rustc_hash::FxHashMap;

use super::induction::Induction;
use super::variables;
use crate::jit::cfg::{Cfg, Loop};
use crate::jit::helpers::Helper;
use crate::jit::ir::{Block, Edge, Exit, Graph, Op, Target, Value, Variable};

/// Even if each is a cache miss or a sine, this many nodes run in well under a tenth of a second.
const NODES_PER_CHUNK: i64 = 1 << 18;

/// A loop that starts with a poll, and ends with the test and the step of its counter.
struct Shape {
    body: Block,
    tail: Block,
    last: Value,
    /// How far the counter moves in a chunk.
    span: i64,
}

pub fn run(graph: &mut Graph) -> bool {
    let cfg = Cfg::with_preheaders(graph);
    let shaped = |(each, induction)| Some((shape(graph, &cfg, each, &induction)?, induction));
    let loops: Vec<(Shape, Induction)> = Induction::all(graph, &cfg).into_iter().filter_map(shaped).collect();
    // A header's parameters now change in the inner loop too, so they become variables.
    let headers: FxHashMap<Value, Block> = loops
        .iter()
        .flat_map(|(_, induction)| graph[induction.header].parameters.iter().map(|&value| (value, induction.header)))
        .collect();
    let is_carried = |value, reader| headers.get(&value).is_some_and(|&header| header != reader);
    let variables = variables::read_through(graph, &cfg.order, is_carried);
    loops.iter().for_each(|(shape, induction)| split(graph, shape, induction, &variables));
    !loops.is_empty()
}

fn shape(graph: &Graph, cfg: &Cfg, each: &Loop, induction: &Induction) -> Option<Shape> {
    let (header, last) = (&graph[induction.header], induction.last?);
    let (&[poll], Exit::Guard(running, [body, out])) = (&header.nodes[..], &header.exit) else { return None };
    let [(tail, 0)] = *cfg.predecessors(induction.latch) else { return None };
    let Exit::Branch(goes_on, [_, done]) = &graph[tail].exit else { return None };
    let takes_long = |node: Value| match graph[node].op {
        Op::Call { target, .. } => !matches!(target, Target::Helper { helper: Helper::Instruction, .. }),
        _ => false,
    };
    let applies = (poll, graph[poll].op) == (*running, Op::NotInterrupted)
        && graph[*goes_on].op == Op::Compare(Comparison::NotEqual)
        && graph[*goes_on].args[..] == [induction.counter, last]
        && graph[induction.latch].nodes.len() == 1
        && ![out, done].iter().any(|edge| cfg.contains(each, edge.to))
        && !each.nodes(graph).any(takes_long);
    let passes = NODES_PER_CHUNK / each.nodes(graph).count() as i64;
    let span =
        graph.known(induction.step)?.checked_mul(passes).filter(|span| applies && span.unsigned_abs() < 1 << 62)?;
    Some(Shape { body: body.to, tail, last, span })
}

fn split(graph: &mut Graph, shape: &Shape, induction: &Induction, variables: &FxHashMap<Value, Variable>) {
    let (header, latch, counter) = (induction.header, induction.latch, induction.counter);
    // Reading through variables has rewritten what these use.
    let (Exit::Jump(back), Exit::Branch(goes_on, [_, done])) =
        (graph[latch].exit.clone(), graph[shape.tail].exit.clone())
    else {
        unreachable!("the loop has its shape")
    };
    let (current, step) = (graph[goes_on].args[0], *graph[latch].nodes.last().expect("the latch steps"));

    let entry = graph.split_edge(header, 0);
    let last = variables.get(&shape.last).map_or(shape.last, |&variable| graph.append(entry, Op::Get(variable), &[]));
    let stop = chunk_end(graph, entry, counter, last, shape.span);
    let [chunk_done, again] = [(); 2].map(|()| graph.new_block());
    let goes_on = graph.append(shape.tail, Op::Compare(Comparison::NotEqual), &[current, stop]);
    graph[shape.tail].exit = Exit::Branch(goes_on, [latch.into(), chunk_done.into()]);
    let is_last = graph.append(chunk_done, Op::Compare(Comparison::Equal), &[stop, last]);
    graph[chunk_done].exit = Exit::Guard(is_last, [done, again.into()]);

    let mut reads = std::mem::take(&mut graph[latch].nodes);
    graph[latch].nodes.extend(reads.pop());
    graph[shape.tail].nodes.extend(reads);
    graph[step].args[2] = stop;
    let next = graph.append(again, Op::Int(IntOp::Add), &[stop, induction.step]);
    let args = back.args.iter().map(|&arg| if arg == step { next } else { arg }).collect();
    graph[again].exit = Exit::Jump(Edge { to: header, args });

    for (parameter, next) in graph[header].parameters.clone().into_iter().zip(back.args) {
        if let Some(&variable) = variables.get(&parameter) {
            graph.append(header, Op::Set(variable), &[parameter]);
            graph.append(latch, Op::Set(variable), &[next]);
        }
    }
    graph[latch].exit = Exit::Jump(shape.body.into());
}

/// The counter's value in the last pass of the chunk that it starts.
fn chunk_end(graph: &mut Graph, block: Block, counter: Value, last: Value, span: i64) -> Value {
    let ends = if span > 0 { [last, counter] } else { [counter, last] };
    let [left, most, span] =
        [graph.append(block, Op::Int(IntOp::Subtract), &ends), graph.int(span.abs()), graph.int(span)];
    let is_near = graph.append(block, Op::Below, &[left, most]);
    let further = graph.append(block, Op::Int(IntOp::Add), &[counter, span]);
    graph.append(block, Op::Select, &[is_near, last, further])
}
