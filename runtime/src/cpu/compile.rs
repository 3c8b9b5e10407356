//! Turns a kernel into a routine over tiles: picks each value's lane, adds conversions and rounding, merges pairs of
//! arithmetic steps, sets apart what is the same at every point, and shares tiles.

use std::collections::HashMap;

use super::math::Lane;
use super::pairs::{Arithmetic, pair, single};
use super::tile::{TileFn, convert, rounder};
use crate::expr::{Domain, Kernel, Source};
use crate::{DType, Scalar};

#[derive(Clone, Copy)]
pub(super) enum Origin {
    Slot(usize),
    Constant(Scalar),
}

/// Brings an operand or a constant into a tile that is its alone.
pub(super) struct Load {
    pub(super) origin: Origin,
    pub(super) lane: DType,
    pub(super) tile: usize,
    /// How many steps of the body must have run before nothing reads it any more.
    pub(super) read_until: usize,
}

/// Runs a loop from three tiles into another, after checking the first two against a domain.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) run: TileFn,
    pub(super) inputs: [usize; 3],
    pub(super) tile: usize,
    pub(super) domain: Option<&'static Domain>,
    /// Roughly how many additions it is worth.
    pub(super) cost: usize,
}

/// A step of the body whose tile is its alone, so that a target's own memory can stand in for it.
pub(super) struct Output {
    pub(super) lane: DType,
    pub(super) tile: usize,
    /// How many steps of the body have read all that they need of an element by the time that it is written.
    pub(super) written_after: usize,
}

/// The `uniform` loads and the `prologue` give the same tiles at every point, and need only run once.
#[derive(Default)]
pub(super) struct Routine {
    pub(super) uniform: Vec<Load>,
    pub(super) prologue: Vec<Step>,
    pub(super) loads: Vec<Load>,
    pub(super) body: Vec<Step>,
    pub(super) outputs: Vec<Output>,
    pub(super) tiles: usize,
    /// The bytes in an element of the widest lane.
    pub(super) width: usize,
    /// The sum over the body.
    pub(super) cost: usize,
}

#[derive(Clone, Copy)]
enum Action {
    Load(Origin),
    /// The step's inputs are values, and it has no tile yet.
    Run(Step, Option<Arithmetic>),
    Merged,
}

struct Value {
    action: Action,
    lane: DType,
    is_uniform: bool,
    may_overwrite_input: bool,
}

impl Value {
    fn inputs(&self) -> &[usize] {
        match &self.action {
            Action::Run(step, Some(_)) => &step.inputs[..2],
            Action::Run(step, None) => &step.inputs,
            Action::Load(_) | Action::Merged => &[],
        }
    }
}

struct Compiler<'k> {
    kernel: &'k Kernel,
    is_uniform: &'k dyn Fn(usize) -> bool,
    values: Vec<Value>,
    /// The value that holds a node in a lane.
    known: HashMap<(usize, DType), usize>,
    /// The lane in which each node is computed.
    lanes: Vec<DType>,
}

/// `is_uniform` says which slots hold the same value at every point.
pub(super) fn compile(kernel: &Kernel, is_uniform: &dyn Fn(usize) -> bool) -> Routine {
    let mut compiler = Compiler { kernel, is_uniform, values: Vec::new(), known: HashMap::new(), lanes: Vec::new() };
    (0..kernel.nodes.len()).for_each(|id| compiler.compute(id));
    let mut outputs = Vec::new();
    for &id in &kernel.outputs {
        outputs.push(compiler.output(id, &outputs));
    }
    merge_pairs(&mut compiler.values, &outputs);
    assign_tiles(&compiler.values, &outputs)
}

