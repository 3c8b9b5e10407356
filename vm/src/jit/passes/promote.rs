//! Keeps top-level variables in registers while a loop runs. They are written back on every exit and before each
//! opaque call, and read again after it.

use std::collections::BTreeMap;

use crate::jit::cfg::{Cfg, Loop};
use crate::jit::ir::{Access, Block, Graph, Op, Region, Value, Variable};

/// More globals than this would not stay in registers anyway.
const MAX_GLOBALS: usize = 24;
/// Each opaque call costs code for every promoted global.
const MAX_CALLS: usize = 8;

struct Promoted {
    access: Access,
    address: Value,
    variable: Variable,
    is_written: bool,
}

pub fn run(graph: &mut Graph) -> bool {
    let cfg = Cfg::with_preheaders(graph);
    let loops = cfg.outermost_loops(|each| is_suitable(graph, &cfg, each));
    loops.iter().for_each(|each| promote(graph, &cfg, each));
    !loops.is_empty()
}

fn global_word(op: Op) -> Option<(u32, Access)> {
    match op {
        Op::Load(access) | Op::Store(access) => match access.region {
            Region::Global(word) => Some((word, access)),
            _ => None,
        },
        _ => None,
    }
}

/// The loop uses globals, and its opaque calls are few and conditional.
fn is_suitable(graph: &Graph, cfg: &Cfg, each: &Loop) -> bool {
    let calls = |block: Block| graph[block].nodes.iter().filter(|&&node| graph[node].op.is_opaque()).count();
    let is_routine = |block| cfg.innermost_loop(block).is_some_and(|around| cfg.runs_every_pass(around, block));
    each.nodes(graph).any(|node| global_word(graph[node].op).is_some())
        && each.blocks.iter().all(|&block| calls(block) == 0 || !is_routine(block))
        && each.blocks.iter().map(|&block| calls(block)).sum::<usize>() <= MAX_CALLS
}

fn promote(graph: &mut Graph, cfg: &Cfg, each: &Loop) {
    let globals = choose(graph, each);
    reload(graph, cfg.dominator(each.header), &globals);
    for &block in &each.blocks {
        for node in std::mem::take(&mut graph[block].nodes) {
            let op = graph[node].op;
            if let Some(global) = global_word(op).and_then(|(word, _)| globals.get(&word)) {
                let access = match op {
                    Op::Store(_) => graph.append(block, Op::Set(global.variable), &[graph[node].args[1]]),
                    _ => graph.append(block, Op::Get(global.variable), &[]),
                };
                graph.replace(node, access);
            } else if op.is_opaque() {
                write_back(graph, block, &globals);
                graph[block].nodes.push(node);
                reload(graph, block, &globals);
            } else {
                graph[block].nodes.push(node);
            }
        }
    }
    cfg.split_exits(graph, each).into_iter().for_each(|exit| write_back(graph, exit, &globals));
}

fn choose(graph: &mut Graph, each: &Loop) -> BTreeMap<u32, Promoted> {
    let mut globals = BTreeMap::new();
    for node in each.nodes(graph).collect::<Vec<_>>() {
        let Some((word, access)) = global_word(graph[node].op) else { continue };
        if globals.len() < MAX_GLOBALS || globals.contains_key(&word) {
            let global = globals.entry(word).or_insert_with(|| {
                let variable = graph.new_variable(access.format.ty());
                Promoted { access, address: graph[node].args[0], variable, is_written: false }
            });
            global.is_written |= matches!(graph[node].op, Op::Store(_));
        }
    }
    globals
}

fn reload(graph: &mut Graph, block: Block, globals: &BTreeMap<u32, Promoted>) {
    let always = graph.int(1);
    for global in globals.values() {
        let value = graph.append(block, Op::Load(global.access), &[global.address, always]);
        graph.append(block, Op::Set(global.variable), &[value]);
    }
}

fn write_back(graph: &mut Graph, block: Block, globals: &BTreeMap<u32, Promoted>) {
    for global in globals.values().filter(|global| global.is_written) {
        let value = graph.append(block, Op::Get(global.variable), &[]);
        graph.append(block, Op::Store(global.access), &[global.address, value]);
    }
}
