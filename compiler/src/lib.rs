//! Checks Aner programs and lowers them to bytecode. It opens no files, and knows nothing of the VM.
//!
//! Its walks are recursive and their depth is bounded, but the deepest programs need a stack of some 100 MB.

mod check;
mod fuse;
mod hir;
mod items;
pub mod library;
mod lower;
mod types;

use aner_bytecode::{FunctionId, Program};
use aner_source::{Diagnostic, SourceMap};
use check::Checker;
use library::Library;
use lower::Lowering;

/// Finds the user's modules.
pub trait ModuleLoader {
    /// For `import models.mlp`, `path` is `["models", "mlp"]`.
    fn load(&self, path: &[&str]) -> Result<SourceText, LoadError>;
}

/// A file's name as messages show it, and its decoded text.
pub struct SourceText {
    pub name: String,
    pub text: String,
}

pub struct LoadError {
    /// A whole sentence that names the file and the cause.
    pub message: String,
    pub help: Option<String>,
}

pub struct Compiled {
    /// The function that runs the new top-level code. It takes and returns nothing, and is absent after an error.
    pub entry: Option<FunctionId>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Compiles a program, or one cell after another.
pub struct Compiler {
    checker: Checker,
    lowering: Lowering,
}

impl Compiler {
    pub fn new(library: Box<dyn Library>, loader: Box<dyn ModuleLoader>) -> Self {
        Compiler { checker: Checker::new(library, loader), lowering: Lowering::default() }
    }

    /// Adds a file or a cell to the program. It sees what earlier ones declared. If it fails, it changes nothing.
    pub fn compile(&mut self, source: SourceText) -> Compiled {
        let before = self.checker.snapshot();
        let module = self.checker.check_cell(source);
        let entry = if self.checker.has_errors() { None } else { self.lowering.lower_cell(&mut self.checker, module) };
        if entry.is_none() {
            self.checker.restore(before);
        }
        Compiled { entry, diagnostics: self.checker.take_diagnostics() }
    }

    /// Makes the code that is compiled from now on note its line in [`Program::line_word`], for a profiler.
    pub fn mark_lines(&mut self) {
        let program = &mut self.lowering.program;
        program.line_word = Some(program.global_words.len() as u32);
        program.global_words.push(aner_bytecode::Kind::Int);
    }

    /// Checks every function of every library module, reached or not.
    pub fn check_library(&mut self) -> Vec<Diagnostic> {
        self.checker.check_library();
        self.checker.take_diagnostics()
    }

    pub fn program(&self) -> &Program {
        &self.lowering.program
    }

    pub fn sources(&self) -> &SourceMap {
        &self.checker.sources
    }
}
