//! Finds the registers that can hold a reference without a count of their own.

use aner_bytecode::{Flow, Function, Instruction, Pc, Reg};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holding {
    /// Not a reference, or one that outlives the call: an argument, a constant, or an unchanging part of one.
    Permanent,
    /// Read from a place that nothing overwrites before its last use, in the same block.
    /// The register that owns that place, if one does, must stay alive until then.
    Borrowed(Option<Reg>),
    Owned,
}

/// Where a register is written and read.
#[derive(Clone, Copy, Default)]
struct Life {
    writes: u32,
    last_read: usize,
    leaves_block: bool,
}

pub fn classify(function: &Function, flow: &Flow) -> Vec<Holding> {
    let is_counted = |reg: Reg| function.registers[reg.index()].is_counted();
    let mut lives = vec![Life::default(); function.registers.len()];
    // For each instruction, how many before it may release something or replace an owner.
    let mut releases_before = vec![0u32];
    for (pc, instruction) in function.code.iter().enumerate() {
        instruction.for_each_definition(|reg| lives[reg.index()].writes += 1);
        instruction.for_each_use(|reg| lives[reg.index()].last_read = pc);
        let may_release = match *instruction {
            Instruction::Call(_) => true,
            Instruction::Move { src, .. }
            | Instruction::StoreGlobal { src, .. }
            | Instruction::StoreField { src, .. }
            | Instruction::ListStore { src, .. } => is_counted(src),
            _ => false,
        };
        releases_before.push(releases_before[pc] + u32::from(may_release));
    }
    for reg in flow.blocks.iter().flat_map(|block| &block.live_in) {
        lives[reg.index()].leaves_block = true;
    }

    let owned_if = |index: usize| index >= function.parameter_count as usize && function.registers[index].is_counted();
    let mut holdings: Vec<Holding> =
        (0..lives.len()).map(|index| if owned_if(index) { Holding::Owned } else { Holding::Permanent }).collect();
    for (pc, instruction) in function.code.iter().enumerate() {
        let (dst, source, can_change) = match *instruction {
            Instruction::Const { dst, .. } | Instruction::LoadConstant { dst, .. } => (dst, None, false),
            Instruction::LoadGlobal { dst, mutable, .. } => (dst, None, mutable),
            Instruction::LoadField { dst, object, mutable, .. } => (dst, Some(object), mutable),
            Instruction::ListLoad { dst, list, .. } => (dst, Some(list), true),
            Instruction::Move { dst, src } if holdings[src.index()] == Holding::Permanent => (dst, None, false),
            _ => continue,
        };
        let life = lives[dst.index()];
        if life.writes > 1 || !is_counted(dst) {
            continue;
        }
        let last = life.last_read.max(pc);
        // A callee could overwrite the place while it still uses its argument.
        let until = last + usize::from(matches!(function.code[last], Instruction::Call(_)));
        let is_undisturbed = !life.leaves_block
            && flow.block_of(Pc(last as u32)) == flow.block_of(Pc(pc as u32))
            && releases_before[until.max(pc + 1)] == releases_before[pc + 1];
        holdings[dst.index()] = match source.map_or(Holding::Permanent, |source| holdings[source.index()]) {
            Holding::Permanent if !can_change => Holding::Permanent,
            _ if !is_undisturbed => Holding::Owned,
            Holding::Permanent => Holding::Borrowed(None),
            Holding::Borrowed(owner) => Holding::Borrowed(owner),
            Holding::Owned => Holding::Borrowed(source),
        };
    }
    holdings
}
