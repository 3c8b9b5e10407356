//! Computes pure nodes whose arguments are constants, and applies identities. Float arithmetic is never rearranged.

use aner_bytecode::{Comparison, FloatOp, IntOp};

use crate::heap::string::{BYTE_LENGTH_OFFSET, BYTES_OFFSET, LENGTH_OFFSET};
use crate::jit::ir::{Graph, Op, Value};
use crate::scalar;

/// A value that the node equals. The node may also be rewritten in place.
pub fn fold(graph: &mut Graph, node: Value) -> Option<Value> {
    match evaluate(graph, node) {
        Some(bits) => Some(graph.constant(bits as u64, graph[node].ty)),
        None => identity(graph, node),
    }
}

/// What a load finds in the string of one character.
pub fn fold_load(graph: &mut Graph, load: Value) -> Option<Value> {
    let source = |load: Value| Some((graph[load].op.access()?.offset as usize, &graph[graph[load].args[0]]));
    match source(load)? {
        (LENGTH_OFFSET | BYTE_LENGTH_OFFSET, text) if text.op == Op::Character => Some(graph.int(1)),
        _ => match source(graph[load].args[0])? {
            (BYTES_OFFSET, text) if text.op == Op::Character => Some(text.args[1]),
            _ => None,
        },
    }
}

fn evaluate(graph: &Graph, node: Value) -> Option<i64> {
    let int = |index: usize| graph.known(graph[node].args[index]);
    let float = |index: usize| int(index).map(|bits| f64::from_bits(bits as u64));
    let bits = |x: f64| x.to_bits() as i64;
    Some(match graph[node].op {
        Op::Int(op) => scalar::int(op, int(0)?, int(1)?)?,
        Op::Fits(op) => scalar::int(op, int(0)?, int(1)?).is_some().into(),
        Op::Float(op) => bits(scalar::float(op, float(0)?, float(1)?)),
        Op::FloatUnary(op) => bits(scalar::float_unary(op, float(0)?)),
        Op::Compare(op) => scalar::compare(op, int(0)?, int(1)?).into(),
        Op::CompareFloats(op) => scalar::compare(op, float(0)?, float(1)?).into(),
        Op::Below => (0..int(1)?).contains(&int(0)?).into(),
        Op::IntToFloat => bits(int(0)? as f64),
        Op::FloatToInt => scalar::float_to_int(float(0)?)?,
        Op::Bits => int(0)?,
        _ => return None,
    })
}

fn identity(graph: &mut Graph, node: Value) -> Option<Value> {
    use IntOp::*;
    let [a, b, ..] = graph[node].args[..] else { return None };
    match (graph[node].op, graph.known(a), graph.known(b)) {
        (Op::Int(Add | Subtract | Or | Xor | ShiftLeft | ShiftRight) | Op::Element(_), _, Some(0)) => Some(a),
        (Op::Int(Multiply | FloorDivide), _, Some(1)) => Some(a),
        (Op::Int(Add | Or | Xor), Some(0), _) | (Op::Int(Multiply), Some(1), _) => Some(b),
        (Op::Int(And | Or | Min | Max), ..) if a == b => Some(a),
        (Op::Int(And), Some(1), _) if is_condition(graph, b) => Some(b),
        (Op::Int(And), _, Some(1)) if is_condition(graph, a) => Some(a),
        (Op::Int(Or), _, Some(1)) if is_condition(graph, a) => Some(b),
        (Op::Fits(Add | Subtract), _, Some(0)) | (Op::Fits(Add), Some(0), _) => Some(graph.int(1)),
        (Op::Fits(Multiply), Some(0 | 1), _) | (Op::Fits(Multiply), _, Some(0 | 1)) => Some(graph.int(1)),
        (Op::Int(Add | Multiply) | Op::Fits(Add | Multiply), Some(_), None) => {
            graph[node].args.swap(0, 1);
            None
        }
        (Op::Compare(Comparison::NotEqual), _, Some(0)) if graph[a].op == Op::Character => Some(graph.int(1)),
        (Op::Wrap, Some(0..), _) => Some(a),
        (Op::Wrap, Some(_), _) => {
            graph[node].op = Op::Int(Add);
            None
        }
        (Op::Select, Some(condition), _) => Some(if condition != 0 { b } else { graph[node].args[2] }),
        (Op::Select, ..)
            if graph[b].op == Op::Select && graph[b].args[..] == [a, graph[b].args[1], graph[node].args[2]] =>
        {
            Some(b)
        }
        (Op::Select, ..) if b == graph[node].args[2] => Some(b),
        (Op::Select, ..) => {
            let (other, compared) = (graph[node].args[2], &graph[a].args[..]);
            let op = match (graph[a].op, compared == [b, other], compared == [other, b]) {
                (Op::CompareFloats(Comparison::Less), true, _) => FloatOp::Min,
                (Op::CompareFloats(Comparison::Greater), _, true) => FloatOp::Min,
                (Op::CompareFloats(Comparison::Greater), true, _) => FloatOp::Max,
                (Op::CompareFloats(Comparison::Less), _, true) => FloatOp::Max,
                _ => return None,
            };
            (graph[node].op, graph[node].args) = (Op::Float(op), [other, b][..].into());
            None
        }
        (Op::Float(FloatOp::Power), _, Some(bits)) if bits as u64 == 2f64.to_bits() => {
            (graph[node].op, graph[node].args[1]) = (Op::Float(FloatOp::Multiply), a);
            None
        }
        _ => None,
    }
}

fn is_condition(graph: &Graph, value: Value) -> bool {
    matches!(graph[value].op, Op::Compare(_) | Op::CompareFloats(_) | Op::Fits(_) | Op::Below)
}
