//! Owns Cranelift and the machine code that it has made.

use std::mem::ManuallyDrop;
use std::ptr::null;

use cranelift_codegen::Context;
use cranelift_codegen::ir::Signature;
use cranelift_codegen::isa::CallConv;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module};

use super::ir::{ENTRY, Graph, Type};
use super::{emit, passes};
use crate::machine::Machine;

pub struct Backend {
    module: ManuallyDrop<JITModule>,
    context: Context,
    builder_context: FunctionBuilderContext,
    preserver: *const u8,
}

impl Backend {
    /// Nothing, on a processor that Cranelift does not know.
    pub fn new() -> Option<Backend> {
        let mut flags = settings::builder();
        for (name, value) in [
            // Cranelift's optimiser would move hoisted values back into their loops, and the passes leave it little else.
            ("opt_level", "none"),
            ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
            ("enable_multi_ret_implicit_sret", "true"),
            ("unwind_info", "false"),
        ] {
            flags.set(name, value).expect("Cranelift has this setting");
        }
        let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        let module = JITModule::new(JITBuilder::with_isa(isa, cranelift_module::default_libcall_names()));
        let (context, builder_context) = (module.make_context(), FunctionBuilderContext::new());
        let mut backend = Backend { module: ManuallyDrop::new(module), context, builder_context, preserver: null() };
        backend.preserver = backend.define_preserver()?;
        Some(backend)
    }

    fn define_preserver(&mut self) -> Option<*const u8> {
        self.context.func.signature = emit::preserver_signature();
        let id = self.module.declare_anonymous_function(&self.context.func.signature).ok()?;
        emit::emit_preserver(&self.module, FunctionBuilder::new(&mut self.context.func, &mut self.builder_context));
        self.module.define_function(id, &mut self.context).ok()?;
        self.finish(id)
    }

    /// The convention of `extern "C"`.
    pub fn rust_convention(&self) -> CallConv {
        self.module.isa().default_call_conv()
    }

    /// Declares a function with the graph's parameters, which returns an `Int` and then `results`.
    pub fn declare(&mut self, graph: &Graph, convention: CallConv, results: &[Type]) -> Option<FuncId> {
        let parameters = graph[ENTRY].parameters.iter().map(|&parameter| graph[parameter].ty);
        let signature: Signature = emit::signature(convention, parameters, [&[Type::Int], results].concat());
        self.module.declare_anonymous_function(&signature).ok()
    }

    /// Compiles a graph, and gives the size of its frame.
    pub fn define(&mut self, machine: &Machine, id: FuncId, mut graph: Graph) -> Option<i64> {
        passes::optimize(&mut graph);
        self.module.clear_context(&mut self.context);
        self.context.func.signature = self.module.declarations().get_function_decl(id).signature.clone();
        let builder = FunctionBuilder::new(&mut self.context.func, &mut self.builder_context);
        emit::emit(machine, &mut self.module, id, self.preserver, &graph, builder);
        let defined = self.module.define_function(id, &mut self.context);
        debug_assert!(!matches!(defined, Err(cranelift_module::ModuleError::Compilation(_))), "{defined:?}");
        defined.ok()?;
        Some(self.context.compiled_code()?.buffer.frame_layout()?.frame_to_fp_offset.into())
    }

    /// Makes what has been defined executable.
    pub fn finish(&mut self, id: FuncId) -> Option<*const u8> {
        self.module.finalize_definitions().ok()?;
        Some(self.module.get_finalized_function(id))
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        // SAFETY: the backend goes only while no code runs, along with every pointer to its code.
        unsafe { ManuallyDrop::take(&mut self.module).free_memory() };
    }
}
