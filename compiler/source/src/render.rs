//! Writes a diagnostic, or a run-time error with its call stack, as text for people.

use miette::{GraphicalTheme, ThemeStyles};
use owo_colors::Style;

use crate::excerpt::excerpts;
use crate::{Diagnostic, Label, Origin, Severity, SourceMap, Span};

#[derive(Clone, Copy)]
pub struct Renderer<'a> {
    pub sources: &'a SourceMap,
    pub colour: bool,
}

/// An error that ended a running program.
pub struct Failure<'a> {
    pub kind: &'a str,
    pub message: &'a str,
    pub help: Option<&'a str>,
    /// Innermost first.
    pub stack: Vec<Call<'a>>,
}

pub struct Call<'a> {
    /// Empty for top-level code.
    pub function: &'a str,
    pub span: Span,
    /// How many calls are missing between this one and the next.
    pub omitted_after: usize,
}

impl Renderer<'_> {
    pub fn diagnostic(&self, diagnostic: &Diagnostic) -> String {
        let Diagnostic { severity, code, message, labels, help } = diagnostic;
        self.report(*severity, code, message, labels) + &self.help(help.as_deref())
    }

    pub fn failure(&self, failure: &Failure) -> String {
        let is_users = |call: &&Call| self.sources.file(call.span.file).origin == Origin::User;
        let place = failure.stack.iter().find(is_users).or(failure.stack.first());
        let label = place.map(|call| Label { span: call.span, text: String::new() });
        self.report(Severity::Error, failure.kind, failure.message, label.as_slice())
            + &self.help(failure.help)
            + &self.call_stack(&failure.stack)
    }

    fn paint(&self, style: Style, text: &str) -> String {
        if self.colour { style.bold().style(text).to_string() } else { text.to_owned() }
    }

    fn report(&self, severity: Severity, code: &str, message: &str, labels: &[Label]) -> String {
        let (style, heading) = match severity {
            Severity::Error => (Style::new().red(), format!("error[{code}]:")),
            Severity::Warning => (Style::new().yellow(), "warning:".to_owned()),
        };
        let mut theme = GraphicalTheme::unicode_nocolor();
        if self.colour {
            theme.styles = ThemeStyles { highlights: vec![style.bold(), Style::new().blue()], ..ThemeStyles::ansi() };
        }
        let mut text = format!("{} {}\n", self.paint(style, &heading), self.paint(Style::new(), message));
        text.extend(excerpts(self.sources, labels).iter().map(|excerpt| excerpt.draw(theme.clone())));
        text
    }

    fn help(&self, help: Option<&str>) -> String {
        let line = |help: &str| {
            format!("  {} {}\n", self.paint(Style::new().cyan(), "help:"), help.replace('\n', "\n        "))
        };
        help.map(line).unwrap_or_default()
    }

    /// A place is listed twice at most, which is enough to show a recursion.
    fn call_stack(&self, stack: &[Call]) -> String {
        if stack.len() < 2 {
            return String::new();
        }
        let mut text = format!("  {}\n", self.paint(Style::new().cyan(), "call stack, innermost first:"));
        let mut hidden = 0;
        for (index, call) in stack.iter().enumerate() {
            if stack[..index].iter().filter(|inner| inner.span == call.span).count() < 2 {
                text += &hidden_calls(std::mem::take(&mut hidden));
                let within = if call.function.is_empty() { "" } else { " in " };
                text += &format!("    {}{within}{}\n", self.sources.place(call.span), call.function);
            } else {
                hidden += 1;
            }
            hidden += call.omitted_after;
        }
        text + &hidden_calls(hidden)
    }
}

fn hidden_calls(count: usize) -> String {
    match count {
        0 => String::new(),
        1 => "    … 1 more call\n".into(),
        _ => format!("    … {count} more calls\n"),
    }
}
