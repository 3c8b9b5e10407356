//! The passes over the SSA form, in the order in which they run.

mod addresses;
mod bounds;
mod carry;
mod counts;
mod distinct_lists;
mod escape;
mod fold;
mod guards;
mod hoist;
mod induction;
mod negative_indices;
mod number;
mod polls;
mod promote;
mod prune;
mod ranges;
mod select;
mod sink_versions;
mod tighten;
mod variables;
mod vectorize;
mod version;

use super::cfg::Cfg;
use super::ir::Graph;

pub fn optimize(graph: &mut Graph) {
    variables::run(graph);
    simplify(graph);
    if escape::run(graph) {
        simplify(graph);
    }
    let has_loops = !Cfg::of(graph).loops.is_empty();
    if has_loops {
        empty_loops(graph);
    }
    bounds::run(graph);
    counts::run(graph);
    if has_loops {
        reshape_loops(graph);
    }
    hoist::forget_conditions(graph);
    prune::run(graph);
    negative_indices::run(graph);
    if has_loops {
        tighten::run(graph);
        prune::run(graph);
    }
}

/// Takes out of loops what need not be done in each pass.
fn empty_loops(graph: &mut Graph) {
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
}

/// Changes how loops do what is left. No load may be hoisted after this, since their addresses change.
fn reshape_loops(graph: &mut Graph) {
    prune::run(graph);
    for _ in 0..select::MAX_NESTING {
        if !select::run(graph) {
            break;
        }
        simplify(graph);
    }
    guards::run(graph);
    prune::run(graph);
    if polls::run(graph) {
        variables::run(graph);
        prune::run(graph);
    }
    vectorize::run(graph);
    carry::run(graph);
    addresses::run(graph);
    if sink_versions::run(graph) {
        variables::run(graph);
    }
    simplify(graph);
}

fn simplify(graph: &mut Graph) {
    prune::run(graph);
    number::run(graph);
    prune::run(graph);
}
