//! Checks Aner programs and lowers them to bytecode. It opens no files, and knows nothing of the VM.

pub mod library;

use aner_bytecode::{FunctionId, Program};
use aner_source::{Diagnostic, SourceMap};
use library::Library;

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
pub struct Compiler {}

impl Compiler {
    pub fn new(_library: Box<dyn Library>, _loader: Box<dyn ModuleLoader>) -> Self {
        todo!()
    }

    /// Adds a file or a cell to the program. It sees what earlier ones declared.
    pub fn compile(&mut self, _source: SourceText) -> Compiled {
        todo!()
    }

    /// Checks every function of every library module, reached or not.
    pub fn check_library(&mut self) -> Vec<Diagnostic> {
        todo!()
    }

    pub fn program(&self) -> &Program {
        todo!()
    }

    pub fn sources(&self) -> &SourceMap {
        todo!()
    }
}
