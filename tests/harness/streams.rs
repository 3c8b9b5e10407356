//! Standard input and output, pipes, and Ctrl-C.

use std::io::{BufRead, BufReader, Read};
use std::process::ChildStdout;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::runner::{Project, Running, run};

trials! {
    lines_of_input, input_that_is_not_text, streams_keep_their_order, long_output_is_whole, closed_pipe_ends_quietly,
    ctrl_c_stops_a_loop, ctrl_c_stops_a_wait_for_input, ctrl_c_stops_a_wait_on_a_full_pipe,
}

const ECHO: &str = "import aner.sys\nwhile true { if let line = sys.read_line() { print([line]) } else { break } }";
/// Prints enough for the last line to be buffered, so that seeing it shows that a pipe is flushed during the run.
const ANNOUNCE: &str = "for i in 0..100 { print(i) }\nprint(\"ready\")\n";

/// Starts a program, and waits until it has announced itself.
fn start(program: &str, jit: &str) -> (Running, BufReader<ChildStdout>) {
    let project = Project::with("main.aner", format!("import aner.sys\n{ANNOUNCE}{program}"));
    let mut running = Running::start(&mut project.command(&["run", "main.aner", "--jit", jit]));
    let mut output = BufReader::new(running.0.stdout.take().unwrap());
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        if output.by_ref().lines().any(|line| line.unwrap() == "ready") {
            let _ = sender.send(output);
        }
    });
    (running, receiver.recv_timeout(Duration::from_secs(120)).expect("the program announces itself"))
}

#[track_caller]
fn assert_ctrl_c_stops(program: &str, jit: &str) {
    let (running, _output) = start(program, jit);
    // SAFETY: it only sends a signal, to a child that has not been waited for.
    assert_eq!(unsafe { libc::kill(running.0.id() as libc::pid_t, libc::SIGINT) }, 0);
    assert_eq!(running.finish().status, Some(130));
}

fn lines_of_input() {
    let project = Project::with("main.aner", ECHO);
    run(&mut project.command(&["run", "main.aner"]), "é\r\n\nlast".as_bytes())
        .assert_prints("[\"é\"]\n[\"\"]\n[\"last\"]\n");
}

fn input_that_is_not_text() {
    let project = Project::with("main.aner", ECHO);
    run(&mut project.command(&["run", "main.aner"]), b"\xFF\n").assert_fails(1, &["error[io]", "UTF-8"]);
}

fn streams_keep_their_order() {
    let project =
        Project::with("main.aner", "for i in 0..50 { print(i); eprint(-i) }\nprint(\"last\")\nfail(\"stop\")");
    let (mut reader, writer) = std::io::pipe().unwrap();
    let running =
        Running::start(project.command(&["run", "main.aner"]).stdout(writer.try_clone().unwrap()).stderr(writer));
    assert_eq!(running.finish().status, Some(1));
    let mut merged = String::new();
    reader.read_to_string(&mut merged).unwrap();
    let pairs: String = (0..50).map(|i| format!("{i}\n{}\n", -i)).collect();
    assert!(merged.starts_with(&(pairs + "last\nerror[user]: stop")), "{merged}");
}

fn long_output_is_whole() {
    let outcome = Project::with("main.aner", "for i in 0..100_000 { print(i) }").run(&["run", "main.aner"]);
    assert!(outcome.stdout.lines().map(|line| line.parse::<i32>().unwrap()).eq(0..100_000));
}

fn closed_pipe_ends_quietly() {
    let (running, output) = start("while true { try { print(\"more\") } catch _ { } }", "auto");
    drop(output);
    running.finish().assert_prints("");
}

fn ctrl_c_stops_a_loop() {
    for jit in ["off", "auto", "always"] {
        assert_ctrl_c_stops("while true { try { while true { } } catch _ { } }", jit);
    }
}

fn ctrl_c_stops_a_wait_for_input() {
    assert_ctrl_c_stops("print(sys.read_line())", "auto");
}

fn ctrl_c_stops_a_wait_on_a_full_pipe() {
    assert_ctrl_c_stops("print(\"x\" * 10_000_000)", "auto");
}
