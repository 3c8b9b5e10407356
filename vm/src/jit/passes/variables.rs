//! Builds SSA: turns `Get` and `Set` into values and block parameters. Other passes use them to stay simple.

use rustc_hash::FxHashMap;

use crate::jit::cfg::Cfg;
use crate::jit::ir::{Block, Graph, Op, Value, Variable};

pub fn run(graph: &mut Graph) {
    let cfg = Cfg::of(graph);
    let merged = add_parameters(graph, &cfg);
    // For each variable, the assignments that may still reach a block of the walk, with the nearest last.
    let mut assigned: Vec<Vec<(Block, Value)>> = vec![Vec::new(); graph.variables.len()];
    let assign = |history: &mut Vec<(Block, Value)>, block, value| history.push((block, value));
    let read = |graph: &mut Graph, history: &mut Vec<(Block, Value)>, block, variable: Variable| {
        while history.pop_if(|(from, _)| !cfg.dominates(*from, block)).is_some() {}
        // No value reaches here only on paths that do not use it.
        history.last().map_or_else(|| graph.constant(0, graph.variables[variable.0]), |&(_, value)| value)
    };
    for block in cfg.dominator_order() {
        merged[block.0].iter().for_each(|&(variable, value)| assign(&mut assigned[variable.0], block, value));
        for node in std::mem::take(&mut graph[block].nodes) {
            match graph[node].op {
                Op::Set(variable) => assign(&mut assigned[variable.0], block, graph.resolve(graph[node].args[0])),
                Op::Get(variable) => {
                    let value = read(graph, &mut assigned[variable.0], block, variable);
                    graph.replace(node, value);
                }
                _ => graph[block].nodes.push(node),
            }
        }
        for index in 0..graph[block].exit.edges().len() {
            for &(variable, _) in &merged[graph[block].exit.edges()[index].to.0] {
                let value = read(graph, &mut assigned[variable.0], block, variable);
                graph[block].exit.edges_mut()[index].args.push(value);
            }
        }
    }
    graph.resolve_aliases(&cfg.order);
    graph.variables.clear();
}

/// Makes each chosen use of a value read a variable instead, as its block starts. The caller assigns the variables.
pub fn read_through(
    graph: &mut Graph,
    blocks: &[Block],
    is_chosen: impl Fn(Value, Block) -> bool,
) -> FxHashMap<Value, Variable> {
    let mut variables: FxHashMap<Value, Variable> = FxHashMap::default();
    for &block in blocks {
        let (mut chosen, first_read) = (Vec::new(), graph.nodes.len());
        graph.map_uses(block, |_, value| {
            if !is_chosen(value, block) {
                return value;
            }
            chosen.push(value);
            Value(first_read + chosen.len() - 1)
        });
        let read = |value: Value| {
            let variable = *variables.entry(value).or_insert_with(|| graph.new_variable(graph[value].ty));
            graph.new_node(Op::Get(variable), &[])
        };
        let reads: Vec<Value> = chosen.into_iter().map(read).collect();
        graph[block].nodes.splice(..0, reads);
    }
    variables
}

/// Adds a parameter wherever two assignments of a variable meet. A lone assignment dominates all its uses.
fn add_parameters(graph: &mut Graph, cfg: &Cfg) -> Vec<Vec<(Variable, Value)>> {
    let mut assigning: Vec<Vec<Block>> = vec![Vec::new(); graph.variables.len()];
    for &block in &cfg.order {
        for &node in &graph[block].nodes {
            if let Op::Set(variable) = graph[node].op {
                assigning[variable.0].push(block);
            }
        }
    }
    let frontiers = dominance_frontiers(graph, cfg);
    let mut merged: Vec<Vec<(Variable, Value)>> = vec![Vec::new(); graph.blocks.len()];
    for (index, mut pending) in assigning.into_iter().enumerate().filter(|(_, blocks)| blocks.len() > 1) {
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block.0] {
                if merged[join.0].last().is_none_or(|(last, _)| last.0 != index) {
                    merged[join.0].push((Variable(index), graph.add_parameter(join, graph.variables[index])));
                    pending.push(join);
                }
            }
        }
    }
    merged
}

fn dominance_frontiers(graph: &Graph, cfg: &Cfg) -> Vec<Vec<Block>> {
    let mut frontiers: Vec<Vec<Block>> = vec![Vec::new(); graph.blocks.len()];
    for &join in &cfg.order {
        for &(mut block, _) in cfg.predecessors(join) {
            while block != cfg.dominator(join) && frontiers[block.0].last() != Some(&join) {
                frontiers[block.0].push(join);
                block = cfg.dominator(block);
            }
        }
    }
    frontiers
}
