//! Generated programs: large ones work, and those past a limit are refused clearly.

use crate::runner::run_source;

trials! {
    long_sum, long_else_if_chain, long_method_chain, large_literal, deep_brackets, deep_blocks, many_variables,
    brackets_past_the_limit, chains_past_the_limit, many_errors, long_line_is_clipped,
}

fn nested(open: &str, inner: &str, close: &str, depth: usize) -> String {
    format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
}

fn long_sum() {
    run_source(format!("var x = 1\nprint(x{})", " + 2 * x".repeat(9_999))).assert_prints("19999\n");
}

fn long_else_if_chain() {
    let branches: String = (0..2_000).map(|i| format!("if n == {i} {{ {} }} else ", 2 * i)).collect();
    run_source(format!("fn f(n: Int) -> Int {{ {branches}{{ -1 }} }}\nprint(f(1999), f(2000))"))
        .assert_prints("3998 -1\n");
}

fn long_method_chain() {
    run_source(format!("print(\"a\"{})", ".upper()".repeat(5_000))).assert_prints("A\n");
}

fn large_literal() {
    let elements: String = (0..100_000).map(|i| format!("{i}, ")).collect();
    run_source(format!("let xs = [{elements}]\nprint(xs.len(), xs.sum())")).assert_prints("100000 4999950000\n");
}

fn deep_brackets() {
    run_source(format!("print({})", nested("(", "7", ")", 999))).assert_prints("7\n");
    run_source(format!("print({})", nested("f\"{", "7", "}\"", 499))).assert_prints("7\n");
}

fn deep_blocks() {
    run_source(format!("var on = true\n{}", nested("if on { ", "print(7)", " }", 999))).assert_prints("7\n");
}

fn many_variables() {
    let chain: String = (1..10_000).map(|i| format!("let v{i} = v{} + 1\n", i - 1)).collect();
    run_source(format!("fn f(v0: Int) -> Int {{\n{chain}v9999 }}\nprint(f(1))")).assert_prints("10000\n");
}

fn brackets_past_the_limit() {
    for source in [
        nested("(", "1", ")", 1_001),
        nested("[", "", "", 100_000),
        nested("f\"{", "1", "}\"", 5_000),
        nested("if true { ", "", " }", 5_000),
        format!("let x: {} = []", nested("List[", "Int", "]", 5_000)),
        format!("let {} = 1", nested("(", "a", ",)", 5_000)),
    ] {
        run_source(source).assert_fails(2, &["error[nested-too-deeply]", "main.aner:1:"]);
    }
}

fn chains_past_the_limit() {
    for source in [
        nested("", "1", " + 1", 50_000),
        nested("1 ** ", "1", "", 50_000),
        nested("not ", "true", "", 50_000),
        nested("", "x", ".y()", 50_000),
        nested("if true {} else ", "{}", "", 50_000),
        nested("if ", "true", " {}", 50_000),
        nested("(", "1", &format!("{})", " + 1".repeat(500)), 100),
        format!("let f: {} = 1", nested("fn() -> ", "Int", "", 50_000)),
        format!("[1{}]", " for _ in xs".repeat(50_000)),
    ] {
        run_source(source).assert_fails(2, &["error[nested-too-deeply]", "main.aner:1:"]);
    }
}

fn many_errors() {
    let outcome = run_source("print(1 2)\n".repeat(10_000));
    outcome.assert_fails(2, &["main.aner:1:9"]);
    assert_eq!(outcome.stderr.matches("error[").count(), 20);
}

fn long_line_is_clipped() {
    let outcome = run_source(format!("print([{0}\"é\" oops, {0}])", "\"é\", ".repeat(5_000)));
    outcome.assert_fails(2, &["main.aner:1:25012", "\"é\" oops"]);
    assert!(outcome.stderr.len() < 1_000, "{}", outcome.stderr);
}
