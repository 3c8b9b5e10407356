//! Strength reduction. An address becomes a fixed base that the processor indexes by the counter, or else a pointer
//! that each pass moves on. Neighbouring elements share either, and differ in the access's offset.

use aner_bytecode::IntOp;
use rustc_hash::FxHashMap;

use super::induction::{Induction, Linear};
use crate::jit::cfg::Cfg;
use crate::jit::ir::{Graph, Op, Value};

pub fn run(graph: &mut Graph) {
    let cfg = Cfg::with_preheaders(graph);
    for (each, mut induction) in Induction::all(graph, &cfg) {
        let mut shared: FxHashMap<Linear, Value> = FxHashMap::default();
        for node in each.nodes(graph).collect::<Vec<_>>() {
            let Some(mut form) = induction.address(graph, node).filter(|form| form.slope.known() != Some(0)) else {
                continue;
            };
            let offset = form.take_offset();
            let address = *shared.entry(form).or_insert_with_key(|form| reduce(graph, &mut induction, form));
            graph[node].args[0] = address;
            if let Op::Load(access) | Op::Store(access) = &mut graph[node].op {
                access.offset = offset;
            }
        }
    }
}

fn reduce(graph: &mut Graph, induction: &mut Induction, form: &Linear) -> Value {
    if let Some(size @ (1 | 2 | 4 | 8)) = form.slope.known() {
        let base = induction.compute(graph, &form.origin);
        let address = graph.new_node(Op::Element(size as u32), &[base, induction.counter]);
        graph[induction.header].nodes.insert(0, address);
        return address;
    }
    let first = induction.compute_at(graph, form, induction.first);
    let distance = induction.times(graph, &form.slope, induction.step);
    let distance = induction.compute(graph, &distance);
    let next = |graph: &mut Graph, pointer| graph.append(induction.latch, Op::Int(IntOp::Add), &[pointer, distance]);
    induction.add_parameter(graph, first, next)
}
