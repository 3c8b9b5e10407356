//! `aner run` and `aner check` on Jupyter notebooks.

use serde_json::{Value, json};

use crate::runner::{Outcome, Project};

trials! {
    cells_share_their_declarations, errors_name_the_cell, run_time_error_spans_cells, check_runs_nothing,
    commands_keep_line_numbers, command_in_a_string_is_text, unknown_command, damaged_notebooks,
}

/// A Markdown cell comes first, so the code cells are numbered from 2.
fn notebook(command: &str, sources: &[&str]) -> Outcome {
    let code = |source: &&str| json!({"cell_type": "code", "source": source.split_inclusive('\n').collect::<Vec<_>>()});
    let title = json!({"cell_type": "markdown", "source": "Not code."});
    let cells: Vec<Value> = std::iter::once(title).chain(sources.iter().map(code)).collect();
    let document = json!({"nbformat": 4, "metadata": {"aner": {"runtime_mode": "development"}}, "cells": cells});
    Project::with("book.ipynb", document.to_string()).run(&[command, "book.ipynb"])
}

fn cells_share_their_declarations() {
    let cells = ["import aner.math\nvar n = 1", "fn bump() { n += 1 }", "", "bump(); bump()", "print(n, math.sqrt(4))"];
    notebook("run", &cells).assert_prints("3 2.0\n");
}

fn errors_name_the_cell() {
    let outcome = notebook("run", &["print(1)", "\nprint(missing)", "print(3)"]);
    outcome.assert_fails(2, &["book.ipynb (cell 3):2:7"]);
    assert_eq!(outcome.stdout, "1\n");
}

fn run_time_error_spans_cells() {
    let outcome = notebook("run", &["fn third(xs: List[Int]) -> Int { xs[2] }", "print(third([1]))", "print(3)"]);
    outcome.assert_fails(1, &["error[index]", "book.ipynb (cell 2):1:", "book.ipynb (cell 3):1:"]);
    assert_eq!(outcome.stdout, "");
}

fn check_runs_nothing() {
    notebook("check", &["let a = 1\nprint(a)", "print(a + 1)"]).assert_prints("");
    notebook("check", &["let a = 1", "print(a + \"b\")"]).assert_fails(2, &["(cell 3):1:"]);
}

fn commands_keep_line_numbers() {
    notebook("run", &["%aner dev", "%aner release  # quiet\nprint(1)"]).assert_prints("1\n");
    notebook("run", &["%aner release\nprint(missing)"]).assert_fails(2, &["(cell 2):2:7"]);
}

fn command_in_a_string_is_text() {
    notebook("run", &["%aner release\nprint(\"\"\"\n%aner dev\n\"\"\")"]).assert_prints("\n%aner dev\n\n");
}

fn unknown_command() {
    notebook("run", &["print(1)\n%aner turbo"]).assert_fails(2, &["`%aner turbo`", "(cell 2):2:1"]);
}

fn damaged_notebooks() {
    for (text, cause) in [
        ("{\"cells\": [", "line 1"),
        ("print(1)", "JSON"),
        ("[]", "\"cells\""),
        ("{\"cells\": [3]}", "cell 1"),
        ("{\"cells\": [{\"cell_type\": \"code\", \"source\": [1]}]}", "\"source\" of cell 1"),
        (&"[".repeat(100_000), "JSON"),
    ] {
        Project::with("book.ipynb", text)
            .run(&["run", "book.ipynb"])
            .assert_fails(2, &["`book.ipynb` is not a", cause]);
    }
}
