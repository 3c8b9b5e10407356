//! The machine code of calls: in registers between compiled functions, and through memory to Rust's helpers.

use std::iter::once;

use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, Signature, StackSlotData, StackSlotKind, types};
use cranelift_codegen::isa::CallConv;
use cranelift_module::Module;

use super::memory::TRUSTED;
use super::{Emitter, machine_type, signature};
use crate::heap::Word;
use crate::jit::helpers::Helper;
use crate::jit::ir::{Regions, Target, Type, Value};
use crate::jit::{CODE_OFFSET, CONVENTION};

const WORD: i32 = size_of::<Word>() as i32;

impl Emitter<'_> {
    /// Gives the status, and then the results.
    pub(super) fn call(&mut self, target: Target, args: &[Value], results: &[Type]) -> Vec<clif::Value> {
        let args = self.all(args);
        match target {
            Target::Helper { helper, data, writes, .. } => {
                let data = data.map(|word| self.int(word as i64));
                let is_rare = writes != Regions::ALL && self.cfg.is_cold(self.block);
                self.call_helper(helper, data, &args, results, is_rare)
            }
            Target::Computed => self.call_by_entry(args[0], &args[1..], results),
            Target::Function(index) => {
                let callee = &self.machine.tables().functions[index as usize];
                let Some(id) = callee.compiled.id.get() else {
                    let callee = self.int(std::ptr::from_ref(callee) as i64);
                    return self.call_by_entry(callee, &args, results);
                };
                let reference = self.module.declare_func_in_func(id, self.builder.func);
                // Any other function may lie beyond the reach of a relative call.
                self.builder.func.dfg.ext_funcs[reference].colocated = id == self.id;
                let call = self.builder.ins().call(reference, &args);
                self.builder.inst_results(call).to_vec()
            }
        }
    }

    /// Calls the function's machine code if it has any by then, and else goes through the machine.
    fn call_by_entry(&mut self, callee: clif::Value, args: &[clif::Value], results: &[Type]) -> Vec<clif::Value> {
        let (compiled, interpreted, done) = (self.inner_block(false), self.inner_block(true), self.inner_block(false));
        let returned: Vec<Type> = once(Type::Int).chain(results.iter().copied()).collect();
        let code = self.builder.ins().load(types::I64, TRUSTED, callee, CODE_OFFSET as i32);
        self.builder.ins().brif(code, compiled, &[], interpreted, &[]);
        for block in [interpreted, compiled] {
            self.builder.switch_to_block(block);
            let values = match block == compiled {
                true => self.call_address(CONVENTION, code, args, &returned),
                false => self.call_helper(Helper::Function, [callee; 2], args, results, false),
            };
            self.builder.ins().jump(done, &values.into_iter().map(BlockArg::from).collect::<Vec<_>>());
        }
        let merged = returned.iter().map(|&ty| self.builder.append_block_param(done, machine_type(ty))).collect();
        self.builder.switch_to_block(done);
        merged
    }

    fn call_helper(
        &mut self,
        helper: Helper,
        data: [clif::Value; 2],
        args: &[clif::Value],
        results: &[Type],
        is_rare: bool,
    ) -> Vec<clif::Value> {
        let slot = self.scratch_words(args.len() + results.len());
        let offset = |index: usize| index as i32 * WORD;
        for (index, &arg) in args.iter().enumerate() {
            self.builder.ins().stack_store(types::I64, arg, slot, offset(index));
        }
        let [words, out] = [0, args.len()].map(|index| self.builder.ins().stack_addr(types::I64, slot, offset(index)));
        let machine = self.int(std::ptr::from_ref(self.machine) as i64);
        let passed = [machine, data[0], data[1], words, out];
        let mut values = match is_rare {
            true => vec![self.call_preserving(helper.address(), &passed)],
            false => self.call_rust(helper.address(), &passed, &[Type::Int]),
        };
        for (index, &ty) in results.iter().enumerate() {
            values.push(self.builder.ins().stack_load(types::I64, machine_type(ty), slot, offset(args.len() + index)));
        }
        values
    }

    fn scratch_words(&mut self, count: usize) -> clif::StackSlot {
        let empty = StackSlotData::new(StackSlotKind::ExplicitSlot, 0, WORD.ilog2() as u8);
        let slot = *self.scratch.get_or_insert_with(|| self.builder.create_sized_stack_slot(empty));
        let size = &mut self.builder.func.sized_stack_slots[slot].size;
        *size = (*size).max((count as u32 + 1) * WORD as u32);
        slot
    }

    pub(super) fn call_rust(
        &mut self,
        function: *const (),
        args: &[clif::Value],
        results: &[Type],
    ) -> Vec<clif::Value> {
        let address = self.int(function as i64);
        self.call_address(self.module.isa().default_call_conv(), address, args, results)
    }

    pub(super) fn call_address(
        &mut self,
        convention: CallConv,
        address: clif::Value,
        args: &[clif::Value],
        results: &[Type],
    ) -> Vec<clif::Value> {
        let params = args.iter().map(|&arg| clif::AbiParam::new(self.builder.func.dfg.value_type(arg))).collect();
        let signature =
            self.builder.import_signature(Signature { params, ..signature(convention, [], results.iter().copied()) });
        let call = self.builder.ins().call_indirect(signature, address, args);
        self.builder.inst_results(call).to_vec()
    }
}
