//! The `aner` command.

mod arguments;
mod commands;
mod files;
mod halt;
mod notebook;
mod session;
mod settings;
mod terminal;

use aner_source::Diagnostic;
use arguments::Command;
use halt::Halt;

fn main() {
    terminal::handle_ctrl_c();
    let command = arguments::parse();
    let outcome = aner_vm::with_large_stack(|| match command {
        Command::Run(run) => commands::run(run),
        Command::Check(check) => commands::check(check),
    });
    terminal::exit(outcome.unwrap_or_else(|cause| {
        Err(Halt::Failure(Diagnostic::error("limit", format!("cannot start a thread for the program: {cause}"))))
    }))
}
