//! Puts a loop that does several passes at once, on pairs of floats, before a loop whose passes are independent.
//!
//! Each element goes through the same operations as before, so it has the same bits. The original loop does the passes
//! that are left, which are at least one, or all of them if memory overlaps. Neither polls: see `polls`.

use aner_bytecode::{Comparison, FloatOp, FloatUnaryOp, IntOp};
use rustc_hash::FxHashMap;

use super::induction::{Induction, Linear};
use crate::jit::cfg::{Cfg, Loop};
use crate::jit::ir::{Access, Block, Edge, Exit, Format, Graph, Op, Type, Value};

/// A body of up to this many nodes is unrolled four times, and a larger one twice.
const SMALL_BODY: usize = 32;
/// Tests for overlap run whenever the loop starts, and should cost no more than a few passes.
const TESTS_PER_NODE: usize = 3;

/// A load or a store, which moves by one element in each pass, or is a load that stays.
struct Stream {
    node: Value,
    access: Access,
    address: Linear,
    is_store: bool,
}

impl Stream {
    fn size(&self) -> i64 {
        if self.access.format == Format::F32 { 4 } else { 8 }
    }

    fn moves(&self) -> bool {
        self.address.slope.known() != Some(0)
    }
}

struct Plan {
    /// What a pass does, without the integers that only lead to addresses.
    body: Vec<Value>,
    streams: Vec<Stream>,
    /// How many pairs the new loop works on in a pass.
    pairs: usize,
    last: Value,
}

pub fn run(graph: &mut Graph) {
    let cfg = Cfg::with_preheaders(graph);
    for (each, mut induction) in Induction::all(graph, &cfg) {
        if let Some(plan) = plan(graph, &cfg, each, &mut induction)
            && let Some(independent) = test_overlaps(graph, &mut induction, &plan)
        {
            write_loop(graph, &induction, &plan, independent);
        }
    }
}

/// Whether each pass runs every block, and only the end of the range leaves the loop.
fn is_straight(graph: &Graph, cfg: &Cfg, each: &Loop, ends: [Value; 2]) -> bool {
    each.blocks.iter().all(|&block| match &graph[block].exit {
        Exit::Jump(_) => true,
        Exit::Branch(condition, [_, out]) => {
            let condition = &graph[*condition];
            condition.op == Op::Compare(Comparison::NotEqual)
                && condition.args[..] == ends
                && !cfg.contains(each, out.to)
        }
        Exit::Guard(..) | Exit::Return(_) => false,
    })
}

fn plan(graph: &mut Graph, cfg: &Cfg, each: &Loop, induction: &mut Induction) -> Option<Plan> {
    let last = induction.last?;
    let only_counts = graph[each.header].parameters.len() == 1 && graph.known(induction.step) == Some(1);
    (only_counts && is_straight(graph, cfg, each, [induction.counter, last])).then_some(())?;
    let (mut body, mut streams) = (Vec::new(), Vec::new());
    for node in each.nodes(graph).collect::<Vec<_>>() {
        let (op, args) = (graph[node].op, &graph[node].args);
        match op {
            Op::Load(access) | Op::Store(access) => streams.push(stream(graph, induction, node, access)?),
            Op::BumpVersion if !args.iter().any(|arg| induction.varying.contains(arg)) => {}
            Op::Select if graph[node].ty == Type::Float && matches!(graph[args[0]].op, Op::CompareFloats(_)) => {
                induction.varying.contains(&args[0]).then_some(())?;
            }
            _ if works_on_pairs(op) => {}
            _ if graph[node].ty == Type::Int && op.is_pure() => continue,
            _ => return None,
        }
        body.push(node);
    }
    let pairs = if body.len() <= SMALL_BODY { 4 } else { 2 };
    streams.iter().any(|stream| stream.is_store).then_some(Plan { body, streams, pairs, last })
}

fn works_on_pairs(op: Op) -> bool {
    use {FloatOp::*, FloatUnaryOp::*};
    matches!(
        op,
        Op::Float(Add | Subtract | Multiply | Divide | Min | Max)
            | Op::FloatUnary(Negate | Abs | Sqrt | Floor | Ceil | Round)
            | Op::CompareFloats(_)
    )
}

fn stream(graph: &mut Graph, induction: &mut Induction, node: Value, access: Access) -> Option<Stream> {
    let is_store = matches!(graph[node].op, Op::Store(_));
    let stream = Stream { node, access, address: induction.address(graph, node)?, is_store };
    let is_regular = stream.address.slope.known() == Some(stream.size()) || !(stream.moves() || is_store);
    (access.format.ty() == Type::Float && is_regular).then_some(stream)
}

