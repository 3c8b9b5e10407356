//! Calls of Rust that keep every register, so that a rare call costs the code around it nothing.
//!
//! They go through one small function, which takes the address of a few words: the callee, and then its arguments.
//! It saves the registers, and leaves the result in the first word.

use cranelift_codegen::ir::{self as clif, InstBuilder, Signature, StackSlotData, StackSlotKind, types};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::FunctionBuilder;
use cranelift_jit::JITModule;
use cranelift_module::Module;

use super::memory::TRUSTED;
use super::{Emitter, signature};
use crate::heap::Word;
use crate::jit::cfg::Cfg;
use crate::jit::ir::{Block, Graph, Op, Type};

/// A callee that takes fewer ignores the rest.
const ARGUMENTS: usize = 5;

fn offset(word: usize) -> i32 {
    (word * size_of::<Word>()) as i32
}

pub fn preserver_signature() -> Signature {
    signature(CallConv::PreserveAll, [Type::Int], [])
}

pub fn emit_preserver(module: &JITModule, mut builder: FunctionBuilder) {
    let block = builder.create_block();
    let address = builder.append_block_param(block, types::I64);
    builder.switch_to_block(block);
    let words: Vec<_> =
        (0..=ARGUMENTS).map(|at| builder.ins().load(types::I64, TRUSTED, address, offset(at))).collect();
    let callee = signature(module.isa().default_call_conv(), [Type::Int; ARGUMENTS], [Type::Int]);
    let callee = builder.import_signature(callee);
    let call = builder.ins().call_indirect(callee, words[0], &words[1..]);
    let result = builder.inst_results(call)[0];
    builder.ins().store(TRUSTED, result, address, 0);
    builder.ins().return_(&[]);
    builder.seal_all_blocks();
    builder.finalize(module.target_config());
}

pub(super) fn call_free_blocks(graph: &Graph, cfg: &Cfg) -> Vec<bool> {
    let mut free = vec![false; graph.blocks.len()];
    let calls = |&block: &Block| {
        let mut ops = graph[block].nodes.iter().map(|&node| graph[node].op);
        !cfg.is_cold(block) && ops.any(|op| matches!(op, Op::Call { .. } | Op::Allocate { .. }))
    };
    for each in cfg.loops.iter().filter(|each| !each.blocks.iter().any(calls)) {
        each.blocks.iter().for_each(|block| free[block.0] = true);
    }
    free
}

impl Emitter<'_> {
    /// The function takes and returns integers, and does not call the program.
    pub(super) fn call_preserving(&mut self, function: *const (), args: &[clif::Value]) -> clif::Value {
        let words = StackSlotData::new(StackSlotKind::ExplicitSlot, offset(ARGUMENTS + 1) as u32, 3);
        let slot = *self.preserver_words.get_or_insert_with(|| self.builder.create_sized_stack_slot(words));
        let function = self.int(function as i64);
        for (index, &word) in [function].iter().chain(args).enumerate() {
            self.builder.ins().stack_store(types::I64, word, slot, offset(index));
        }
        let (preserver, address) =
            (self.int(self.preserver as i64), self.builder.ins().stack_addr(types::I64, slot, 0));
        self.call_address(CallConv::PreserveAll, preserver, &[address], &[]);
        self.builder.ins().stack_load(types::I64, types::I64, slot, 0)
    }
}
