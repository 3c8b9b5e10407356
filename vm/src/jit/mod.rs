//! Decides when a function or a loop becomes machine code, and keeps that code.
//!
//! Bytecode goes through `build` into the SSA form of `ir`, through `passes`, and through `emit` to Cranelift.
//! Whatever cannot be compiled stays in the interpreter.

mod backend;
mod build;
mod cfg;
mod emit;
mod helpers;
mod ir;
mod outline;
mod passes;

use std::cell::{Cell, OnceCell, RefCell};
use std::mem::{offset_of, transmute};

use cranelift_codegen::isa::CallConv;
use cranelift_module::FuncId;

use crate::heap::Word;
use crate::machine::Machine;
use crate::stack::CALL_OVERHEAD;
use crate::tables::{Loaded, Tables};
use crate::{CompiledCode, JitMode};
use backend::Backend;
use ir::Type;
use outline::Outline;

/// After this many calls or passes, the time that compiling takes has been spent on interpreting.
const HOT: u32 = 1000;
/// In a count of calls or passes: not worth trying again.
const REFUSED: u32 = u32::MAX;
/// From here up, a loop's note is an index into [`Jit::loops`] rather than a count.
const FIRST_LOOP: u32 = 1 << 31;
/// Of more instructions than this, only the loops inside are compiled.
const MAX_SIZE: usize = 4000;

/// Between compiled functions. It returns several values in registers.
const CONVENTION: CallConv = CallConv::Tail;
const CODE_OFFSET: usize = offset_of!(Loaded, compiled) + offset_of!(Compiled, code);

/// Takes the budget, the arguments and the place for the results, and returns 0 for success.
pub(crate) type FunctionEntry = unsafe extern "C" fn(i64, *const Word, *mut Word) -> u64;
/// Takes the budget and the interpreter's registers, and returns the pc to go on from.
pub(crate) type LoopEntry = unsafe extern "C" fn(i64, *mut Word) -> usize;

/// The JIT's part of a loaded function.
#[derive(Default)]
pub(crate) struct Compiled {
    calls: Cell<u32>,
    id: Cell<Option<FuncId>>,
    /// The address of the machine code, or zero.
    code: Cell<usize>,
    entry: Cell<Option<FunctionEntry>>,
    outline: OnceCell<Box<Outline>>,
}

impl Compiled {
    fn outline(&self, function: &Loaded) -> &Outline {
        self.outline.get_or_init(|| Box::new(Outline::of(&function.bytecode)))
    }
}

pub(crate) struct Jit {
    /// How often something runs in the interpreter before it is compiled.
    threshold: Option<u32>,
    backend: RefCell<Option<Backend>>,
    /// Each with its function's index and its pc.
    loops: RefCell<Vec<(LoopEntry, u32, usize)>>,
    functions: RefCell<Vec<u32>>,
}

impl Jit {
    pub fn new(mode: JitMode) -> Jit {
        let threshold = match mode {
            JitMode::Auto => Some(HOT),
            JitMode::Off => None,
            JitMode::Always => Some(0),
        };
        Jit { threshold, backend: RefCell::default(), loops: RefCell::default(), functions: RefCell::default() }
    }

    /// Frees all machine code, none of which may be running.
    pub fn discard(&self, tables: &Tables) {
        for (_, function, pc) in self.loops.take() {
            tables.functions[function as usize].notes()[pc].set(0);
        }
        for function in self.functions.take() {
            let compiled = &tables.functions[function as usize].compiled;
            compiled.calls.set(0);
            compiled.id.set(None);
            compiled.code.set(0);
            compiled.entry.set(None);
        }
        self.backend.take();
    }

    pub fn compiled_code(&self, tables: &Tables) -> Vec<CompiledCode> {
        let at = |function: u32, pc: usize, is_loop| CompiledCode {
            span: tables.functions[function as usize].bytecode.sites[pc].span,
            is_loop,
        };
        let (loops, functions) = (self.loops.borrow(), self.functions.borrow());
        let functions = functions.iter().map(|&function| at(function, 0, false));
        loops.iter().map(|&(_, function, pc)| at(function, pc, true)).chain(functions).collect()
    }

