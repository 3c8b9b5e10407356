//! What the JIT needs to know of a function's bytecode, found once however many of its loops are compiled.

use std::ops::Range;

use aner_bytecode::{Flow, Function, Instruction, Kind, Reg};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Outline {
    pub flow: Flow,
    /// For each register that is written once, by a `Const`, its bits. They are known inside a loop too.
    constants: Vec<Option<u64>>,
    loop_ends: FxHashMap<usize, usize>,
    pub stored_globals: FxHashSet<u32>,
    /// Whether the function may read which variant a value is.
    pub reads_tags: bool,
}

impl Outline {
    pub fn of(function: &Function) -> Outline {
        let mut outline = Outline {
            flow: Flow::of(function),
            constants: vec![None; function.registers.len()],
            loop_ends: FxHashMap::default(),
            stored_globals: FxHashSet::default(),
            reads_tags: false,
        };
        let mut written = vec![false; function.registers.len()];
        for (pc, instruction) in function.code.iter().enumerate() {
            let bits = if let Instruction::Const { bits, .. } = *instruction { Some(bits) } else { None };
            instruction.for_each_definition(|reg| {
                let again = std::mem::replace(&mut written[reg.index()], true);
                outline.constants[reg.index()] = bits.filter(|_| !again);
            });
            match *instruction {
                Instruction::StoreGlobal { word, .. } => drop(outline.stored_globals.insert(word)),
                Instruction::LoadField { dst, word: 0, mutable: false, .. } => {
                    outline.reads_tags |= function.registers[dst.index()] == Kind::Int;
                }
                _ => {}
            }
            if let Some(target) = instruction.target().filter(|target| target.index() <= pc) {
                outline.loop_ends.insert(target.index(), pc + 1);
            }
        }
        outline
    }

    pub fn constant(&self, reg: Reg) -> Option<u64> {
        self.constants[reg.index()]
    }

    /// The code of the loop that starts at `header`, unless nothing jumps back to it.
    pub fn loop_code(&self, header: usize) -> Option<Range<usize>> {
        Some(header..*self.loop_ends.get(&header)?)
    }
}

/// Whether `pc` is in a loop's code, or cleans up after an error on the way to a `Catch` that is.
pub fn belongs_to_loop(function: &Function, code: &Range<usize>, mut pc: usize) -> bool {
    if code.contains(&pc) {
        return true;
    }
    loop {
        match function.code[pc] {
            Instruction::Release { .. } => pc += 1,
            Instruction::Jump { target } if matches!(function.code[target.index()], Instruction::Loop) => return false,
            Instruction::Jump { target } if code.contains(&target.index()) => return true,
            Instruction::Jump { target } => pc = target.index(),
            _ => return false,
        }
    }
}
