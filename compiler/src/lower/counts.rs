//! Inserts `Retain` and `Release`, and the code that cleans up after an error.
//!
//! An owned register holds one count exactly while it is live. Its last use moves the count on if it can, and
//! otherwise is followed by a release. So a value is freed as early as possible, and no scope needs tracking.

use aner_bytecode::{Flow, Function, Instruction, Pc, Reg, Site};
use aner_source::Span;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::borrows::{Holding, classify};

/// A sorted set of owned registers.
type Live = Vec<Reg>;

type Few = SmallVec<[Reg; 2]>;

/// What goes around one instruction.
#[derive(Default)]
struct Additions {
    /// Of a counted loop's head: what only the code after the loop needs from a pass. `ForNext` has no edge to put
    /// releases on, so these are null on entry, and released as each pass starts.
    carried: Few,
    retain_before: Few,
    retain_after: Few,
    release_after: Few,
    /// Releases on the way to the instruction's target, and on the way to the next instruction.
    release_if_taken: Few,
    release_if_not_taken: Few,
    on_error: Option<Cleanup>,
}

/// Where an error goes: to its handler at once, or first to one of the releases at the function's end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cleanup {
    Handler(Pc),
    Release(u32),
}

struct Planner<'a> {
    function: &'a Function,
    flow: Flow,
    holdings: Vec<Holding>,
    additions: Vec<Additions>,
    /// Each releases a register and goes on to another. Errors with the same older registers share a tail.
    cleanups: Vec<(Reg, Cleanup)>,
    known_cleanups: FxHashMap<(Reg, Cleanup), Cleanup>,
}

pub fn insert_counts(function: Function) -> Function {
    if !function.registers.iter().any(|kind| kind.is_counted()) {
        return function;
    }
    let flow = Flow::of(&function);
    let holdings = classify(&function, &flow);
    let additions = function.code.iter().map(|_| Additions::default()).collect();
    let mut planner = Planner {
        function: &function,
        flow,
        holdings,
        additions,
        cleanups: Vec::new(),
        known_cleanups: FxHashMap::default(),
    };
    for block in (0..planner.flow.blocks.len()).rev() {
        planner.plan_block(block);
    }
    let Planner { additions, cleanups, .. } = planner;
    rewrite(function, additions, &cleanups)
}

fn insert(live: &mut Live, reg: Reg) -> bool {
    live.binary_search(&reg).map_err(|at| live.insert(at, reg)).is_err()
}

fn remove(live: &mut Live, reg: Reg) -> bool {
    live.binary_search(&reg).map(|at| live.remove(at)).is_ok()
}

fn without(live: &[Reg], others: &[Reg]) -> Few {
    live.iter().copied().filter(|reg| others.binary_search(reg).is_err()).collect()
}

impl Planner<'_> {
    fn is_owned(&self, reg: Reg) -> bool {
        self.holdings[reg.index()] == Holding::Owned
    }

    fn live_at(&self, pc: Pc) -> Live {
        self.flow.live_at(pc).iter().copied().filter(|&reg| self.is_owned(reg)).collect()
    }

    fn plan_block(&mut self, block: usize) {
        let code = self.flow.blocks[block].code.clone();
        let (last, end) = (code.end - 1, &self.function.code[code.end - 1]);
        let taken = end.target().map(|target| self.live_at(target));
        let not_taken = end.falls_through().then(|| self.live_at(Pc(code.end as u32)));
        let mut live: Live = taken.iter().chain(&not_taken).flatten().copied().collect();
        live.sort_unstable();
        live.dedup();
        if let (Some(taken), Some(not_taken)) = (taken, not_taken) {
            match *end {
                Instruction::ForNext { target, .. } => self.additions[target.index()].carried = without(&live, &taken),
                _ => self.additions[last].release_if_taken = without(&live, &taken),
            }
            self.additions[last].release_if_not_taken = without(&live, &not_taken);
        }
        for pc in code.rev() {
            self.plan_instruction(pc, &mut live);
        }
    }

    /// Turns the registers that are live after an instruction into those that are live before it.
    fn plan_instruction(&mut self, pc: usize, live: &mut Live) {
        let instruction = &self.function.code[pc];
        let mut added = std::mem::take(&mut self.additions[pc]);
        let mut consumed = Few::new();
        instruction.for_each_consumed(|reg| consumed.push(reg));
        instruction.for_each_definition(|dst| {
            if !self.is_owned(dst) {
                return;
            }
            let is_needed = remove(live, dst);
            match *instruction {
                Instruction::Move { src, .. } if is_needed => consumed.push(src),
                Instruction::Call(_)
                | Instruction::NewRecord { .. }
                | Instruction::NewList { .. }
                | Instruction::Catch { .. } => {
                    added.release_after.extend((!is_needed).then_some(dst));
                }
                _ => added.retain_after.extend(is_needed.then_some(dst)),
            }
        });
        consumed.retain(|reg| self.function.registers[reg.index()].is_counted());

        // What is read without being consumed, or is needed after an error, must outlive the instruction.
        let handler = instruction.can_fail().then(|| self.function.sites[pc].on_error);
        let in_handler = handler.map(|handler| self.live_at(handler)).unwrap_or_default();
        let (mut unmatched, mut kept) = (consumed.clone(), Few::from_slice(&in_handler));
        kept.extend_from_slice(&added.carried);
        instruction.for_each_use(|reg| {
            let is_consumed =
                unmatched.iter().position(|&other| other == reg).map(|at| unmatched.swap_remove(at)).is_some();
            match self.holdings[reg.index()] {
                Holding::Owned if !is_consumed => kept.push(reg),
                Holding::Borrowed(Some(owner)) => kept.push(owner),
                _ => {}
            }
        });
        added.release_after.extend(kept.into_iter().filter(|&reg| insert(live, reg)));
        added.on_error = handler.map(|handler| self.cleanup(&without(live, &in_handler), handler));
        added.retain_before = consumed.into_iter().filter(|&reg| !(self.is_owned(reg) && insert(live, reg))).collect();
        self.additions[pc] = added;
    }

    fn cleanup(&mut self, registers: &[Reg], handler: Pc) -> Cleanup {
        registers.iter().fold(Cleanup::Handler(handler), |next, &reg| {
            *self.known_cleanups.entry((reg, next)).or_insert_with(|| {
                self.cleanups.push((reg, next));
                Cleanup::Release(self.cleanups.len() as u32 - 1)
            })
        })
    }
}

