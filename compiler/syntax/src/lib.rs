//! Turns text into a syntax tree.

pub mod ast;
mod format_spec;

use aner_source::{Diagnostic, FileId};
pub use format_spec::{FormatSpec, Formatted};

/// Parses a file. After a syntax error it goes on at the next statement, so the tree is never absent.
pub fn parse_module(_file: FileId, _text: &str) -> (ast::Module, Vec<Diagnostic>) {
    todo!()
}

/// Parses a native function's signature, such as `[T](self: List[T], index: Int = -1) -> T`.
pub fn parse_signature(_file: FileId, _text: &str) -> Result<ast::Signature, Vec<Diagnostic>> {
    todo!()
}
