//! Errors for punctuation and forms that are right in Python, Rust or C, with the way to write them in Aner.

use aner_source::Diagnostic;

use super::Failure;
use crate::lex::Token::{self, *};

/// An error's code, message and help.
type Advice = (&'static str, &'static str, &'static str);

const FOREIGN: &str = "foreign-syntax";
const MISPLACED: &str = "unexpected-token";
const CLOSURE: Advice = (FOREIGN, "a closure starts with `fn`", "write `fn(x) { x * 2 }`");
const SLICE: Advice = (FOREIGN, "a range needs both of its ends", "a slice is written `xs[1:]` or `xs[:3]`");
const C_LOOP: Advice =
    (FOREIGN, "a `for` loop takes a name, `in`, and something to go through", "write `for i in 0..n { … }`");

impl Failure<'_> {
    pub(super) fn habit(&self) -> Option<Diagnostic> {
        self.point_without_digit().or_else(|| self.label_with_equals()).or_else(|| {
            let kinds = [
                Self::doubled_symbol,
                Self::in_declaration,
                Self::in_type,
                Self::in_match,
                Self::in_statement,
                Self::before_operand,
                Self::after_operand,
            ];
            let (code, message, help) = kinds.iter().find_map(|kind| kind(self))?;
            Some(Diagnostic::error(code, message).label(self.span(0), "").help(help))
        })
    }

    fn starts_with(&self, token: Token) -> bool {
        self.token(self.first() + isize::from(self.token(self.first()) == Pub)) == token
    }

    fn point_without_digit(&self) -> Option<Diagnostic> {
        let around = |first: isize| self.span(first).to(self.span(first + 1));
        match (self.token(-2), self.token(-1), self.token(0), self.token(1)) {
            (_, _, Dot, Number) => Some(self.bare_point(around(0), &format!("0.{}", self.word(1)))),
            (Number, Dot, next, _) if next != Number => {
                Some(self.bare_point(around(-2), &format!("{}.0", self.word(-2))))
            }
            (_, Dot, Number, _) if !self.touches_previous(-1) => {
                Some(self.bare_point(around(-1), &format!("0.{}", self.word(0))))
            }
            (Number, Dot, Number, _) => None,
            (_, Dot, Number, _) => Some(
                Diagnostic::error(FOREIGN, "a tuple's element is read with an index")
                    .label(around(-1), "")
                    .help(format!("write `[{:.20}]`", self.word(0))),
            ),
            _ => None,
        }
    }

    fn label_with_equals(&self) -> Option<Diagnostic> {
        let fits = self.token(0) == Assign
            && self.token(-1) == Name
            && matches!(self.token(-2), OpenParen | Comma)
            && self.expects(":")
            && self.expects(")")
            && self.follows_operand();
        fits.then(|| {
            Diagnostic::error(FOREIGN, "an argument's label is followed by `:`, not `=`")
                .label(self.span(0), "")
                .help(format!("write `{}: …`", self.word(-1)))
        })
    }

    /// Two tokens that are one in another language.
    fn doubled_symbol(&self) -> Option<Advice> {
        let pair = |first, second, offset: isize| {
            self.token(offset - 1) == first && self.token(offset) == second && self.touches_previous(offset)
        };
        let near = |first, second| (-1..=1).any(|offset| pair(first, second, offset));
        Some(match () {
            () if near(Plus, Plus) => ("foreign-operator", "Aner has no `++` operator", "write `n += 1`"),
            () if pair(Minus, Minus, -1) => ("foreign-operator", "Aner has no `--` operator", "write `n -= 1`"),
            () if near(Colon, Colon) => {
                (FOREIGN, "the parts of a path are joined by `.`, not `::`", "write `Op.Leaf` or `nn.zeros`")
            }
            () if near(Colon, Assign) => {
                ("foreign-operator", "Aner has no `:=` operator", "declare the name first: `let n = 1`")
            }
            () if pair(Question, Dot, 1) => {
                ("foreign-operator", "Aner has no `?.` operator", "write `if let value = optional { … }`")
            }
            () if self.token(-1) == Name && self.token(0) == String && self.touches_previous(0) => (
                FOREIGN,
                "the only prefix of a string is `f`",
                "in `\"\"\"…\"\"\"` a backslash is plain text, and `.bytes()` gives the bytes",
            ),
            () => return None,
        })
    }

    fn in_declaration(&self) -> Option<Advice> {
        let declares_variable = (self.starts_with(Let) || self.starts_with(Var)) && self.expects("=");
        Some(match (self.container(), self.token(0)) {
            (Some(Struct | Enum | Interface), Pub) if self.at == 0 => {
                (MISPLACED, "a field or a method takes no `pub`", "those of a `pub` type are all visible")
            }
            (Some(Struct), Name) if self.at == 0 && self.token(1) == Colon => {
                (FOREIGN, "a field is declared with `let` or `var`", "write `let width: Int`")
            }
            (Some(Struct | Interface), Comma) if self.expects("end") => (
                FOREIGN,
                "fields and methods are not separated by commas",
                "put each on its own line, or write `;` between them",
            ),
            (Some(Interface), OpenBrace) => (
                MISPLACED,
                "a method of an interface has no body",
                "each type that satisfies the interface gives its own",
            ),
            (Some(Enum), OpenBrace) if self.at == 1 => {
                (FOREIGN, "a variant's fields go in parentheses", "write `Scale(by: Float)`")
            }
            (Some(Enum), Assign) => {
                (FOREIGN, "a variant has no number of its own", "give the enum a method that returns one with `match`")
            }
            (_, OpenParen | Colon) if self.token(-2) == Struct && self.token(1) != End => (
                FOREIGN,
                "a struct has no base type, and its fields go in braces",
                "write `struct Point { let x: Float }`",
            ),
            (_, End) if declares_variable => (
                "missing-value",
                "a variable needs a value",
                "write `= value`; for one that comes later, `var best: Int? = none`",
            ),
            (_, Ampersand) if self.expects_parameter() || self.expects_type() => (
                FOREIGN,
                "there are no reference types",
                "leave out the `&`: lists, maps, structs and tensors are always shared",
            ),
            (_, Name) if self.token(-1) == Name && self.expects(":") && self.expects("=") && self.expects(")") => {
                (FOREIGN, "a parameter's type follows its name", "write `width: Int`")
            }
            (_, Star | StarStar) if self.expects_parameter() => {
                (FOREIGN, "a function takes a fixed list of parameters", "take a list, or give parameters defaults")
            }
            (_, Colon | FatArrow) if self.expects("->") && self.token(1) == Name && self.token(2) != OpenParen => {
                (FOREIGN, "a result's type follows `->`", "write `fn double(x: Int) -> Int { x * 2 }`")
            }
            (_, Comma) if self.starts_with(Import) => {
                (FOREIGN, "an `import` names one module", "write an `import` for each")
            }
            (_, String | Star | OpenBrace) if self.starts_with(Import) => (
                FOREIGN,
                "an `import` names a module by its path",
                "`import models.mlp` reads `models/mlp.aner`, and binds `mlp`",
            ),
            _ => return None,
        })
    }

    fn in_type(&self) -> Option<Advice> {
        let after_type = self.expects("?") && !self.follows_operand();
        let in_shape = self.expects_type() && self.expects("number");
        Some(match self.token(0) {
            Less if self.expects("[") && !self.follows_operand() => {
                (FOREIGN, "type arguments go in square brackets", "write `List[Int]` or `fn first[T](…)`")
            }
            Coalesce if after_type => (MISPLACED, "a nested optional needs parentheses", "write `(Int?)?`"),
            Bar if after_type => (
                FOREIGN,
                "there are no unions of types",
                "an optional is written `Int?`; for other choices, declare an `enum`",
            ),
            Slash if after_type => (MISPLACED, "a size is divided with `//`", "write `Tensor[width // heads]`"),
            Minus | Star | Question | NoneValue if in_shape => (
                FOREIGN,
                "a size that may be anything is written `_`",
                "write `Tensor[_, 784]`; `...` stands for any dimensions",
            ),
            OpenBracket if self.expects_type() => {
                (FOREIGN, "a list's type is written `List[T]`", "write `List[Int]`, or for a map `Map[String, Int]`")
            }
            _ => return None,
        })
    }

    fn in_match(&self) -> Option<Advice> {
        if self.container() != Some(Match) {
            return None;
        }
        Some(match self.token(0) {
            Arrow | Colon | Assign if self.expects("=>") => {
                (FOREIGN, "a pattern is followed by `=>`", "write `0 => \"zero\"`")
            }
            Colon if self.expects(")") && !self.follows_operand() => (
                FOREIGN,
                "a pattern takes a variant's fields by position",
                "write `Op.Scale(by)`, with `_` for a field that is not needed",
            ),
            Range | RangeInclusive if self.expects("=>") => {
                (FOREIGN, "a range is not a pattern", "use a guard: `n if n in 1..10 => …`")
            }
            Comma | Or if self.expects("=>") => {
                (FOREIGN, "alternative patterns are joined by `|`", "write `1 | 2 => …`")
            }
            Else if self.token(1) == FatArrow => {
                (FOREIGN, "the arm for everything else starts with `_`", "write `_ => …`")
            }
            Assign | Update | Let | Var | For | While
                if self.open_bracket().is_none() && self.at > 0 && !self.expects("=>") =>
            {
                (MISPLACED, "a statement in a match arm needs braces", "write `pattern => { total += 1 }`")
            }
            _ => return None,
        })
    }

    fn in_statement(&self) -> Option<Advice> {
        let outermost = self.open_bracket().is_none();
        let next_line = self.text[self.span(0).end as usize..].trim_start();
        Some(match self.token(0) {
            Colon if self.expects("{") => (
                FOREIGN,
                "a block goes in braces, not after `:`",
                "write `{` here, and `}` after the block's last line",
            ),
            End if self.expects("{") && next_line.starts_with('{') => (
                "brace-on-next-line",
                "a block's `{` goes on this line",
                "a new line ends the statement; move the `{` up",
            ),
            _ if self.expects("catch") => (MISPLACED, "a `try` needs a `catch`", "write `try { … } catch error { … }`"),
            _ if self.token(-1) == Catch => (
                MISPLACED,
                "`catch` is followed by a name for the error",
                "write `catch error { … }`, or `catch _ { … }`",
            ),
            _ if self.token(-1) == NoGrad => (FOREIGN, "`no_grad` is followed by a block", "write `no_grad { … }`"),
            Let if self.token(-1) == While => {
                (FOREIGN, "there is no `while let`", "write `while true { if let x = next() { … } else { break } }`")
            }
            In if self.starts_with(For) && self.expects(")") => {
                (FOREIGN, "the head of a `for` loop has no parentheses", "write `for item in items { … }`")
            }
            _ if self.starts_with(For)
                && self.token(self.first() + 1) == OpenParen
                && self.statement.iter().any(|lexeme| lexeme.text(self.text) == ";")
                && !self.follows_operand() =>
            {
                C_LOOP
            }
            Assign if self.expects("in") && !self.follows_operand() => C_LOOP,
            Assign if self.expects("{") && self.follows_operand() => {
                (MISPLACED, "`=` assigns, and a condition cannot do that", "compare with `==`")
            }
            Assign if self.token(1) == HoleEnd => {
                (FOREIGN, "a hole cannot end in `=`", "write the name too: `f\"loss={loss}\"`")
            }
            Assign | Update if self.follows_operand() => (
                MISPLACED,
                "an assignment is a statement, and has no value",
                "put it on a line of its own, or compare with `==`",
            ),
            Comma
                if outermost && self.container().is_none()
                    || self.token(0) == Comma && self.expects("in") && !self.follows_operand() =>
            {
                (
                    FOREIGN,
                    "a tuple goes in parentheses",
                    "write `(a, b)`, as in `let (a, b) = pair`, `for (i, x) in …` and `return (a, b)`",
                )
            }
            Colon if self.at == 1 && self.token(-1) == Name && self.container().is_none() && self.token(1) != End => {
                (FOREIGN, "a variable is declared with `let` or `var`", "write `let rate: Float = 0.1`")
            }
            Else if self.starts_with(For) || self.starts_with(While) => {
                (FOREIGN, "a loop has no `else`", "keep a `var found = false`, and test it after the loop")
            }
            Else if self.expects("import") || outermost && self.token(-1) != CloseBrace && !self.expects("{") => {
                (MISPLACED, "this `else` follows no `if`", "`else` comes right after the `}` of an `if`")
            }
            _ if self.at == 1 && matches!(self.word(-1), "print" | "assert") && self.follows_operand() => {
                (FOREIGN, "a call needs parentheses", "write `print(x)` or `assert(x > 0, message: \"…\")`")
            }
            _ => return None,
        })
    }

    fn before_operand(&self) -> Option<Advice> {
        if !self.expects_expression() {
            return None;
        }
        Some(match self.token(0) {
            OpenBrace if self.at == 0 && self.token(2) != Colon => (
                "brace-on-next-line",
                "a block cannot stand alone",
                "its `{` goes on the line of its `if`, `for`, `while` or `fn`",
            ),
            OpenBrace
                if !matches!(self.token(-1), If | While | Match | In)
                    && (self.token(2) == Colon || !self.token(-1).is_infix()) =>
            {
                (
                    FOREIGN,
                    "a map goes in square brackets",
                    "write `[\"a\": 1]`, or `[:]` for an empty one; a list is `[1, 2]`",
                )
            }
            HoleEnd | Format if self.token(-1) == HoleStart => (
                MISPLACED,
                "this hole is empty",
                "put the value inside it: `f\"{loss:.4f}\"`; for braces in the text, write `{{}}`",
            ),
            Bar => CLOSURE,
            Range | RangeInclusive => SLICE,
            CloseBracket if self.token(-1) == Range => SLICE,
            At if self.at == 0 => (
                FOREIGN,
                "there are no decorators",
                "call the function; for `@torch.no_grad()`, put the body in `no_grad { … }`",
            ),
            Ellipsis if self.at == 0 => {
                (FOREIGN, "`...` stands only in an index or a shape", "a block may be empty: `{}`")
            }
            token if token.is_infix() && self.at == 0 => (
                "operator-starts-line",
                "a statement cannot start with an operator",
                "to continue the line above, end it with the operator, or put both lines in `( )`",
            ),
            Plus if !self.token(-1).is_infix() => ("foreign-operator", "Aner has no unary `+`", "leave it out"),
            Star | StarStar if matches!(self.token(-1), OpenParen | OpenBracket | Comma) => {
                (FOREIGN, "a list cannot be spread with `*`", "pass the list itself, or join lists with `+`")
            }
            Ampersand if !self.token(-1).is_infix() => (
                FOREIGN,
                "there is no `&` for references",
                "leave it out: lists, maps, structs and tensors are always shared",
            ),
            Return | Break | Continue if self.at > 0 => (
                MISPLACED,
                "this stands only as a statement or as a match arm",
                "put it in a block: `if done { return }`",
            ),
            _ => return None,
        })
    }

    fn after_operand(&self) -> Option<Advice> {
        if !self.follows_operand() {
            return None;
        }
        let bracket = self.open_bracket().map(|offset| self.token(offset));
        let later = |token| self.statement[self.at..].iter().any(|lexeme| lexeme.token == token);
        Some(match self.token(0) {
            If if later(Else) && !later(OpenBrace) => {
                (FOREIGN, "a conditional value starts with `if`", "write `if condition { a } else { b }`")
            }
            Question if later(Colon) => {
                (FOREIGN, "Aner has no `? :` operator", "write `if condition { a } else { b }`")
            }
            Question => (
                "foreign-operator",
                "Aner has no `?` operator",
                "errors pass up by themselves; for an optional, use `??`, `if let` or `.unwrap()`",
            ),
            For if bracket == Some(OpenParen) => {
                (FOREIGN, "a comprehension goes in square brackets", "write `[x * x for x in xs]`")
            }
            For if bracket == Some(OpenBracket) => (
                FOREIGN,
                "a comprehension makes a list, from one element",
                "fill a map in a `for` loop; a tuple goes in parentheses",
            ),
            As => (FOREIGN, "`as` does not convert", "call the type: `Float(n)`; for a tensor, `t.to(\"Float32\")`"),
            FatArrow | Arrow if self.container() != Some(Match) && self.token(1) != End => CLOSURE,
            OpenBrace if self.token(-1) == Name && self.token(2) == Colon => {
                (FOREIGN, "a struct is built by calling it", "write `Point(x: 1.0, y: 2.0)`")
            }
            String | TemplateStart if matches!(self.token(-1), String | TemplateEnd) => {
                (FOREIGN, "strings side by side are not joined", "put `+` or `,` between them")
            }
            Return | Break | Continue if self.expects("{") => {
                (FOREIGN, "a block needs braces, even for one statement", "write `if done { return }`")
            }
            _ => return None,
        })
    }
}
