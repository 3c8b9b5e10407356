//! What `aner run` and `aner check` do.

use std::mem::ManuallyDrop;
use std::path::Path;
use std::rc::Rc;

use crate::arguments::{Check, Run};
use crate::files::{self, Modules};
use crate::halt::Halt;
use crate::notebook::{self, Cell};
use crate::session::Session;
use crate::settings::{self, Settings};
use crate::terminal::{self, Terminal};

pub fn run(run: Run) -> Result<(), Halt> {
    let settings = run.settings.or_variables()?;
    let cells = read_cells(&run.file)?;
    // The process is about to end, which frees everything faster than dropping it would.
    let mut session = ManuallyDrop::new(start(&run.file, &settings, run.args)?);
    if settings::switch_or_variable(run.profile, "ANER_PROFILE")? {
        session.start_profile();
    }
    let outcome = run_cells(&mut session, cells);
    session.report_profile();
    outcome
}

fn run_cells(session: &mut Session, cells: Vec<Cell>) -> Result<(), Halt> {
    for cell in cells {
        if let Some(enabled) = cell.development {
            session.set_development(enabled);
        }
        let entry = session.compile(cell.source)?;
        terminal::while_program_runs(|| session.run(entry))?;
    }
    Ok(())
}

/// Each file is a program of its own, and all are checked even if one fails.
pub fn check(check: Check) -> Result<(), Halt> {
    let deny_warnings = settings::switch_or_variable(check.deny_warnings, "ANER_DENY_WARNINGS")?;
    let settings = Settings { deny_warnings, ..Settings::default() };
    let mut outcome = Ok(());
    for file in &check.files {
        if let Err(halt) = check_file(file, &settings) {
            terminal::report(&halt);
            outcome = Err(Halt::CompileError);
        }
    }
    outcome
}

fn check_file(file: &Path, settings: &Settings) -> Result<(), Halt> {
    let cells = read_cells(file)?;
    let mut session = start(file, settings, Vec::new())?;
    cells.into_iter().try_for_each(|cell| session.compile(cell.source).map(drop))
}

fn start(file: &Path, settings: &Settings, arguments: Vec<String>) -> Result<Session, Halt> {
    Session::new(settings, Box::new(Modules::beside(file)), Rc::new(Terminal::default()), arguments)
}

/// A plain file is one cell.
fn read_cells(file: &Path) -> Result<Vec<Cell>, Halt> {
    let source = files::read_entry(file).map_err(Halt::Usage)?;
    if file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ipynb")) {
        notebook::cells(&source).map_err(Halt::Usage)
    } else {
        Ok(vec![Cell { source, development: None }])
    }
}
