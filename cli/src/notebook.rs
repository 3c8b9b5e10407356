//! Reads the code cells of a Jupyter notebook, and the `%aner` commands in them.

use aner_compiler::SourceText;
use aner_source::{Diagnostic, decode};
use serde_json::Value;

pub struct Cell {
    pub source: SourceText,
    /// Whether to turn development mode on or off before the cell runs.
    pub development: Option<bool>,
}

/// A cell is named by its position among all the notebook's cells, as Jupyter counts them.
pub fn cells(notebook: &SourceText) -> Result<Vec<Cell>, Diagnostic> {
    let damaged = |problem: String| {
        Diagnostic::error("damaged-notebook", format!("`{}` is not a Jupyter notebook: {problem}", notebook.name))
    };
    let document: Value =
        serde_json::from_str(&notebook.text).map_err(|cause| damaged(format!("its JSON is broken ({cause})")))?;
    let listed =
        document["cells"].as_array().ok_or_else(|| damaged("it has no list of \"cells\", as format 4 has".into()))?;
    let mut cells = Vec::new();
    for (number, cell) in (1..).zip(listed) {
        let kind = cell["cell_type"].as_str().ok_or_else(|| damaged(format!("cell {number} has no \"cell_type\"")))?;
        if kind == "code" {
            let text = joined(&cell["source"])
                .ok_or_else(|| damaged(format!("the \"source\" of cell {number} is not text")))?;
            let text = decode(text.into_bytes()).map_err(|problem| damaged(format!("cell {number} {problem}")))?;
            cells.push(take_commands(format!("{} (cell {number})", notebook.name), &text)?);
        }
    }
    if let Some(first) = cells.first_mut().filter(|_| starts_in_development(&document["metadata"])) {
        first.development.get_or_insert(true);
    }
    Ok(cells)
}

fn starts_in_development(metadata: &Value) -> bool {
    metadata["aner"]["runtime_mode"] == "development"
}

/// A notebook keeps text whole, or as a list of lines.
fn joined(source: &Value) -> Option<String> {
    match source {
        Value::String(text) => Some(text.clone()),
        Value::Array(lines) => lines.iter().map(Value::as_str).collect(),
        _ => None,
    }
}

/// Leaves an empty line for each command, so that the others keep their numbers.
fn take_commands(name: String, text: &str) -> Result<Cell, Diagnostic> {
    let mut code = String::with_capacity(text.len());
    let mut development = None;
    let mut in_long_string = false;
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
        if in_long_string || words.next() != Some("%aner") {
            in_long_string ^= line.matches("\"\"\"").count() % 2 == 1;
            code.push_str(line);
            continue;
        }
        development = Some(match (words.next(), words.next()) {
            (Some("dev"), None) => true,
            (Some("release"), None) => false,
            _ => {
                let message = format!("`{}` at {name}:{number}:1 is not a command", line.trim());
                return Err(Diagnostic::error("unknown-command", message).help("write `%aner dev` or `%aner release`"));
            }
        });
        code.push('\n');
    }
    Ok(Cell { source: SourceText { name, text: code }, development })
}
