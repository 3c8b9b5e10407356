//! The programs under `examples/`, run as the README runs them.

use std::path::Path;

use crate::runner::{aner, run};

trials! { digits_are_learnt }

fn digits_are_learnt() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let outcome = run(&mut aner(&root, &["run", "--deny-warnings", "examples/digits.aner"]), b"");
    assert_eq!((outcome.status, outcome.stderr.as_str()), (Some(0), ""));
    let accuracy =
        outcome.stdout.lines().last().and_then(|line| line.strip_prefix("test accuracy: ")?.parse::<f64>().ok());
    assert!(accuracy.is_some_and(|accuracy| accuracy >= 0.95), "{}", outcome.stdout);
}
