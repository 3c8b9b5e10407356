//! Writes the SSA form as Cranelift's, node by node.

mod calls;
mod memory;
mod numbers;
mod preserving;
mod vectors;

use aner_bytecode::IntOp;
use cranelift_codegen::ir::{self as clif, AbiParam, BlockArg, InstBuilder, Signature, types};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::FunctionBuilder;
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module};
use rustc_hash::FxHashMap;

use super::cfg::Cfg;
use super::ir::{Block, Edge, Exit, Graph, Op, Type, Value};
use crate::machine::Machine;
pub use preserving::{emit_preserver, preserver_signature};

struct Emitter<'a> {
    machine: &'a Machine,
    module: &'a mut JITModule,
    /// The function that is being written.
    id: FuncId,
    graph: &'a Graph,
    cfg: &'a Cfg,
    builder: FunctionBuilder<'a>,
    block: Block,
    blocks: Vec<Option<clif::Block>>,
    values: Vec<Option<clif::Value>>,
    call_results: FxHashMap<Value, Vec<clif::Value>>,
    /// Results that came out of a test for overflow, and where.
    tested: FxHashMap<(IntOp, Value, Value), (Block, clif::Value)>,
    /// The words that helpers read and write.
    scratch: Option<clif::StackSlot>,
    /// For each block, whether it is in a loop that usually makes no call, and so keeps its values in registers.
    spares_registers: Vec<bool>,
    /// The function of [`preserving`], and the words that it reads.
    preserver: *const u8,
    preserver_words: Option<clif::StackSlot>,
}

fn machine_type(ty: Type) -> clif::Type {
    match ty {
        Type::Int => types::I64,
        Type::Float => types::F64,
        Type::Pair => types::F64X2,
    }
}

pub fn signature(
    convention: CallConv,
    parameters: impl IntoIterator<Item = Type>,
    results: impl IntoIterator<Item = Type>,
) -> Signature {
    let parameter = |ty| AbiParam::new(machine_type(ty));
    Signature {
        params: parameters.into_iter().map(parameter).collect(),
        returns: results.into_iter().map(parameter).collect(),
        call_conv: convention,
    }
}

pub fn emit<'a>(
    machine: &'a Machine,
    module: &'a mut JITModule,
    id: FuncId,
    preserver: *const u8,
    graph: &'a Graph,
    builder: FunctionBuilder<'a>,
) {
    let cfg = Cfg::of(graph);
    let mut emitter = Emitter {
        machine,
        module,
        id,
        graph,
        cfg: &cfg,
        builder,
        block: cfg.order[0],
        blocks: vec![None; graph.blocks.len()],
        values: vec![None; graph.nodes.len()],
        call_results: FxHashMap::default(),
        tested: FxHashMap::default(),
        scratch: None,
        spares_registers: preserving::call_free_blocks(graph, &cfg),
        preserver,
        preserver_words: None,
    };
    cfg.order.iter().for_each(|&block| emitter.declare(block));
    cfg.order.iter().for_each(|&block| emitter.fill(block));
    emitter.builder.seal_all_blocks();
    emitter.builder.finalize(emitter.module.target_config());
}

impl Emitter<'_> {
    fn declare(&mut self, block: Block) {
        let declared = self.builder.create_block();
        self.blocks[block.0] = Some(declared);
        for &parameter in &self.graph[block].parameters {
            let ty = machine_type(self.graph[parameter].ty);
            self.values[parameter.0] = Some(self.builder.append_block_param(declared, ty));
        }
        if self.cfg.is_cold(block) {
            self.builder.set_cold_block(declared);
        }
    }

    fn declared(&self, block: Block) -> clif::Block {
        self.blocks[block.0].expect("every reachable block is declared")
    }

    /// A block inside the code of one node.
    fn inner_block(&mut self, is_cold: bool) -> clif::Block {
        let block = self.builder.create_block();
        if is_cold || self.cfg.is_cold(self.block) {
            self.builder.set_cold_block(block);
        }
        block
    }

    fn fill(&mut self, block: Block) {
        self.block = block;
        self.builder.switch_to_block(self.declared(block));
        for &node in &self.graph[block].nodes {
            self.values[node.0] = self.node(node);
        }
        match &self.graph[block].exit {
            Exit::Jump(edge) => {
                let (to, args) = self.edge(edge);
                self.builder.ins().jump(to, &args);
            }
            Exit::Branch(condition, [yes, no]) | Exit::Guard(condition, [yes, no]) => {
                let (condition, yes, no) = (self.value(*condition), self.edge(yes), self.edge(no));
                self.builder.ins().brif(condition, yes.0, &yes.1, no.0, &no.1);
            }
            Exit::Return(values) => {
                let values = self.all(values);
                self.builder.ins().return_(&values);
            }
        }
    }

    fn edge(&mut self, edge: &Edge) -> (clif::Block, Vec<BlockArg>) {
        (self.declared(edge.to), edge.args.iter().map(|&arg| self.value(arg).into()).collect())
    }

    fn value(&mut self, value: Value) -> clif::Value {
        match (self.graph[value].op, self.graph[value].ty) {
            (Op::Const(bits), Type::Int) => self.int(bits as i64),
            (Op::Const(bits), Type::Float) => self.builder.ins().f64const(f64::from_bits(bits)),
            _ => self.values[value.0].expect("a value is defined before it is used"),
        }
    }

    fn all(&mut self, values: &[Value]) -> Vec<clif::Value> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn int(&mut self, number: i64) -> clif::Value {
        self.builder.ins().iconst(types::I64, number)
    }

    fn node(&mut self, node: Value) -> Option<clif::Value> {
        let args = &self.graph[node].args[..];
        match self.graph[node].op {
            Op::Load(access) => return Some(self.load(access, args[0])),
            Op::Store(access) => self.store(access, args[0], args[1]),
            Op::Retain => self.retain(args[0]),
            Op::Release(kind) => self.release(kind, args[0]),
            Op::Allocate { .. } => return Some(self.allocate(args[0])),
            Op::BumpVersion => self.bump_version(args[0], args[1]),
            Op::NotInterrupted => return Some(self.not_interrupted()),
            Op::Call { target, results } => {
                let mut results = self.call(target, args, &self.graph.result_types[results]);
                let status = results.remove(0);
                self.call_results.insert(node, results);
                return Some(status);
            }
            Op::Result(index) => return Some(self.call_results[&args[0]][index]),
            pure => return Some(self.pure(pure, args)),
        }
        None
    }
}
