//! Checks the promises on which the VM relies without checking, so that a compiler's mistake is caught where it is.

mod counts;
mod kinds;

use crate::{Flow, Function, Instruction, Pc, Program};

/// Where a function breaks a rule, and which rule.
type Fault = (usize, String);

impl Program {
    /// Checks a function's targets, kinds and counts, and that it writes each register before reading it.
    /// The error shows the function's code.
    pub fn verify(&self, function: &Function) -> Result<(), String> {
        check(self, function).map_err(|(pc, rule)| format!("bad bytecode at {pc}: {rule}\n{function}"))
    }
}

fn check(program: &Program, function: &Function) -> Result<(), Fault> {
    let is_closed = function.code.last().is_some_and(|last| !last.falls_through());
    if !is_closed || function.sites.len() != function.code.len() {
        return Err((function.code.len(), "the code runs off its end, or lacks sites".into()));
    }
    for pc in 0..function.code.len() {
        let checked = check_operands(function, pc).and_then(|()| kinds::check(program, function, &function.code[pc]));
        checked.map_err(|rule| (pc, rule))?;
    }
    let flow = Flow::of(function);
    if let Some(reg) = flow.live_at(Pc(0)).iter().find(|reg| reg.0 >= function.parameter_count) {
        return Err((0, format!("{reg} may be read before it is written")));
    }
    counts::check(function, &flow)
}

fn require(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule.into()) }
}

fn check_operands(function: &Function, pc: usize) -> Result<(), String> {
    let instruction = &function.code[pc];
    let (mut read, mut written) = (Vec::new(), Vec::new());
    instruction.for_each_use(|reg| read.push(reg));
    instruction.for_each_definition(|reg| written.push(reg));
    require(read.iter().chain(&written).all(|reg| reg.index() < function.registers.len()), "no such register")?;
    require(written.iter().all(|reg| reg.0 >= function.parameter_count), "a parameter is written")?;
    let may_overlap = matches!(instruction, Instruction::Move { .. } | Instruction::ForNext { .. });
    require(may_overlap || !written.iter().any(|reg| read.contains(reg)), "a register is both read and written")?;
    require(!instruction.can_fail() || function.sites[pc].on_error.index() < function.code.len(), "no such handler")?;
    match instruction.target().map(|target| (target.index(), function.code.get(target.index()))) {
        Some((_, None)) => Err("no such target".into()),
        Some((target, Some(there))) if target <= pc => {
            // A plain jump may also be the end of the code that cleans up after an error.
            let is_allowed = matches!(there, Instruction::Loop) || matches!(instruction, Instruction::Jump { .. });
            require(is_allowed, "a backward branch goes to no loop")
        }
        _ => Ok(()),
    }
}
