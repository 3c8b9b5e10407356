//! Python's format mini-language, read when compiling and again when a value is formatted.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FormatSpec {}

/// What a format is applied to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formatted {
    Int,
    Float,
    /// A string, or any other value as it prints.
    Text,
}

impl FormatSpec {
    pub fn parse(_text: &str) -> Result<Self, String> {
        todo!()
    }

    /// Says why this format does not suit the value, if it does not.
    pub fn check(&self, _value: Formatted) -> Result<(), String> {
        todo!()
    }
}
