//! Turns a kernel into steps over tiles: picks each value's lane, adds conversions and rounding, and shares tiles.

use std::collections::HashMap;

use super::math::Lane;
use super::tile::{TileFn, convert, rounder};
use crate::expr::{Domain, Kernel, Source};
use crate::{DType, Scalar};

pub(super) enum Action {
    Load(usize),
    Constant(Scalar),
    /// Runs on the results of three earlier steps, after checking the first two against a domain.
    Run(TileFn, [usize; 3], Option<&'static Domain>),
}

pub(super) struct Step {
    pub(super) action: Action,
    pub(super) lane: DType,
    /// The tile that it writes to.
    pub(super) tile: usize,
    /// An output that it may write to instead.
    pub(super) output: Option<usize>,
}

pub(super) struct Steps {
    pub(super) steps: Vec<Step>,
    /// The step that gives each output.
    pub(super) outputs: Vec<usize>,
    pub(super) tiles: usize,
}

struct Compiler<'k> {
    kernel: &'k Kernel,
    steps: Vec<Step>,
    /// The step that holds a node's value in a lane.
    values: HashMap<(usize, DType), usize>,
    /// The lane in which each node is computed.
    lanes: Vec<DType>,
}

pub(super) fn compile(kernel: &Kernel) -> Steps {
    let mut compiler = Compiler { kernel, steps: Vec::new(), values: HashMap::new(), lanes: Vec::new() };
    (0..kernel.nodes.len()).for_each(|id| compiler.compute(id));
    let outputs: Vec<_> = kernel.outputs.iter().map(|&id| compiler.output(id)).collect();
    let mut steps = compiler.steps;
    if kernel.total.is_none() {
        outputs.iter().enumerate().for_each(|(output, &step)| steps[step].output = Some(output));
    }
    let tiles = assign_tiles(&mut steps, &outputs);
    Steps { steps, outputs, tiles }
}

impl Compiler<'_> {
    fn push(&mut self, action: Action, lane: DType) -> usize {
        self.steps.push(Step { action, lane, tile: 0, output: None });
        self.steps.len() - 1
    }

    fn convert(&mut self, step: usize, lane: DType) -> usize {
        let run: TileFn = with_lane!(self.steps[step].lane, S => with_lane!(lane, T => convert::<S, T>));
        self.push(Action::Run(run, [step; 3], None), lane)
    }

    /// A node's value in a lane. Operands and constants are loaded when first needed, straight into it.
    fn value(&mut self, id: usize, lane: DType) -> usize {
        if let Some(&step) = self.values.get(&(id, lane)) {
            return step;
        }
        let node = self.kernel.nodes[id];
        let loads_exactly = lane == self.lanes[id] || !node.is_number();
        let step = match node.source {
            Source::Operand(slot) if loads_exactly => self.push(Action::Load(slot), lane),
            Source::Constant(value) if loads_exactly => self.push(Action::Constant(value), lane),
            Source::Operand(_) | Source::Constant(_) | Source::Cast(_) | Source::Apply(..) => {
                let own = self.value(id, self.lanes[id]);
                self.convert(own, lane)
            }
        };
        self.values.insert((id, lane), step);
        step
    }

    /// A `Bool` is 0 or 1 in whichever lane made it.
    fn compute(&mut self, id: usize) {
        let node = self.kernel.nodes[id];
        let (step, is_exact) = match node.source {
            Source::Operand(_) | Source::Constant(_) => return self.lanes.push(node.dtype.widened()),
            Source::Cast(from) => {
                let lane = if node.dtype == DType::Bool { self.lanes[from] } else { node.dtype.widened() };
                (self.value(from, lane), self.kernel.nodes[from].dtype == DType::Bool)
            }
            Source::Apply(op, arguments) => {
                let last = self.kernel.nodes[arguments[op.arity - 1]];
                let lane = last.dtype.widened();
                let inputs = std::array::from_fn(|place| self.value(arguments[place.min(op.arity - 1)], lane));
                let run =
                    op.tiles[with_lane!(lane, L => L::INDEX)].expect("an op has a loop for each dtype that it accepts");
                let domain = op
                    .domain
                    .as_ref()
                    .filter(|domain| lane == DType::Int64 && (last.is_number() || !domain.numbers_only));
                (self.push(Action::Run(run, inputs, domain), lane), op.is_predicate())
            }
        };
        let lane = self.steps[step].lane;
        let rounds = !is_exact && node.dtype != lane;
        let step = if rounds { self.push(Action::Run(rounder(lane, node.dtype), [step; 3], None), lane) } else { step };
        self.lanes.push(lane);
        self.values.insert((id, lane), step);
    }

    fn output(&mut self, id: usize) -> usize {
        let step = self.value(id, self.lanes[id]);
        // A load may point into a tensor that an earlier output overwrites.
        let is_exposed = matches!(self.steps[step].action, Action::Load(_)) && self.kernel.outputs.len() > 1;
        if is_exposed { self.convert(step, self.lanes[id]) } else { step }
    }
}

/// Gives each step a tile, reusing those of dead results. Loads keep theirs, so that a uniform one is filled once.
fn assign_tiles(steps: &mut [Step], outputs: &[usize]) -> usize {
    let inputs = |step: &Step| if let Action::Run(_, inputs, _) = step.action { Some(inputs) } else { None };
    let mut last_use = vec![0; steps.len()];
    for (index, step) in steps.iter().enumerate() {
        inputs(step).into_iter().flatten().for_each(|input| last_use[input] = index);
    }
    outputs.iter().for_each(|&output| last_use[output] = usize::MAX);
    let (mut free, mut tiles) = (Vec::new(), 0);
    for index in 0..steps.len() {
        let reused = inputs(&steps[index]).and_then(|_| free.pop());
        steps[index].tile = reused.unwrap_or(tiles);
        tiles += usize::from(reused.is_none());
        for input in inputs(&steps[index]).into_iter().flatten() {
            if last_use[input] == index && inputs(&steps[input]).is_some() {
                last_use[input] = usize::MAX;
                free.push(steps[input].tile);
            }
        }
    }
    tiles
}
