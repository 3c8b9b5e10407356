//! The ways in which a command stops early, and their exit statuses.

use aner_source::Diagnostic;

pub const INTERRUPTED: i32 = 130;

#[derive(Debug)]
pub enum Halt {
    /// A wrong flag, variable or file, which has not been reported yet.
    Usage(Diagnostic),
    /// Trouble with the machine, which has not been reported yet.
    Failure(Diagnostic),
    CompileError,
    RunTimeError,
    Interrupted,
    /// The program asked for this status.
    Exit(i32),
}

impl Halt {
    pub fn status(&self) -> i32 {
        match self {
            Self::Failure(_) | Self::RunTimeError => 1,
            Self::Usage(_) | Self::CompileError => 2,
            Self::Interrupted => INTERRUPTED,
            Self::Exit(status) => *status,
        }
    }
}