/// The condition that no access meets one that a later pass makes earlier in the body, among the passes done at once.
fn test_overlaps(graph: &mut Graph, induction: &mut Induction, plan: &Plan) -> Option<Value> {
    let mut tests = Vec::new();
    for (position, later) in plan.streams.iter().enumerate() {
        let conflicts =
            |earlier: &&Stream| earlier.access.region == later.access.region && (earlier.is_store || later.is_store);
        for earlier in plan.streams[..position].iter().filter(conflicts) {
            if earlier.address.slope != later.address.slope {
                tests.push(are_apart(graph, induction, [earlier, later], plan.last));
                continue;
            }
            let mut lead = later.address.origin.clone().plus(&earlier.address.origin, -1);
            lead.constant = lead.constant.wrapping_sub(1);
            let window = 2 * plan.pairs as i64 * later.size() - 1;
            match lead.known() {
                Some(lead) if (0..window).contains(&lead) => return None,
                Some(_) => {}
                None => {
                    let args = [induction.compute(graph, &lead), graph.int(window)];
                    let args = [graph.append(induction.preheader, Op::Below, &args), graph.int(0)];
                    tests.push(graph.append(induction.preheader, Op::Compare(Comparison::Equal), &args));
                }
            }
        }
    }
    (tests.len() <= TESTS_PER_NODE * plan.body.len()).then_some(())?;
    let always = graph.int(1);
    Some(tests.iter().fold(always, |all, &test| graph.append(induction.preheader, Op::Int(IntOp::And), &[all, test])))
}

/// The condition that one stream ends before the other starts.
fn are_apart(graph: &mut Graph, induction: &mut Induction, streams: [&Stream; 2], last: Value) -> Value {
    let [a, b] = streams.map(|stream| {
        let mut end = stream.address.clone();
        end.origin.constant = end.origin.constant.wrapping_add(stream.size());
        [induction.compute_at(graph, &stream.address, induction.first), induction.compute_at(graph, &end, last)]
    });
    let before = Op::Compare(Comparison::LessEqual);
    let either = [[a[1], b[0]], [b[1], a[0]]].map(|ends| graph.append(induction.preheader, before, &ends));
    graph.append(induction.preheader, Op::Int(IntOp::Or), &either)
}

fn write_loop(graph: &mut Graph, induction: &Induction, plan: &Plan, independent: Value) {
    let (preheader, first, lanes) = (induction.preheader, induction.first, 2 * plan.pairs as i64);
    let [body, rest] = [(); 2].map(|()| graph.new_block());
    let [counter, resumed] = [body, rest].map(|block| graph.add_parameter(block, Type::Int));
    let edge = |to, value| Edge { to, args: vec![value] };

    let mut writer = Writer { graph, induction, plan, body, counter, copies: FxHashMap::default() };
    plan.body.iter().for_each(|&node| writer.write(node));

    let [step, mask] = [lanes, -lanes].map(|number| graph.int(number));
    let spare = graph.append(preheader, Op::Int(IntOp::Subtract), &[plan.last, first]);
    let whole = graph.append(preheader, Op::Int(IntOp::And), &[spare, mask]);
    let end = graph.append(preheader, Op::Int(IntOp::Add), &[first, whole]);
    let is_long = graph.append(preheader, Op::Compare(Comparison::NotEqual), &[first, end]);
    let applies = graph.append(preheader, Op::Int(IntOp::And), &[is_long, independent]);
    graph[preheader].exit = Exit::Branch(applies, [edge(body, first), edge(rest, first)]);

    let next = graph.append(body, Op::Int(IntOp::Add), &[counter, step]);
    let goes_on = graph.append(body, Op::Compare(Comparison::NotEqual), &[next, end]);
    graph[body].exit = Exit::Branch(goes_on, [edge(body, next), edge(rest, next)]);
    graph[rest].exit = Exit::Jump(edge(induction.header, resumed));
}

struct Writer<'a> {
    graph: &'a mut Graph,
    induction: &'a Induction,
    plan: &'a Plan,
    body: Block,
    counter: Value,
    /// What stands for a value in each pair of passes.
    copies: FxHashMap<(Value, usize), Value>,
}

impl Writer<'_> {
    fn pair(&mut self, value: Value, index: usize) -> Value {
        let splat = || self.graph.append(self.induction.preheader, Op::Splat, &[value]);
        *self.copies.entry((value, index)).or_insert_with(splat)
    }

    fn write(&mut self, node: Value) {
        let (op, args) = (self.graph[node].op, self.graph[node].args.clone());
        if op == Op::BumpVersion {
            self.graph.append(self.body, op, &args);
            return;
        }
        let stream = self.plan.streams.iter().find(|stream| stream.node == node);
        for index in 0..self.plan.pairs {
            let copy = match stream {
                Some(stream) => self.transfer(stream, index),
                None => {
                    let args: Vec<Value> = args.iter().map(|&arg| self.pair(arg, index)).collect();
                    self.graph.append(self.body, op, &args)
                }
            };
            self.copies.insert((node, index), copy);
        }
    }

    fn transfer(&mut self, stream: &Stream, index: usize) -> Value {
        let mut form = stream.address.clone();
        let (mut access, pinned) = (Access { offset: form.take_offset(), ..stream.access }, self.graph.int(0));
        let base = self.induction.compute(self.graph, &form.origin);
        if !stream.moves() {
            let element = self.graph.append(self.body, Op::Load(access), &[base, pinned]);
            return self.graph.append(self.body, Op::Splat, &[element]);
        }
        let address = self.graph.append(self.body, Op::Element(stream.size() as u32), &[base, self.counter]);
        access.offset += 2 * index as i32 * stream.size() as i32;
        access.format = if access.format == Format::F32 { Format::F32x2 } else { Format::F64x2 };
        if stream.is_store {
            let value = self.pair(self.graph[stream.node].args[1], index);
            self.graph.append(self.body, Op::Store(access), &[address, value])
        } else {
            self.graph.append(self.body, Op::Load(access), &[address, pinned])
        }
    }
}
