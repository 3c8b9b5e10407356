//! Drops a test for overflow where the operands are known to be too small for it, from how they were computed and
//! from the branches that lead there.

use aner_bytecode::{Comparison, IntOp};

use crate::jit::cfg::Cfg;
use crate::jit::ir::{Block, Exit, Format, Graph, Op, Value};

/// How far to look: up the dominator tree, and into a value's operands.
const MAX_DOMINATORS: usize = 24;
const MAX_DEPTH: usize = 3;

/// The least and the greatest value.
type Interval = [i128; 2];

const ANY: Interval = [i64::MIN as i128, i64::MAX as i128];

/// `low + gap <= high`
struct Fact {
    low: Value,
    gap: i128,
    high: Value,
}

pub fn run(graph: &mut Graph) {
    let cfg = Cfg::of(graph);
    for &block in &cfg.order {
        if let Exit::Guard(condition, [next, _]) = &graph[block].exit
            && let (Op::Fits(op), &[a, b]) = (graph[*condition].op, &graph[*condition].args[..])
        {
            let facts = facts(graph, &cfg, block);
            if exact(op, [a, b].map(|operand| interval(graph, &facts, operand, MAX_DEPTH))).is_some() {
                graph[block].exit = Exit::Jump(next.clone());
            }
        }
    }
}

fn facts(graph: &Graph, cfg: &Cfg, block: Block) -> Vec<Fact> {
    let above = std::iter::successors(Some(block), |&block| Some(cfg.dominator(block)).filter(|&next| next != block));
    let fact = |block: Block| {
        let [(from, index)] = *cfg.predecessors(block) else { return None };
        let (Exit::Branch(condition, _) | Exit::Guard(condition, _)) = graph[from].exit else { return None };
        let (Op::Compare(op), &[a, b]) = (graph[condition].op, &graph[condition].args[..]) else { return None };
        let (low, gap, high) = match op {
            Comparison::Less => (a, 1, b),
            Comparison::LessEqual => (a, 0, b),
            Comparison::Greater => (b, 1, a),
            Comparison::GreaterEqual => (b, 0, a),
            Comparison::Equal | Comparison::NotEqual => return None,
        };
        Some(if index == 0 { Fact { low, gap, high } } else { Fact { low: high, gap: 1 - gap, high: low } })
    };
    above.take(MAX_DOMINATORS).filter_map(fact).collect()
}

fn interval(graph: &Graph, facts: &[Fact], value: Value, depth: usize) -> Interval {
    if let Some(constant) = graph.known(value) {
        return [constant.into(); 2];
    }
    let operand = |index: usize| interval(graph, facts, graph[value].args[index], depth - 1);
    let [mut least, mut most] = match graph[value].op {
        Op::Compare(_) | Op::CompareFloats(_) => [0, 1],
        Op::Load(access) if access.format == Format::U8 => [0, 255],
        Op::Int(op) if depth > 0 => match (op, operand(0), operand(1)) {
            (IntOp::Remainder, _, [(1..), divisor]) => [0, divisor - 1],
            (IntOp::And, _, [(0..), mask]) | (IntOp::And, [(0..), mask], _) => [0, mask],
            (_, a, b) => exact(op, [a, b]).unwrap_or(ANY),
        },
        _ => ANY,
    };
    for &Fact { low, gap, high } in facts {
        if low == value {
            most = most.min(graph.known(high).map_or(ANY[1], i128::from) - gap);
        } else if high == value {
            least = least.max(graph.known(low).map_or(ANY[0], i128::from) + gap);
        }
    }
    [least, most]
}

/// The interval of a result, if it cannot overflow.
fn exact(op: IntOp, [a, b]: [Interval; 2]) -> Option<Interval> {
    let [least, most] = match op {
        IntOp::Add => [a[0] + b[0], a[1] + b[1]],
        IntOp::Subtract => [a[0] - b[1], a[1] - b[0]],
        IntOp::Multiply => {
            let corners = [a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]];
            [corners.into_iter().min()?, corners.into_iter().max()?]
        }
        _ => return None,
    };
    (ANY[0] <= least && most <= ANY[1]).then_some([least, most])
}
