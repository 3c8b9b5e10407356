//! Errors about words: another language's keyword, which is a plain name here, and Aner's keyword used as a name.

use aner_source::{Diagnostic, nearest_name};

use super::Failure;
use crate::lex::Token;

/// For a word that starts a statement in another language.
fn statement_advice(word: &str) -> Option<&'static str> {
    Some(match word {
        "def" | "function" | "func" | "fun" | "void" => {
            "declare a function with `fn`: `fn double(x: Int) -> Int { x * 2 }`"
        }
        "class" => "declare a `struct`; a model needs no base class, only `fn forward(self, …)`",
        "impl" => "methods go inside the `struct` or `enum`, which satisfies an interface just by having them",
        "trait" | "protocol" => "declare an `interface`",
        "from" | "use" | "using" => {
            "import the module, as in `import aner.nn`, and name its items through it: `nn.Linear`"
        }
        "const" | "val" | "static" | "final" | "auto" | "mut" => {
            "declare a constant with `let`, and a variable with `var`"
        }
        "int" | "float" | "double" | "bool" | "char" | "long" | "string" => {
            "declare with `let`, `var` or `fn`; the type follows the name: `let n: Int = 0`"
        }
        "raise" | "throw" => "raise an error with `fail(\"message\")`",
        "switch" => "write `match value { 1 => …, _ => … }`",
        "case" | "default" => "an arm of a `match` is written `pattern => value`, and `_` fits everything",
        "loop" | "do" => "write `while true { … }`, and leave it with `break`",
        "foreach" => "write `for item in items { … }`",
        "del" | "delete" => "a value is released when nothing refers to it; lists and maps have `remove`",
        "global" | "nonlocal" => "a function can assign to any `var` that it sees",
        "public" | "export" => "write `pub`",
        "private" => "whatever lacks `pub` is private to its module",
        _ => return continuation_advice(word),
    })
}

/// For a word that follows a block in another language.
fn continuation_advice(word: &str) -> Option<&'static str> {
    Some(match word {
        "elif" | "elsif" | "elseif" => "write `else if`",
        "except" | "rescue" => "write `catch error { … }`, and look at `error.kind`",
        "finally" => "put the statements after the `catch` block",
        _ => return None,
    })
}

/// For a word that stands before an operand in another language.
fn prefix_advice(word: &str) -> Option<&'static str> {
    Some(match word {
        "lambda" => "write a closure: `fn(x) { x * 2 }`",
        "new" => "a struct is built by calling it: `Point(1.0, 2.0)`",
        "mut" => "a variable that changes is declared with `var`: `var total = 0`",
        _ => return None,
    })
}

/// For a word that follows an operand in another language.
fn infix_advice(word: &str) -> Option<&'static str> {
    Some(match word {
        "is" => "compare with `==` or `!=`, as in `x == none`",
        "then" | "do" => "a block goes in braces: `if ready { … }`",
        "mod" => "write `%`",
        "xor" => "write `^`, or for two Bools `!=`",
        "step" | "by" => "write `range(start, stop, step: 2)`",
        _ => return continuation_advice(word),
    })
}

const STATEMENT_KEYWORDS: [&str; 12] =
    ["enum", "fn", "for", "if", "import", "interface", "let", "match", "no_grad", "return", "struct", "while"];

impl Failure<'_> {
    pub(super) fn foreign_word(&self) -> Option<Diagnostic> {
        let first = self.first() + isize::from(self.token(self.first()) == Token::Pub);
        let used_as_name =
            matches!(self.token(first + 1), Token::Assign | Token::Update | Token::Dot | Token::FatArrow)
                || self.token(first + 1) == Token::Colon && self.token(first + 2) != Token::End;
        let called =
            self.token(first + 1).opens() && self.touches_previous(first + 1) && self.token(0) != Token::OpenBrace;
        let at_start =
            statement_advice(self.word(first)).filter(|_| !used_as_name && !called).map(|help| (first, help));
        let before_operand = matches!(self.token(0), Token::Name | Token::OpenParen | Token::SelfValue | Token::Colon);
        let (offset, help) = at_start
            .or_else(|| prefix_advice(self.word(-1)).filter(|_| before_operand).map(|help| (-1, help)))
            .or_else(|| infix_advice(self.word(0)).filter(|_| self.follows_operand()).map(|help| (0, help)))
            .map(|(offset, help)| (offset, help.to_owned()))
            .or_else(|| self.misspelt_keyword(first))?;
        let message = format!("`{}` is not a keyword in Aner", self.word(offset));
        Some(Diagnostic::error("foreign-keyword", message).label(self.span(offset), "").help(help))
    }

    fn misspelt_keyword(&self, first: isize) -> Option<(isize, String)> {
        if first != -1 || self.token(first) != Token::Name || !matches!(self.token(0), Token::Name | Token::OpenBrace) {
            return None;
        }
        nearest_name(self.word(first), STATEMENT_KEYWORDS).map(|keyword| (first, format!("did you mean `{keyword}`?")))
    }

    pub(super) fn keyword_as_name(&self) -> Option<Diagnostic> {
        let is_label = |offset: isize| {
            self.token(offset + 1) == Token::Colon && matches!(self.token(offset - 1), Token::OpenParen | Token::Comma)
        };
        let is_assigned = |offset: isize| {
            offset == self.first()
                && self.token(offset) != Token::Let
                && matches!(self.token(offset + 1), Token::Assign | Token::Update)
        };
        let is_declared = self.expects("name") && !self.expects_expression() && !self.expects_type() && self.at > 0;
        let offset = match self.token(0).is_keyword() {
            true if is_declared || is_label(0) || is_assigned(0) => 0,
            _ if self.token(-1).is_keyword() && (is_label(-1) || is_assigned(-1)) => -1,
            _ => return None,
        };
        let word = self.word(offset);
        let help = match (self.token(offset - 1), word) {
            (Token::Dot, "var") => "PyTorch's `var` is called `variance`".into(),
            (Token::Dot, "no_grad") => "write a block: `no_grad { … }`".into(),
            (Token::Dot, "and" | "or" | "not") => "on tensors, use the operators `&`, `|` and `~`".into(),
            (Token::Let, "var") => "write `var` alone".into(),
            _ => format!("choose another name, such as `{word}_`"),
        };
        let error = Diagnostic::error("keyword-as-name", format!("`{word}` is a keyword, so it cannot be a name"));
        Some(error.label(self.span(offset), "").help(help))
    }
}
