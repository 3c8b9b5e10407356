//! The attribute that turns a Rust function into an Aner native.