    /// Counts one more run, and says whether this is the one at which to compile.
    #[inline]
    fn warms_up(&self, count: &Cell<u32>) -> bool {
        let Some(threshold) = self.threshold.filter(|_| count.get() != REFUSED) else { return false };
        let is_hot = count.get() >= threshold;
        count.set(if is_hot { REFUSED } else { count.get() + 1 });
        is_hot
    }

    /// Counts a call, and gives the function's machine code if it has any by now.
    #[inline]
    pub fn function_entry(&self, machine: &Machine, function: &Loaded) -> Option<FunctionEntry> {
        let compiled = &function.compiled;
        if compiled.entry.get().is_none() && self.warms_up(&compiled.calls) {
            compiled.entry.set(self.compile_function(machine, function));
            compiled.id.update(|id| id.filter(|_| compiled.entry.get().is_some()));
        }
        compiled.entry.get()
    }

    /// Counts a pass of the loop at `pc`, and gives its machine code if it has any by now.
    #[inline]
    pub fn loop_entry(&self, machine: &Machine, function: &Loaded, pc: usize) -> Option<LoopEntry> {
        self.threshold?;
        match &function.notes()[pc] {
            note if (FIRST_LOOP..REFUSED).contains(&note.get()) => {
                Some(self.loops.borrow()[(note.get() - FIRST_LOOP) as usize].0)
            }
            note if self.warms_up(note) => self.compile_loop(machine, function, pc),
            _ => None,
        }
    }

    fn with_backend<T>(&self, work: impl FnOnce(&mut Backend) -> Option<T>) -> Option<T> {
        let mut backend = self.backend.borrow_mut();
        *backend = backend.take().or_else(Backend::new);
        work(backend.as_mut()?)
    }

    #[inline(never)]
    fn compile_function(&self, machine: &Machine, function: &Loaded) -> Option<FunctionEntry> {
        if function.bytecode.code.len() > MAX_SIZE {
            return None;
        }
        self.with_backend(|backend| {
            let results: Vec<Type> = function.bytecode.results.iter().map(|&kind| Type::of(kind)).collect();
            let body = build::function(machine.tables(), function);
            let id = backend.declare(&body, CONVENTION, &results)?;
            function.compiled.id.set(Some(id));
            let body_frame = backend.define(machine, id, body)?;

            let entry = build::entry(machine.tables(), function);
            let entry_id = backend.declare(&entry, backend.rust_convention(), &[])?;
            is_paid_for(function, body_frame + backend.define(machine, entry_id, entry)?)?;
            let entry = backend.finish(entry_id)?;
            function.compiled.code.set(backend.finish(id)? as usize);
            self.functions.borrow_mut().push(function.index);
            // SAFETY: that is the signature of `build::entry`.
            Some(unsafe { transmute::<*const u8, FunctionEntry>(entry) })
        })
    }

    #[inline(never)]
    fn compile_loop(&self, machine: &Machine, function: &Loaded, pc: usize) -> Option<LoopEntry> {
        let code = function.compiled.outline(function).loop_code(pc).filter(|code| code.len() <= MAX_SIZE)?;
        let address = self.with_backend(|backend| {
            let graph = build::loop_nest(machine.tables(), function, code);
            let id = backend.declare(&graph, backend.rust_convention(), &[])?;
            is_paid_for(function, backend.define(machine, id, graph)?)?;
            backend.finish(id)
        })?;
        // SAFETY: that is the signature of `build::loop_nest`.
        let entry = unsafe { transmute::<*const u8, LoopEntry>(address) };
        let mut loops = self.loops.borrow_mut();
        function.notes()[pc].set(FIRST_LOOP + loops.len() as u32);
        loops.push((entry, function.index, pc));
        Some(entry)
    }
}

/// Code is used only if the function's cost covers its frame, so that the budget bounds the real stack.
fn is_paid_for(function: &Loaded, frame: i64) -> Option<()> {
    (frame + CALL_OVERHEAD <= function.cost).then_some(())
}
