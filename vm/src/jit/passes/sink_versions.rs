//! Moves a tensor's version on once, when a loop that wrote to it ends, rather than at each write.
//!
//! The loop keeps a flag, since bumping a version without a write would make `backward` fail for no reason.

use rustc_hash::FxHashSet;

use crate::jit::cfg::{Cfg, Loop};
use crate::jit::ir::{Graph, Op, Region, Value, Variable};

pub fn run(graph: &mut Graph) -> bool {
    let cfg = Cfg::with_preheaders(graph);
    let writes_directly = |each: &&Loop| {
        let writes = each.writes(graph);
        each.is_innermost && writes.has(Region::TensorElement) && !writes.has(Region::Watched)
    };
    let loops: Vec<&Loop> = cfg.loops.iter().filter(writes_directly).collect();
    loops.iter().for_each(|each| sink(graph, &cfg, each));
    !loops.is_empty()
}

fn sink(graph: &mut Graph, cfg: &Cfg, each: &Loop) {
    let varying: FxHashSet<Value> = each.definitions(graph).collect();
    let (no, yes) = (graph.int(0), graph.int(1));
    let mut flags: Vec<(Value, Variable)> = Vec::new();
    for node in each.nodes(graph).collect::<Vec<_>>() {
        if let (Op::BumpVersion, &[storage, written]) = (graph[node].op, &graph[node].args[..])
            && written == yes
            && !varying.contains(&storage)
        {
            let flag = flags.iter().find(|(known, _)| *known == storage).map(|&(_, flag)| flag).unwrap_or_else(|| {
                let flag = graph.new_variable(graph[no].ty);
                graph.append(cfg.dominator(each.header), Op::Set(flag), &[no]);
                flags.push((storage, flag));
                flag
            });
            (graph[node].op, graph[node].args) = (Op::Set(flag), [yes][..].into());
        }
    }
    for exit in cfg.split_exits(graph, each) {
        for &(storage, flag) in &flags {
            let written = graph.append(exit, Op::Get(flag), &[]);
            graph.append(exit, Op::BumpVersion, &[storage, written]);
        }
    }
}