/// The new code. Until the end, its targets are positions in the old code.
#[derive(Default)]
struct Rewritten {
    code: Vec<Instruction>,
    sites: Vec<(Span, Option<Cleanup>)>,
    /// The jumps whose targets are new positions already.
    placed: Vec<(usize, usize)>,
}

impl Rewritten {
    fn count(&mut self, regs: &[Reg], span: Span, instruction: fn(Reg) -> Instruction) {
        for &reg in regs {
            self.push(instruction(reg), span);
        }
    }

    fn push(&mut self, instruction: Instruction, span: Span) {
        self.code.push(instruction);
        self.sites.push((span, None));
    }

    fn add(&mut self, instruction: Instruction, span: Span, added: &Additions) {
        let (retain, release) = (|object| Instruction::Retain { object }, |object| Instruction::Release { object });
        self.count(&added.retain_before, span, retain);
        if !instruction.falls_through() && !instruction.can_fail() {
            // All that a `Return` has not taken over goes before it.
            self.count(&added.release_after, span, release);
            return self.push(instruction, span);
        }
        let falls_through = instruction.falls_through();
        match instruction {
            Instruction::Branch { condition, when, target } if !added.release_if_taken.is_empty() => {
                self.placed.push((self.code.len(), self.code.len() + added.release_if_taken.len() + 2));
                self.push(Instruction::Branch { condition, when: !when, target }, span);
                self.count(&added.release_if_taken, span, release);
                self.push(Instruction::Jump { target }, span);
            }
            instruction => {
                self.code.push(instruction);
                self.sites.push((span, added.on_error));
            }
        }
        if falls_through {
            self.count(&added.retain_after, span, retain);
            self.count(&added.release_after, span, release);
            self.count(&added.release_if_not_taken, span, release);
        }
    }
}

fn rewrite(mut function: Function, additions: Vec<Additions>, cleanups: &[(Reg, Cleanup)]) -> Function {
    let mut new = Rewritten::default();
    let mut positions = Vec::with_capacity(function.code.len());
    for ((instruction, site), added) in
        std::mem::take(&mut function.code).into_iter().zip(&function.sites).zip(&additions)
    {
        new.count(&added.carried, site.span, |dst| Instruction::Const { dst, bits: 0 });
        positions.push(Pc(new.code.len() as u32));
        new.add(instruction, site.span, added);
    }
    for target in new.code.iter_mut().filter_map(Instruction::target_mut) {
        *target = positions[target.index()];
    }
    for &(jump, target) in &new.placed {
        *new.code[jump].target_mut().expect("a jump") = Pc(target as u32);
    }
    // Newest first, so that each link of a chain jumps forward.
    let end = new.code.len() + 2 * cleanups.len();
    let position = |cleanup| match cleanup {
        Cleanup::Handler(handler) => positions[Pc::index(handler)],
        Cleanup::Release(index) => Pc(end as u32 - 2 * (index + 1)),
    };
    for &(object, next) in cleanups.iter().rev() {
        new.push(Instruction::Release { object }, Span::default());
        new.push(Instruction::Jump { target: position(next) }, Span::default());
    }
    function.sites = new
        .sites
        .into_iter()
        .map(|(span, on_error)| Site { span, on_error: on_error.map_or(Pc(0), position) })
        .collect();
    Function { code: new.code, ..function }
}
