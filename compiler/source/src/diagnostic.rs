//! The one form of every error and warning, from the compiler or from a running program.

use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub span: Span,
    /// May be empty, which only underlines the span.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    /// A stable name such as `unknown-name`. For a run-time error, its kind.
    pub code: &'static str,
    pub message: String,
    /// The first is the place of the problem; the others explain it, and may be in other files.
    pub labels: Vec<Label>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, code, message: message.into(), labels: Vec::new(), help: None }
    }

    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    #[must_use]
    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push(Label { span, text: text.into() });
        self
    }

    #[must_use]
    pub fn help(self, text: impl Into<String>) -> Self {
        Self { help: Some(text.into()), ..self }
    }

    #[must_use]
    pub fn maybe_help(self, text: Option<String>) -> Self {
        Self { help: text.or(self.help), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// The candidate that `misspelt` most likely stands for, if any is close.
pub fn nearest_name<S: AsRef<str>>(misspelt: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let wanted = misspelt.to_lowercase();
    let length = wanted.chars().count();
    let allowed = (length / 3).max(usize::from(length > 2));
    candidates
        .into_iter()
        .filter(|name| name.as_ref() != misspelt && name.as_ref().chars().count().abs_diff(length) <= allowed)
        .map(|name| (strsim::osa_distance(&wanted, &name.as_ref().to_lowercase()), name))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, name)| name)
}
