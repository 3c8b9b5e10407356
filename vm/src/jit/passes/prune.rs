//! Removes what does nothing: parameters that always get one value, values that nothing uses, and needless jumps.

use crate::jit::cfg::Cfg;
use crate::jit::ir::{Block, Exit, Graph, Op, Value};

pub fn run(graph: &mut Graph) {
    let cfg = Cfg::of(graph);
    while replace_constant_parameters(graph, &cfg) {}
    graph.resolve_aliases(&cfg.order);
    remove_unused(graph, &cfg);
    merge_blocks(graph, &cfg);
}

/// What each edge passes to a block's parameter.
fn incoming<'a>(graph: &'a Graph, cfg: &'a Cfg, block: Block, position: usize) -> impl Iterator<Item = Value> + 'a {
    cfg.predecessors(block).iter().map(move |&(from, edge)| graph[from].exit.edges()[edge].args[position])
}

fn replace_constant_parameters(graph: &mut Graph, cfg: &Cfg) -> bool {
    let mut changed = false;
    for &block in &cfg.order[1..] {
        for position in 0..graph[block].parameters.len() {
            let parameter = graph[block].parameters[position];
            if graph[parameter].op == Op::Alias {
                continue;
            }
            let values = incoming(graph, cfg, block, position).map(|value| graph.resolve(value));
            let mut others = values.filter(|&value| value != parameter);
            let only = others.next().filter(|&first| others.all(|value| value == first));
            drop(others);
            if let Some(only) = only {
                graph.replace(parameter, only);
                changed = true;
            }
        }
    }
    changed
}

fn remove_unused(graph: &mut Graph, cfg: &Cfg) {
    let mut parameter_of = vec![None; graph.nodes.len()];
    let mut pending = graph[cfg.order[0]].parameters.clone();
    for &block in &cfg.order {
        for (position, parameter) in graph[block].parameters.iter().enumerate() {
            parameter_of[parameter.0] = Some((block, position));
        }
        pending.extend(graph[block].nodes.iter().filter(|&&node| graph[node].op.has_effect()));
        pending.extend(graph[block].exit.parts_mut().0.iter());
    }
    let mut used = vec![false; graph.nodes.len()];
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut used[value.0], true) {
            match parameter_of[value.0] {
                Some((block, position)) => pending.extend(incoming(graph, cfg, block, position)),
                None => pending.extend(&graph[value].args),
            }
        }
    }
    for &block in &cfg.order {
        graph[block].nodes.retain(|node| used[node.0]);
        let mut parameters = std::mem::take(&mut graph[block].parameters);
        for &(from, edge) in cfg.predecessors(block) {
            let mut kept = parameters.iter().map(|parameter| used[parameter.0]);
            graph[from].exit.edges_mut()[edge].args.retain(|_| kept.next() == Some(true));
        }
        parameters.retain(|parameter| used[parameter.0]);
        graph[block].parameters = parameters;
    }
}

/// A block with one way in has no parameters by now.
fn merge_blocks(graph: &mut Graph, cfg: &Cfg) {
    for &block in &cfg.order {
        while let Exit::Jump(edge) = &graph[block].exit
            && cfg.predecessors(edge.to).len() == 1
        {
            let next = edge.to;
            let next = std::mem::take(&mut graph[next]);
            graph[block].nodes.extend(next.nodes);
            graph[block].exit = next.exit;
        }
    }
}