impl Compiler<'_> {
    fn load(&mut self, origin: Origin, lane: DType) -> usize {
        let is_uniform = match origin {
            Origin::Slot(slot) => (self.is_uniform)(slot),
            Origin::Constant(_) => true,
        };
        self.values.push(Value { action: Action::Load(origin), lane, is_uniform, may_overwrite_input: false });
        self.values.len() - 1
    }

    fn run(&mut self, step: Step, arithmetic: Option<Arithmetic>, lane: DType) -> usize {
        let is_uniform = step.inputs.iter().all(|&input| self.values[input].is_uniform);
        let may_overwrite_input = arithmetic.is_some();
        self.values.push(Value { action: Action::Run(step, arithmetic), lane, is_uniform, may_overwrite_input });
        self.values.len() - 1
    }

    fn unary(&mut self, run: TileFn, input: usize, lane: DType) -> usize {
        self.run(Step { run, inputs: [input; 3], tile: 0, domain: None, cost: 1 }, None, lane)
    }

    fn convert(&mut self, value: usize, lane: DType) -> usize {
        self.unary(with_lane!(self.values[value].lane, S => with_lane!(lane, T => convert::<S, T>)), value, lane)
    }

    /// A node's value in a lane. Operands and constants are loaded when first needed, straight into it.
    fn value(&mut self, id: usize, lane: DType) -> usize {
        if let Some(&value) = self.known.get(&(id, lane)) {
            return value;
        }
        let node = self.kernel.nodes[id];
        let loads_exactly = lane == self.lanes[id] || !node.is_number();
        let value = match node.source {
            Source::Operand(slot) if loads_exactly => self.load(Origin::Slot(slot), lane),
            Source::Constant(value) if loads_exactly => self.load(Origin::Constant(value), lane),
            Source::Operand(_) | Source::Constant(_) | Source::Cast(_) | Source::Apply(..) => {
                let own = self.value(id, self.lanes[id]);
                self.convert(own, lane)
            }
        };
        self.known.insert((id, lane), value);
        value
    }

    /// A `Bool` is 0 or 1 in whichever lane made it.
    fn compute(&mut self, id: usize) {
        let node = self.kernel.nodes[id];
        let (value, is_exact) = match node.source {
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
                let arithmetic = Arithmetic::of(op).filter(|_| lane.is_float());
                let run = arithmetic.map_or(run, |step| single(lane, step));
                let cost = if op.is_costly() { 8 } else { 1 };
                (self.run(Step { run, inputs, tile: 0, domain, cost }, arithmetic, lane), op.is_predicate())
            }
        };
        let lane = self.values[value].lane;
        let rounds = !is_exact && node.dtype != lane;
        let value = if rounds { self.unary(rounder(lane, node.dtype), value, lane) } else { value };
        self.lanes.push(lane);
        self.known.insert((id, lane), value);
    }

    /// A step of the body that gives this node, and none of the `earlier` outputs.
    fn output(&mut self, id: usize, earlier: &[usize]) -> usize {
        let mut value = self.value(id, self.lanes[id]);
        let Value { action, is_uniform, .. } = self.values[value];
        if matches!(action, Action::Load(_)) || is_uniform || earlier.contains(&value) {
            value = self.convert(value, self.lanes[id]);
            self.values[value].is_uniform = false;
        }
        value
    }
}

/// Folds an arithmetic step into the one that alone reads it. Both still round, so the bits stay.
fn merge_pairs(values: &mut [Value], outputs: &[usize]) {
    let mut readers = vec![0; values.len()];
    values.iter().flat_map(Value::inputs).chain(outputs).for_each(|&input| readers[input] += 1);
    for index in 0..values.len() {
        let Action::Run(step, Some(second)) = values[index].action else { continue };
        for side in 0..2 {
            let inner = step.inputs[side];
            if let Action::Run(Step { inputs: [a, b, _], cost, .. }, Some(first)) = values[inner].action
                && readers[inner] == 1
                && values[inner].is_uniform == values[index].is_uniform
                && let Some(run) = pair(values[index].lane, first, second, side == 1)
            {
                let (inputs, cost) = ([a, b, step.inputs[1 - side]], cost.max(step.cost));
                values[index].action = Action::Run(Step { run, inputs, cost, ..step }, None);
                values[inner].action = Action::Merged;
                break;
            }
        }
    }
}

/// Gives each value a tile. Only the body's intermediate results take turns in theirs.
fn assign_tiles(values: &[Value], outputs: &[usize]) -> Routine {
    let mut last_reader = vec![0; values.len()];
    for (index, value) in values.iter().enumerate() {
        value.inputs().iter().for_each(|&input| last_reader[input] = index);
    }
    let is_in_body = |value: &Value| matches!(value.action, Action::Run(..)) && !value.is_uniform;
    let steps_before = |index: usize| values[..index].iter().filter(|value| is_in_body(value)).count();
    let takes_turns = |index: usize| is_in_body(&values[index]) && !outputs.contains(&index);
    let (mut routine, mut tiles, mut free) = (Routine::default(), vec![0; values.len()], Vec::new());
    for (index, value) in values.iter().enumerate().filter(|(_, value)| !matches!(value.action, Action::Merged)) {
        let reused = if takes_turns(index) { free.pop() } else { None };
        let (tile, lane) = (reused.unwrap_or(routine.tiles), value.lane);
        tiles[index] = tile;
        routine.tiles += usize::from(reused.is_none());
        routine.width = routine.width.max(lane.size());
        match value.action {
            Action::Load(origin) => {
                let loads = if value.is_uniform { &mut routine.uniform } else { &mut routine.loads };
                loads.push(Load { origin, lane, tile, read_until: steps_before(last_reader[index] + 1) });
            }
            Action::Run(step, _) => {
                let steps = if value.is_uniform { &mut routine.prologue } else { &mut routine.body };
                steps.push(Step { inputs: step.inputs.map(|input| tiles[input]), tile, ..step });
            }
            Action::Merged => {}
        }
        for &input in value.inputs() {
            if last_reader[input] == index && takes_turns(input) && !free.contains(&tiles[input]) {
                free.push(tiles[input]);
            }
        }
    }
    let output = |&index: &usize| {
        let written_after = steps_before(index) + usize::from(values[index].may_overwrite_input);
        Output { lane: values[index].lane, tile: tiles[index], written_after }
    };
    let cost = routine.body.iter().map(|step| step.cost).sum();
    Routine { cost, outputs: outputs.iter().map(output).collect(), ..routine }
}
