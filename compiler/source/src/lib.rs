//! Source files, places in them, and the messages that point at those places.

mod decode;
mod diagnostic;
mod excerpt;
mod files;
mod render;

pub use decode::{DecodeError, MAX_SOURCE_BYTES, decode};
pub use diagnostic::{Diagnostic, Label, Severity, nearest_name};
pub use files::{FileId, Origin, Position, SourceFile, SourceMap, Span};
pub use render::{Call, Failure, Renderer};
