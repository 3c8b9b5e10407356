//! Value numbering. A node gives way to an equal one that dominates it, a load to the last load or store of its
//! address, and a branch to what an earlier branch has found.

use aner_bytecode::IntOp;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::fold::{fold, fold_load};
use crate::jit::cfg::Cfg;
use crate::jit::helpers::Helper;
use crate::jit::ir::{Access, Block, Exit, Format, Graph, Node, Op, Region, Regions, Target, Value, Values};

/// Only this many earlier nodes with one key are considered, which keeps the pass linear.
const CANDIDATES: usize = 8;

/// For each region, a number that changes whenever its contents may.
type Generations = [u32; 64];

#[derive(PartialEq, Eq, Hash)]
enum Key {
    /// A pure node has one to three arguments; the last is repeated.
    Pure(Op, [Value; 3]),
    Memory {
        address: Value,
        offset: i32,
        format: Format,
        region: usize,
        generation: u32,
    },
    /// A map, a key, and the generation of the maps.
    Lookup([Value; 2], u32),
    /// The value of a condition, in a block that only one side of a branch leads to.
    Outcome(Value),
}

struct Numbering<'a> {
    graph: &'a mut Graph,
    cfg: &'a Cfg,
    seen: FxHashMap<Key, SmallVec<[(Block, Value); 1]>>,
    /// At the end of each block that has been visited.
    memory: Vec<Option<Box<Generations>>>,
    newest: u32,
}

pub fn run(graph: &mut Graph) {
    let cfg = Cfg::of(graph);
    let memory = vec![None; graph.blocks.len()];
    let mut numbering = Numbering { graph, cfg: &cfg, seen: FxHashMap::default(), memory, newest: 0 };
    cfg.order.iter().for_each(|&block| numbering.visit(block));
    graph.resolve_aliases(&cfg.order);
}

impl Numbering<'_> {
    fn find(&self, key: &Key, block: Block) -> Option<Value> {
        let mut candidates = self.seen.get(key)?.iter().rev().take(CANDIDATES);
        candidates.find(|(from, _)| self.cfg.dominates(*from, block)).map(|&(_, value)| value)
    }

    fn remember(&mut self, key: Key, block: Block, value: Value) {
        self.seen.entry(key).or_default().push((block, value));
    }

    fn invalidate(&mut self, memory: &mut Generations, regions: Regions) {
        self.newest += 1;
        let mut bits = regions.0;
        while bits != 0 {
            memory[bits.trailing_zeros() as usize] = self.newest;
            bits &= bits - 1;
        }
    }

    fn memory_at_start(&mut self, block: Block) -> Generations {
        let own_loop = self.cfg.innermost_loop(block).filter(|each| each.header == block);
        let mut changed = own_loop.map_or(Regions::NONE, |each| each.writes(self.graph));
        let mut memory = None;
        for (from, _) in self.cfg.predecessors(block) {
            match &self.memory[from.0] {
                Some(theirs) => {
                    let ours: &Generations = memory.get_or_insert(**theirs);
                    (0..64).for_each(|bit| changed.0 |= u64::from(ours[bit] != theirs[bit]) << bit);
                }
                None if self.cfg.dominates(block, *from) => {}
                None => changed = Regions::ALL,
            }
        }
        let mut memory = memory.unwrap_or([0; 64]);
        self.invalidate(&mut memory, changed);
        memory
    }

    fn visit(&mut self, block: Block) {
        if let [(from, index)] = *self.cfg.predecessors(block)
            && let Exit::Branch(condition, _) | Exit::Guard(condition, _) = self.graph[from].exit
        {
            self.learn(block, condition, index == 0);
        }
        let mut memory = self.memory_at_start(block);
        for position in 0..self.graph[block].nodes.len() {
            let node = self.graph[block].nodes[position];
            for index in 0..self.graph[node].args.len() {
                self.graph[node].args[index] = self.graph.resolve(self.graph[node].args[index]);
            }
            if let Some(equal) = self.number(block, node, &mut memory) {
                self.graph.replace(node, equal);
            }
        }
        self.memory[block.0] = Some(Box::new(memory));
        self.fold_exit(block);
    }

    fn learn(&mut self, block: Block, condition: Value, holds: bool) {
        let mut pending: Values = smallvec![condition];
        while let Some(condition) = pending.pop() {
            if self.find(&Key::Outcome(condition), block).is_none() {
                let outcome = self.graph.int(holds.into());
                self.remember(Key::Outcome(condition), block, outcome);
                if holds && self.graph[condition].op == Op::Int(IntOp::And) {
                    pending.extend(self.graph[condition].args.iter().copied());
                }
            }
        }
    }

    /// Outcomes decide only branches and selections: a load's condition must still hold its meaning when it moves.
    fn number(&mut self, block: Block, node: Value, memory: &mut Generations) -> Option<Value> {
        let op = self.graph[node].op;
        if let Op::Load(_) = op
            && let Some(known) = fold_load(self.graph, node)
        {
            return Some(known);
        }
        self.invalidate(memory, op.writes());
        let memory_key = |Access { region, format, offset }, address| Key::Memory {
            address,
            offset,
            format,
            region: region.bit(),
            generation: memory[region.bit()],
        };
        let key = match (op, &self.graph[node].args[..]) {
            (Op::Load(access), &[address, ..]) => memory_key(access, address),
            (Op::Store(access), &[address, value]) => {
                if access.region != Region::Fixed && matches!(access.format, Format::I64 | Format::F64) {
                    self.remember(memory_key(access, address), block, value);
                }
                return None;
            }
            (Op::Call { target: Target::Helper { helper: Helper::FindInMap, .. }, .. }, &[map, key]) => {
                Key::Lookup([map, key], memory[Region::MapValue.bit()])
            }
            _ if op.is_pure() => {
                if op == Op::Select
                    && let Some(outcome) = self.find(&Key::Outcome(self.graph[node].args[0]), block)
                {
                    self.graph[node].args[0] = outcome;
                }
                if let Some(folded) = fold(self.graph, node) {
                    return Some(folded);
                }
                let Node { op, args, .. } = &self.graph[node];
                Key::Pure(*op, std::array::from_fn(|index| args[index.min(args.len() - 1)]))
            }
            _ => return None,
        };
        let equal = self.find(&key, block);
        if equal.is_none() {
            self.remember(key, block, node);
        }
        equal
    }

    fn fold_exit(&mut self, block: Block) {
        let mut exit = std::mem::take(&mut self.graph[block].exit);
        if let Exit::Branch(condition, edges) | Exit::Guard(condition, edges) = &mut exit {
            *condition = self.graph.resolve(*condition);
            let outcome = self.find(&Key::Outcome(*condition), block).unwrap_or(*condition);
            if let Some(outcome) = self.graph.known(outcome) {
                exit = Exit::Jump(edges[usize::from(outcome == 0)].clone());
            }
        }
        self.graph[block].exit = exit;
    }
}
