//! Calls and returns. A small function is translated in place, and still pays for its call and shows in call stacks.

use aner_bytecode::{Call, Callee, Comparison, Instruction, IntOp, Reg};

use super::{Boundary, Builder, Scope};
use crate::heap::{RECORD_WORDS_OFFSET, Word};
use crate::jit::helpers::Helper;
use crate::jit::ir::{Block, Exit, Format, Op, Region, Regions, Target, Type, Value};
use crate::operations::Callees;
use crate::tables::Loaded;

/// These count instructions: the most that one function or loop takes in, and the largest callee.
pub const INLINING_ALLOWANCE: usize = 600;
const MAX_INLINED_SIZE: usize = 80;
const MAX_INLINING_DEPTH: usize = 4;

impl<'a> Builder<'a> {
    /// What is left of the stack's budget, once `spent` is taken from what this code began with.
    fn budget_after(&mut self, spent: i64) -> Value {
        let spent = self.int(spent);
        self.node(Op::Int(IntOp::Subtract), &[self.budget, spent])
    }

    /// Returns what is spent inside the callee, or goes to `refused` with an error pending.
    pub(super) fn pay_for_call(&mut self, callee: &Loaded, refused: Block, polls: bool) -> i64 {
        let (spent, refusal) = (self.scope.spent + callee.cost, self.graph.new_block());
        let affordable = self.compare(Comparison::GreaterEqual, self.budget, spent);
        self.guard(affordable, refusal);
        // Only calls that go on to call others can take for ever without a loop.
        let calls_on =
            |each: &Instruction| matches!(each, Instruction::Call(call) if !matches!(call.callee, Callee::Native(_)));
        if polls && callee.bytecode.code.iter().any(calls_on) {
            let running = self.node(Op::NotInterrupted, &[]);
            self.guard(running, refusal);
        }
        self.within(refusal, |builder| {
            let target =
                Target::Helper { helper: Helper::RefuseCall, data: [0; 2], writes: Regions::NONE, releases: false };
            let left = builder.budget_after(spent);
            builder.call(target, &[left], Vec::new());
            builder.jump(refused);
        });
        spent
    }

    pub(super) fn call_instruction(&mut self, call: &Call) {
        let mut args = vec![self.budget_after(self.scope.spent)];
        args.extend(self.read_all(&call.arguments));
        match call.callee {
            Callee::Function(id) if self.should_inline(&self.tables.functions[id.index()]) => {
                self.inline(&self.tables.functions[id.index()], &args[1..], &call.results);
            }
            Callee::Function(id) => self.call_and_check(Target::Function(id.0), &args, &call.results),
            Callee::Native(id) => self.call_native(&self.tables.natives[id.index()], call, &args),
            Callee::Closure => {
                let index = self.load_from(Region::Fixed, Format::I64, args[1], RECORD_WORDS_OFFSET);
                self.call_computed(index, &args, &call.results);
            }
            Callee::Method { table, index } => {
                let (methods, table) = (self.address(self.tables.methods.as_ptr()), self.read(table));
                let (table, pinned) =
                    (self.node(Op::Element(size_of::<Word>() as u32), &[methods, table]), self.int(0));
                let index = self.load(Region::Fixed, Format::I64, table, index as usize * size_of::<Word>(), pinned);
                self.call_computed(index, &args, &call.results);
            }
        }
    }

    pub(super) fn call_and_check(&mut self, target: Target, args: &[Value], result_regs: &[Reg]) {
        let types = result_regs.iter().map(|&reg| self.type_of(reg)).collect();
        let (status, results) = self.call(target, args, types);
        let succeeded = self.compare(Comparison::Equal, status, 0);
        self.require(succeeded);
        result_regs.iter().zip(results).for_each(|(&reg, value)| self.write(reg, value));
    }

