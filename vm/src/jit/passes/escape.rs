//! Never makes a record of numbers that is only read, counted and dropped: its fields are the values that it was
//! made from.

use aner_bytecode::Comparison;
use rustc_hash::FxHashMap;

use crate::jit::cfg::Cfg;
use crate::jit::ir::{Graph, Op, Region, Value};

/// Each offset with what was stored there.
type Fields = Vec<(i32, Value)>;

pub fn run(graph: &mut Graph) -> bool {
    let cfg = Cfg::of(graph);
    let nodes: Vec<Value> = cfg.order.iter().flat_map(|&block| &graph[block].nodes).copied().collect();
    let plain = nodes.iter().filter(|&&node| graph[node].op == Op::Allocate { is_plain: true });
    let mut records: FxHashMap<Value, Fields> = plain.map(|&node| (node, Fields::new())).collect();
    nodes.iter().for_each(|&node| examine(graph, node, &mut records));
    for &block in &cfg.order {
        graph[block].exit.values_mut().for_each(|value| drop(records.remove(value)));
    }
    for &node in &nodes {
        let Some(fields) = records.get(&node).or_else(|| records.get(graph[node].args.first()?)) else { continue };
        let equal = match graph[node].op {
            Op::Load(access) => field(fields, access.offset).expect("each load was examined"),
            // The record is not null, and nothing reads the other nodes.
            _ => graph.int(1),
        };
        graph.replace(node, equal);
    }
    graph.resolve_aliases(&cfg.order);
    !records.is_empty()
}

fn field(fields: &Fields, offset: i32) -> Option<Value> {
    fields.iter().find(|field| field.0 == offset).map(|field| field.1)
}

/// Notes a field, and strikes out the records that the node needs to exist.
fn examine(graph: &Graph, node: Value, records: &mut FxHashMap<Value, Fields>) {
    let args = &graph[node].args;
    let is_harmless =
        args.first().and_then(|first| records.get_mut(first)).is_some_and(|fields| match graph[node].op {
            Op::Store(access) if access.region == Region::Fixed => {
                fields.push((access.offset, args[1]));
                true
            }
            Op::Load(access) => field(fields, access.offset).is_some_and(|value| graph[value].ty == graph[node].ty),
            Op::Compare(Comparison::NotEqual) => graph.known(args[1]) == Some(0),
            op => matches!(op, Op::Retain | Op::Release(_)),
        });
    args[usize::from(is_harmless)..].iter().for_each(|arg| drop(records.remove(arg)));
}
