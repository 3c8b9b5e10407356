//! Checks that a function gives up as many counts as it takes, on every path.
//!
//! It sums over all references, since bytecode does not say which registers share an object. Null may be counted
//! or not, so the sum is known only to lie in a range.

use super::Fault;
use crate::{Flow, Function, Instruction, Pc, Reg};

#[derive(Clone, Copy)]
struct Held {
    least: i64,
    most: i64,
}

impl Held {
    const NONE: Held = Held { least: 0, most: 0 };

    fn change(&mut self, by: i64, is_certain: bool) {
        self.least += if is_certain { by } else { by.min(0) };
        self.most += if is_certain { by } else { by.max(0) };
    }

    fn may_equal(self, other: Held) -> bool {
        self.least <= other.most && other.least <= self.most
    }
}

pub fn check(function: &Function, flow: &Flow) -> Result<(), Fault> {
    let is_counted = |reg: Reg| function.registers[reg.index()].is_counted();
    let null = null_registers(function);
    let mut at_start = vec![None; flow.blocks.len()];
    let mut pending = vec![(0, Pc(0), Held::NONE)];
    while let Some((from, start, mut held)) = pending.pop() {
        let block = flow.block_of(start);
        match at_start[block] {
            Some(known) if held.may_equal(known) => continue,
            Some(_) => return Err((from, format!("paths to {} hold different numbers of counts", start.0))),
            None => at_start[block] = Some(held),
        }
        for pc in flow.blocks[block].code.clone() {
            let instruction = &function.code[pc];
            let mut change = |reg: Reg, by| held.change(by * i64::from(is_counted(reg)), !null[reg.index()]);
            instruction.for_each_consumed(|reg| change(reg, -1));
            if instruction.can_fail() {
                pending.push((pc, function.sites[pc].on_error, held));
            }
            match *instruction {
                Instruction::Retain { object } => held.change(1, !null[object.index()]),
                Instruction::Release { object } => held.change(-1, !null[object.index()]),
                Instruction::Call(_)
                | Instruction::Catch { .. }
                | Instruction::NewRecord { .. }
                | Instruction::NewList { .. } => {
                    instruction.for_each_definition(|reg| held.change(is_counted(reg).into(), true));
                }
                Instruction::Const { dst, .. } if is_counted(dst) => held.change(1, false),
                Instruction::Move { dst, src } if is_counted(dst) && null[src.index()] => held.change(1, false),
                Instruction::Return { .. } | Instruction::Propagate if !held.may_equal(Held::NONE) => {
                    return Err((pc, format!("the function ends holding {} to {} counts", held.least, held.most)));
                }
                _ => {}
            }
            pending.extend(instruction.target().map(|target| (pc, target, held)));
        }
        let end = flow.blocks[block].code.end;
        if function.code[end - 1].falls_through() {
            pending.push((end - 1, Pc(end as u32), held));
        }
    }
    Ok(())
}

/// The registers that a `Const` writes.
fn null_registers(function: &Function) -> Vec<bool> {
    let mut null = vec![false; function.registers.len()];
    for instruction in &function.code {
        if let Instruction::Const { dst, .. } = instruction {
            null[dst.index()] = true;
        }
    }
    null
}
