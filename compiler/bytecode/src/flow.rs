//! A function's basic blocks and the registers that are live at each, for reference counting and for the JIT.

use std::ops::Range;

use crate::{Function, Pc, Reg};

/// Instructions that run in order. One that fails leaves in mid-block, for a block of its own.
#[derive(Debug)]
pub struct BasicBlock {
    pub code: Range<usize>,
    /// The registers that are read later without being written first, in increasing order.
    pub live_in: Vec<Reg>,
}

#[derive(Debug)]
pub struct Flow {
    pub blocks: Vec<BasicBlock>,
    block_of: Vec<u32>,
}

impl Flow {
    /// Takes time in proportion to the code and to the live ranges, never to registers times blocks.
    pub fn of(function: &Function) -> Flow {
        let mut flow = Flow::split(function);
        flow.find_live_registers(function);
        flow
    }

    /// The index of the block that holds an instruction.
    pub fn block_of(&self, pc: Pc) -> usize {
        self.block_of[pc.index()] as usize
    }

    /// The live registers at an instruction that starts a block.
    pub fn live_at(&self, pc: Pc) -> &[Reg] {
        &self.blocks[self.block_of(pc)].live_in
    }

    fn split(function: &Function) -> Flow {
        let length = function.code.len();
        let mut starts = vec![false; length + 1];
        starts[0] = true;
        for (pc, instruction) in function.code.iter().enumerate() {
            if let Some(target) = instruction.target() {
                starts[target.index()] = true;
            }
            if instruction.can_fail() {
                starts[function.sites[pc].on_error.index()] = true;
            }
            starts[pc + 1] |= instruction.target().is_some() || !instruction.falls_through();
        }
        let mut flow = Flow { blocks: Vec::new(), block_of: Vec::with_capacity(length) };
        for (pc, &starts_block) in starts[..length].iter().enumerate() {
            match flow.blocks.last_mut() {
                Some(block) if !starts_block => block.code.end = pc + 1,
                _ => flow.blocks.push(BasicBlock { code: pc..pc + 1, live_in: Vec::new() }),
            }
            flow.block_of.push(flow.blocks.len() as u32 - 1);
        }
        flow
    }

    /// For each block, the instructions that lead to it, each with whether it has written its results by then.
    /// Of a block's several error exits to one place only the first counts, as the fewest writes come before it.
    fn entrances(&self, function: &Function) -> Vec<Vec<(usize, bool)>> {
        let mut entrances: Vec<Vec<(usize, bool)>> = vec![Vec::new(); self.blocks.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            for pc in block.code.clone().filter(|&pc| function.code[pc].can_fail()) {
                let known = &mut entrances[self.block_of(function.sites[pc].on_error)];
                if known.last().is_none_or(|&(from, _)| from < block.code.start) {
                    known.push((pc, false));
                }
            }
            let last = block.code.end - 1;
            if let Some(target) = function.code[last].target() {
                entrances[self.block_of(target)].push((last, true));
            }
            if function.code[last].falls_through() && index + 1 < self.blocks.len() {
                entrances[index + 1].push((last, true));
            }
        }
        entrances
    }

    /// Follows each register backward from its reads to its writes.
    fn find_live_registers(&mut self, function: &Function) {
        let entrances = self.entrances(function);
        let mut writes = Vec::new();
        let mut exposed_reads = Vec::new();
        let mut written_in = vec![u32::MAX; function.registers.len()];
        for (pc, instruction) in function.code.iter().enumerate() {
            let block = self.block_of[pc];
            instruction.for_each_use(|reg| {
                if written_in[reg.index()] != block {
                    exposed_reads.push((reg, block as usize));
                }
            });
            instruction.for_each_definition(|reg| {
                written_in[reg.index()] = block;
                writes.push((reg, pc));
            });
        }
        writes.sort_unstable();
        exposed_reads.sort_unstable();
        let mut pending = Vec::new();
        let mut later_writes = &writes[..];
        for reads in exposed_reads.chunk_by(|a, b| a.0 == b.0) {
            let reg = reads[0].0;
            later_writes = &later_writes[later_writes.partition_point(|write| write.0 < reg)..];
            let writes = &later_writes[..later_writes.partition_point(|write| write.0 == reg)];
            pending.extend(reads.iter().map(|&(_, block)| block));
            while let Some(block) = pending.pop() {
                if self.blocks[block].live_in.last() == Some(&reg) {
                    continue;
                }
                self.blocks[block].live_in.push(reg);
                for &(from, completed) in &entrances[block] {
                    let source = self.block_of[from] as usize;
                    let first_write = writes.partition_point(|write| write.1 < self.blocks[source].code.start);
                    if writes.get(first_write).is_none_or(|write| write.1 >= from + usize::from(completed)) {
                        pending.push(source);
                    }
                }
            }
        }
    }
}
