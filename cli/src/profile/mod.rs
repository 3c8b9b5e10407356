//! `--profile`: where a program's time and tensor memory went, and what became machine code.

mod sampler;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use aner_bytecode::LineMark;
use aner_source::{Origin, SourceMap, Span};
use aner_vm::CompiledCode;
pub use sampler::measured_call;
use sampler::{Cost, Measurements};

/// Of each table, and of the list of what was compiled.
const MAX_ROWS: usize = 15;
const FEW_SAMPLES: u64 = 200;
const MAX_SOURCE_WIDTH: usize = 70;

#[derive(Default)]
pub struct Profile {
    measurements: Measurements,
    compiled: BTreeSet<CompiledCode>,
}

impl Profile {
    /// `line_word` is where the program marks its line.
    pub fn run<T>(&mut self, vm: &mut aner_vm::Vm, line_word: u32, run: impl FnOnce(&mut aner_vm::Vm) -> T) -> T {
        // SAFETY: nothing is loaded during the run, so the word stays where it is. The program writes it whole.
        let line = unsafe { std::sync::atomic::AtomicU64::from_ptr(vm.global_address(line_word)) };
        let result = sampler::measure(line, &mut self.measurements, || run(vm));
        self.compiled.extend(vm.compiled_code());
        result
    }

    pub fn report(&self, sources: &SourceMap) -> String {
        let (mut by_line, mut by_op, mut total) = (BTreeMap::new(), BTreeMap::new(), Cost::default());
        for (&(mark, operation), cost) in &self.measurements.costs {
            let line = LineMark(mark).span().map_or("(starting)".to_owned(), |span| quoted_line(sources, span));
            let op = operation.map_or("(Aner code)", |operation| operation.name());
            for sum in [by_line.entry(line).or_default(), by_op.entry(op.to_owned()).or_default(), &mut total] {
                (sum.time, sum.calls, sum.bytes) =
                    (sum.time + cost.time, sum.calls + cost.calls, sum.bytes + cost.bytes);
            }
        }
        let peak = size(self.measurements.peak_bytes);
        let mut text = format!("\nprofile: {:.3} s, and at most {peak} of tensors\n", total.time.as_secs_f64());
        if self.measurements.samples < FEW_SAMPLES {
            let _ = writeln!(text, "the shares are rough: the run gave only {} samples", self.measurements.samples);
        }
        write_table(&mut text, "line", by_line, total);
        write_table(&mut text, "op", by_op, total);
        self.write_compiled(&mut text, sources);
        text
    }

    fn write_compiled(&self, text: &mut String, sources: &SourceMap) {
        let own: Vec<_> =
            self.compiled.iter().filter(|code| sources.file(code.span.file).origin == Origin::User).collect();
        let _ = writeln!(text, "\ncompiled to machine code{}", if own.is_empty() { ": nothing" } else { "" });
        for code in own.iter().take(MAX_ROWS) {
            let _ = writeln!(
                text,
                "{:>10}  {}",
                if code.is_loop { "loop" } else { "function" },
                quoted_line(sources, code.span)
            );
        }
        if own.len() > MAX_ROWS {
            let _ = writeln!(text, "{:>10}  and {} more", "", own.len() - MAX_ROWS);
        }
    }
}

fn write_table(text: &mut String, heading: &str, rows: BTreeMap<String, Cost>, total: Cost) {
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_by_key(|(_, cost)| std::cmp::Reverse((cost.time, cost.bytes)));
    let _ = writeln!(text, "\n{:>10} {:>6} {:>10} {:>12}  {heading}", "time", "share", "ops", "net memory");
    for (name, cost) in rows.iter().take(MAX_ROWS) {
        let share = 100.0 * cost.time.as_secs_f64() / total.time.as_secs_f64().max(f64::MIN_POSITIVE);
        let milliseconds = cost.time.as_secs_f64() * 1e3;
        let _ =
            writeln!(text, "{milliseconds:>7.1} ms {share:>5.1}% {:>10} {:>12}  {name}", cost.calls, size(cost.bytes));
    }
}

fn quoted_line(sources: &SourceMap, span: Span) -> String {
    let (file, number) = (sources.file(span.file), sources.position(span).line);
    let start = file.text[..span.start as usize].rfind('\n').map_or(0, |end| end + 1);
    let source: String =
        file.text[start..].lines().next().unwrap_or_default().trim().chars().take(MAX_SOURCE_WIDTH).collect();
    format!("{}:{number}  {source}", file.name)
}

fn size(bytes: usize) -> String {
    let unit = [("GB", 1e9), ("MB", 1e6), ("kB", 1e3)].into_iter().find(|(_, unit)| bytes as f64 >= *unit);
    unit.map_or(format!("{bytes} B"), |(name, unit)| format!("{:.1} {name}", bytes as f64 / unit))
}
