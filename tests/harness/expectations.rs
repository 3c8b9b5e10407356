//! What a program's `# expect` comments say of its run.

use crate::runner::Outcome;

/// A diagnostic's line, and its heading: `error[code]` or `warning`.
type Report = (usize, String);

#[derive(Default)]
pub struct Expectations {
    status: i32,
    output: Vec<String>,
    reports: Vec<Report>,
    mentions: Vec<String>,
}

impl Expectations {
    pub fn read(source: &str) -> Result<Self, String> {
        let mut expected = Self::default();
        for (number, line) in (1..).zip(source.lines()) {
            let Some((_, comment)) = line.split_once("# expect") else { continue };
            let (subject, value) = comment.split_once(':').unwrap_or((comment, ""));
            let value = value.strip_prefix(' ').unwrap_or(value);
            match subject.trim() {
                "" => expected.output.push(value.into()),
                "warning" => expected.reports.push((number, "warning".into())),
                subject @ ("error" | "failure") => {
                    expected.status = if subject == "error" { 2 } else { 1 };
                    expected.reports.push((number, format!("error[{value}]")));
                }
                "stderr" => expected.mentions.push(value.into()),
                "exit" => {
                    expected.status = value.parse().map_err(|_| format!("line {number}: a status is a number"))?
                }
                subject => return Err(format!("line {number}: cannot expect {subject:?}")),
            }
        }
        let is_empty = expected.output.is_empty() && expected.reports.is_empty() && expected.mentions.is_empty();
        if is_empty { Err("the program expects nothing".into()) } else { Ok(expected) }
    }

    /// Says how the run of the file `name` differs.
    pub fn verify(&self, name: &str, outcome: &Outcome) -> Result<(), String> {
        let output: Vec<&str> = outcome.stdout.lines().collect();
        let reports = reports(name, &outcome.stderr);
        let differs = |line: &usize| output.get(*line).copied() != self.output.get(*line).map(String::as_str);
        let problem = if reports != self.reports {
            format!("reported {reports:?}, but expected {:?}", self.reports)
        } else if outcome.status != Some(self.status) {
            format!("the exit status is {:?}, but expected {}", outcome.status, self.status)
        } else if let Some(line) = (0..output.len().max(self.output.len())).find(differs) {
            format!("output line {} is {:?}, but expected {:?}", line + 1, output.get(line), self.output.get(line))
        } else if let Some(text) = self.mentions.iter().find(|text| !outcome.stderr.contains(*text)) {
            format!("standard error lacks {text:?}")
        } else if self.reports.is_empty() && self.mentions.is_empty() && !outcome.stderr.is_empty() {
            "nothing was expected on standard error".into()
        } else {
            return Ok(());
        };
        Err(format!("{problem}\n{}", outcome.stderr))
    }
}

/// The diagnostics whose place is in the file `name`, in the order of their lines.
fn reports(name: &str, stderr: &str) -> Vec<Report> {
    let mut reports = Vec::new();
    let mut heading = None;
    for line in stderr.lines() {
        if line.starts_with("error[") || line.starts_with("warning:") {
            heading = line.split(':').next();
        } else if let Some((_, place)) = line.split_once("╭─[")
            && let Some(heading) = heading.take()
            && let Some(number) = place.strip_prefix(name).and_then(|rest| rest.split(':').nth(1)?.parse().ok())
        {
            reports.push((number, heading.to_owned()));
        }
    }
    reports.sort();
    reports
}
