//! Source files, places in them, and the messages that point at those places.

mod diagnostic;
mod files;

pub use diagnostic::{Diagnostic, Label, Severity, nearest_name};
pub use files::{FileId, Origin, SourceFile, SourceMap, Span};
