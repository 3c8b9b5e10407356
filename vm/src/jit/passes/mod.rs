//! The passes over the SSA form, in the order in which they run.

mod fold;
mod hoist;
mod number;
mod promote;
mod prune;
mod ranges;
mod sink_versions;
mod variables;
mod version;

use super::cfg::Cfg;
use super::ir::Graph;

pub fn optimize(graph: &mut Graph) {
    variables::run(graph);
    simplify(graph);
    if !Cfg::of(graph).loops.is_empty() {
        optimize_loops(graph);
    }
    hoist::forget_conditions(graph);
    prune::run(graph);
}

fn optimize_loops(graph: &mut Graph) {
    if promote::run(graph) {
        variables::run(graph);
        simplify(graph);
    }
    hoist::run(graph);
    simplify(graph);
    if version::run(graph) {
        simplify(graph);
        hoist::run(graph);
        number::run(graph);
    }
    if sink_versions::run(graph) {
        variables::run(graph);
        simplify(graph);
    }
}

fn simplify(graph: &mut Graph) {
    prune::run(graph);
    number::run(graph);
    prune::run(graph);
}
