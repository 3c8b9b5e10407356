//! The one place that lists how each instruction is translated.

use aner_bytecode::{Comparison, Instruction, Pc, Reg};

use super::Builder;
use crate::jit::ir::{Exit, Op, Type};

impl Builder<'_> {
    pub(super) fn translate(&mut self, instruction: &Instruction) {
        use Instruction as I;
        match *instruction {
            I::Const { dst, bits } => {
                let value = self.graph.constant(bits, self.type_of(dst));
                self.write(dst, value);
            }
            I::LoadConstant { dst, constant } => {
                let value = self.constant_object(self.tables.constants[constant.index()]);
                self.write(dst, value);
            }
            I::Bits { dst, src } if self.type_of(src) == Type::Float => self.compute(dst, Op::Bits, &[src]),
            I::Move { dst, src } | I::Bits { dst, src } => {
                let value = self.read(src);
                self.write(dst, value);
            }

            I::Int { op, dst, left, right } => self.int_operation(op, dst, left, right),
            I::IntUnary { op, dst, src } => self.int_unary(op, dst, src),
            I::Float { op, dst, left, right } => self.compute(dst, Op::Float(op), &[left, right]),
            I::FloatUnary { op, dst, src } => self.compute(dst, Op::FloatUnary(op), &[src]),
            I::CompareInts { op, dst, left, right } => self.compute(dst, Op::Compare(op), &[left, right]),
            I::CompareFloats { op, dst, left, right } => self.compute(dst, Op::CompareFloats(op), &[left, right]),
            I::IntToFloat { dst, src } => self.compute(dst, Op::IntToFloat, &[src]),
            I::FloatToInt { dst, src } => self.float_to_int(dst, src),

            I::Jump { target } => self.go_to(target),
            I::Branch { condition, when, target } => {
                let (condition, next) = (self.read(condition), self.graph.new_block());
                let target = self.block_at(target.index());
                self.end(Exit::Branch(condition, if when { [target, next] } else { [next, target] }.map(Into::into)));
                self.block = next;
            }
            I::Loop => {
                let running = self.node(Op::NotInterrupted, &[]);
                self.require(running);
            }
            I::ForNext { counter, last, step, target } => self.for_next(counter, last, step, target),
            I::Call(ref call) => self.call_instruction(call),
            I::Return { ref values } => self.return_values(values),

            I::Catch { .. } | I::NewList { .. } => self.run_in_rust(&[]),
            I::Resume => self.go_to(self.scope.function.bytecode.sites[self.scope.pc].on_error),
            I::Propagate => self.propagate(),

            I::Retain { object } => self.retain(object),
            I::Release { object } => {
                let value = self.read(object);
                self.node(Op::Release(self.kind_of(object)), &[value]);
            }

            I::LoadGlobal { dst, word, mutable } => self.load_global(dst, word, mutable),
            I::StoreGlobal { word, src } => self.store_global(word, src),
            I::MarkDeclared { global } => self.mark_declared(global),
            I::CheckDeclared { global } => self.check_declared(global),

            I::NewRecord { dst, ty, ref words } => self.new_record(dst, ty, words),
            I::LoadField { dst, object, word, mutable } => self.load_field(dst, object, word, mutable),
            I::StoreField { object, word, src } => self.store_field(object, word, src),

            I::ListPush { list, ref words, packed } => self.list_push(list, words, packed),
            I::Length { of, dst, object } => self.length(of, dst, object),
            I::ListPosition { dst, list, index } => self.list_position(dst, list, index),
            I::ListLoad { dst, list, position, word, width, packed } => {
                let place = self.list_word(list, position, [word, width], packed, self.kind_of(dst));
                self.load_place(dst, place);
            }
            I::ListStore { list, position, word, width, packed, src } => {
                let place = self.list_word(list, position, [word, width], packed, self.kind_of(src));
                self.overwrite(place, src);
            }

            I::TensorLoad(ref element) => self.tensor_access(element, false),
            I::TensorStore(ref element) => self.tensor_access(element, true),
        }
    }

    pub(super) fn compute(&mut self, dst: Reg, op: Op, operands: &[Reg]) {
        let args = self.read_all(operands);
        let value = self.node(op, &args);
        self.write(dst, value);
    }

    fn go_to(&mut self, target: Pc) {
        let target = self.block_at(target.index());
        self.jump(target);
    }

    fn for_next(&mut self, counter: Reg, last: Reg, step: Reg, target: Pc) {
        let ends = self.read_all(&[counter, last]);
        let goes_on = self.node(Op::Compare(Comparison::NotEqual), &ends);
        let (again, done) = (self.graph.new_block(), self.graph.new_block());
        self.end(Exit::Branch(goes_on, [again.into(), done.into()]));
        self.block = again;
        self.compute(counter, Op::Step, &[counter, step, last]);
        self.go_to(target);
        self.block = done;
    }
}
