//! Turns a small `if` inside a loop into straight code that computes both sides and selects, which is never
//! mispredicted. If either side would overflow, the original branch runs instead.

use aner_bytecode::{FloatOp, FloatUnaryOp, IntOp};
use rustc_hash::FxHashMap;

use crate::jit::cfg::Cfg;
use crate::jit::ir::{Block, Edge, Exit, Graph, Op, Value};

/// Of both sides together: the most nodes, and the most values that they decide.
const MAX_NODES: usize = 8;
const MAX_SELECTS: usize = 3;
/// Each run converts one level of `if`s inside each other.
pub const MAX_NESTING: usize = 3;

/// One side of a branch, up to where it meets other code.
struct Side {
    nodes: Vec<Value>,
    /// The conditions of its guards.
    checks: Vec<Value>,
    end: Edge,
}

pub fn run(graph: &mut Graph) -> bool {
    let cfg = Cfg::of(graph);
    let mut changed = false;
    for &block in cfg.order.iter().filter(|&&block| cfg.innermost_loop(block).is_some() && !cfg.is_cold(block)) {
        if let Exit::Branch(condition, edges) = &graph[block].exit
            && let [Some(yes), Some(no)] = edges.each_ref().map(|edge| side(graph, &cfg, edge))
            && yes.end.to == no.end.to
            && yes.nodes.len() + no.nodes.len() <= MAX_NODES
            && yes.end.args.iter().zip(&no.end.args).filter(|(a, b)| a != b).count() <= MAX_SELECTS
        {
            convert(graph, block, *condition, [yes, no]);
            changed = true;
        }
    }
    changed
}

fn side<'a>(graph: &'a Graph, cfg: &Cfg, mut edge: &'a Edge) -> Option<Side> {
    let (mut nodes, mut checks) = (Vec::new(), Vec::new());
    while cfg.predecessors(edge.to).len() == 1 {
        let body = &graph[edge.to];
        nodes.extend(&body.nodes);
        (nodes.len() <= MAX_NODES && body.nodes.iter().all(|&node| is_cheap(graph, node))).then_some(())?;
        edge = match &body.exit {
            Exit::Jump(next) => next,
            Exit::Guard(condition, [next, _]) if matches!(graph[*condition].op, Op::Fits(_)) => {
                checks.push(*condition);
                next
            }
            _ => return None,
        };
    }
    Some(Side { nodes, checks, end: edge.clone() })
}

fn is_cheap(graph: &Graph, node: Value) -> bool {
    match graph[node].op {
        Op::Int(IntOp::FloorDivide | IntOp::Remainder) => {
            graph.known(graph[node].args[1]).is_some_and(|divisor| divisor > 0 && divisor.count_ones() == 1)
        }
        Op::Float(op) => {
            matches!(op, FloatOp::Add | FloatOp::Subtract | FloatOp::Multiply | FloatOp::Min | FloatOp::Max)
        }
        Op::FloatUnary(op) => matches!(op, FloatUnaryOp::Negate | FloatUnaryOp::Abs),
        Op::Int(_) | Op::Fits(_) | Op::Compare(_) | Op::CompareFloats(_) | Op::Select => true,
        _ => false,
    }
}

fn convert(graph: &mut Graph, mut block: Block, condition: Value, sides: [Side; 2]) {
    let original = graph.new_block();
    graph[original].exit = std::mem::take(&mut graph[block].exit);
    let mut copies: FxHashMap<Value, Value> = FxHashMap::default();
    let copy = |copies: &FxHashMap<Value, Value>, value: &Value| *copies.get(value).unwrap_or(value);
    for node in sides.iter().flat_map(|side| &side.nodes) {
        let args: Vec<Value> = graph[*node].args.iter().map(|arg| copy(&copies, arg)).collect();
        copies.insert(*node, graph.append(block, graph[*node].op, &args));
    }
    for check in sides.iter().flat_map(|side| &side.checks) {
        let next = graph.new_block();
        graph[block].exit = Exit::Guard(copy(&copies, check), [next.into(), original.into()]);
        block = next;
    }
    let [yes, no] = sides.map(|side| side.end);
    let choose = |(a, b)| graph.append(block, Op::Select, &[condition, copy(&copies, a), copy(&copies, b)]);
    let args = yes.args.iter().zip(&no.args).map(choose).collect();
    graph[block].exit = Exit::Jump(Edge { to: yes.to, args });
}