    /// The small functions that the interpreter has seen called here are inline, each behind a test.
    fn call_computed(&mut self, index: Value, args: &[Value], result_regs: &[Reg]) {
        let (seen, done) = (Callees(self.scope.function.notes()[self.scope.pc].get()), self.graph.new_block());
        let mut may_be_another = seen.has_others();
        for (position, callee) in seen.iter().map(|seen| &self.tables.functions[seen]).enumerate() {
            if !self.should_inline(callee) {
                may_be_another = true;
                continue;
            }
            let (matches, other) =
                (self.compare(Comparison::Equal, index, callee.index.into()), self.graph.new_block());
            if may_be_another || position + 1 < seen.iter().count() {
                self.branch(matches, other);
            } else {
                self.guard(matches, other);
            }
            // Only the test says what the receiver holds. Masked by it, the receiver is null for a load that is hoisted
            // out from under a test that fails.
            let zero = self.int(0);
            let mask = self.node(Op::Int(IntOp::Subtract), &[zero, matches]);
            let receiver = self.node(Op::Int(IntOp::And), &[args[1], mask]);
            self.inline(callee, &[&[receiver], &args[2..]].concat(), result_regs);
            self.jump(done);
            self.block = other;
        }
        let functions = self.address(self.tables.functions.as_ptr());
        let function = self.node(Op::Element(size_of::<Loaded>() as u32), &[functions, index]);
        self.call_and_check(Target::Computed, &[&[function], args].concat(), result_regs);
        self.jump(done);
        self.block = done;
    }

    fn should_inline(&self, callee: &Loaded) -> bool {
        let code = &callee.bytecode.code;
        // A function takes in one copy of itself, and more the smaller it is.
        let copies = self.callers.iter().filter(|&&caller| caller == callee.index).count();
        code.len() <= (MAX_INLINED_SIZE >> copies).min(self.inlining_allowance)
            && self.callers.len() < MAX_INLINING_DEPTH
            && !code.iter().any(|each| matches!(each, Instruction::Loop | Instruction::MarkDeclared { .. }))
    }

    fn inline(&mut self, callee: &'a Loaded, arguments: &[Value], result_regs: &[Reg]) {
        self.inlining_allowance -= callee.bytecode.code.len();
        let (returned, failed) = (self.graph.new_block(), self.failure());
        let results: Vec<_> = result_regs.iter().map(|&reg| self.graph.new_variable(self.type_of(reg))).collect();
        let spent = self.pay_for_call(callee, failed, false);

        let scope = Scope::new(callee, Boundary::Inlined { results: results.clone(), returned, failed }, spent);
        let caller = std::mem::replace(&mut self.scope, scope);
        self.callers.push(caller.function.index);
        arguments.iter().zip(0..).for_each(|(&value, index)| self.write(Reg(index), value));
        self.translate_from(0);
        self.callers.pop();
        (self.scope, self.block) = (caller, returned);

        for (&reg, variable) in result_regs.iter().zip(results) {
            let value = self.node(Op::Get(variable), &[]);
            self.write(reg, value);
        }
    }

    pub(super) fn return_values(&mut self, regs: &[Reg]) {
        let mut values = self.read_all(regs);
        match &self.scope.boundary {
            Boundary::Function => {
                values.insert(0, self.int(0));
                self.end(Exit::Return(values));
            }
            Boundary::Loop { .. } => self.resume_interpreter(self.scope.pc, regs),
            &Boundary::Inlined { ref results, returned, .. } => {
                for (&variable, value) in results.iter().zip(values) {
                    self.graph.append(self.block, Op::Set(variable), &[value]);
                }
                self.jump(returned);
            }
        }
    }

    pub(super) fn propagate(&mut self) {
        match self.scope.boundary {
            Boundary::Function => {
                let mut values = vec![self.int(1)];
                let results = &self.scope.function.bytecode.results;
                values.extend(results.iter().map(|&kind| self.graph.constant(0, Type::of(kind))));
                self.end(Exit::Return(values));
            }
            Boundary::Loop { .. } => self.resume_interpreter(self.scope.pc, &[]),
            Boundary::Inlined { failed, .. } => self.jump(failed),
        }
    }
}
