//! What the grammar's actions call to make nodes. It bounds the tree's depth, so that later passes may recurse.

mod literals;
mod operators;

use std::ops::Deref;
use std::rc::Rc;

use aner_source::{Diagnostic, FileId, Span};
pub use operators::Chain;
use rustc_hash::FxHashMap;

use crate::ast::*;

const MAX_DEPTH: usize = 20_000;

pub type Unboxed<B> = <B as Deref>::Target;

pub enum Parsed {
    Statement(Box<Stmt>),
    Signature(Box<Signature>),
}

pub struct Builder<'text> {
    file: FileId,
    text: &'text str,
    names: FxHashMap<&'text str, Name>,
    /// The start and depth of each node that has no parent yet. Nodes are made children first, from left to right.
    orphans: Vec<(u32, usize)>,
    too_deep: Option<Span>,
    operators: Vec<operators::Waiting>,
    /// Each `9223372036854775808` that has not met its minus sign.
    unnegated: Vec<Span>,
    errors: Vec<Diagnostic>,
}

impl<'text> Builder<'text> {
    pub fn new(file: FileId, text: &'text str) -> Self {
        Self {
            file,
            text,
            names: FxHashMap::with_capacity_and_hasher((text.len() / 64).min(1024), Default::default()),
            orphans: Vec::new(),
            too_deep: None,
            operators: Vec::new(),
            unnegated: Vec::new(),
            errors: Vec::new(),
        }
    }

    /// Ends a run of the parser, and returns the mistakes that did not stop it.
    pub fn finish(&mut self) -> Vec<Diagnostic> {
        self.orphans.clear();
        self.operators.clear();
        self.errors.extend(self.unnegated.drain(..).map(literals::too_large));
        self.errors.extend(self.too_deep.take().map(|span| {
            Diagnostic::error("nested-too-deeply", format!("this expression is nested more than {MAX_DEPTH} deep"))
                .label(span, "the limit is passed here")
                .help("each operator, call and `else if` of a chain is one level; split the chain, or use a loop")
        }));
        std::mem::take(&mut self.errors)
    }

    pub fn span(&self, start: u32, end: u32) -> Span {
        Span { file: self.file, start, end }
    }

    fn slice(&self, start: u32, end: u32) -> &'text str {
        &self.text[start as usize..end as usize]
    }

    pub fn ident(&mut self, start: u32, end: u32) -> Ident {
        let text = self.slice(start, end);
        Ident { name: self.names.entry(text).or_insert_with(|| text.into()).clone(), span: self.span(start, end) }
    }

    /// Records a node that stands `levels` above its children. If it is refused, the caller makes a leaf instead.
    fn admit(&mut self, start: u32, end: u32, levels: usize) -> bool {
        let mut depth = levels;
        while let Some((_, child)) = self.orphans.pop_if(|(child_start, _)| *child_start >= start) {
            depth = depth.max(child + levels);
        }
        let fits = depth <= MAX_DEPTH;
        if !fits && self.too_deep.is_none() {
            self.too_deep = Some(self.span(self.text.floor_char_boundary(end as usize - 1) as u32, end));
        }
        self.orphans.push((start, if fits { depth } else { 1 }));
        fits
    }

    pub fn expr(&mut self, kind: ExprKind, start: u32, end: u32) -> Box<Expr> {
        let levels = if let ExprKind::Comprehension { clauses, .. } = &kind { clauses.len() } else { 1 };
        let kind = if self.admit(start, end, levels) { kind } else { ExprKind::Tuple(Vec::new()) };
        Box::new(Expr { kind, span: self.span(start, end) })
    }

    pub fn name(&mut self, start: u32, end: u32) -> Box<Expr> {
        let name = self.ident(start, end).name;
        self.expr(ExprKind::Name(name), start, end)
    }

    pub fn stmt(&self, kind: StmtKind, start: u32, end: u32) -> Box<Stmt> {
        Box::new(Stmt { kind, span: self.span(start, end) })
    }

    pub fn ty(&mut self, kind: TypeKind, start: u32, end: u32) -> Box<Type> {
        let kind = if self.admit(start, end, 1) { kind } else { TypeKind::Tuple(Vec::new()) };
        Box::new(Type { kind, span: self.span(start, end) })
    }

    /// Patterns nest only through brackets, whose depth is already bounded.
    pub fn pattern(&self, kind: PatternKind, start: u32, end: u32) -> Box<Pattern> {
        Box::new(Pattern { kind, span: self.span(start, end) })
    }

    pub fn named_pattern(&self, path: Vec<Ident>, fields: Option<Vec<Pattern>>, start: u32, end: u32) -> Box<Pattern> {
        let kind = match (path.as_slice(), &fields) {
            ([only], None) if &*only.name == "_" => PatternKind::Wildcard,
            ([only], None) => PatternKind::Name(only.name.clone()),
            _ => PatternKind::Variant { path, fields },
        };
        self.pattern(kind, start, end)
    }
}

/// One item in the body of a struct, an enum or an interface.
pub enum Member {
    Field(Box<Field>),
    Variant(Variant),
    Method(Rc<Function>),
    Skipped,
}

impl Member {
    pub fn method(name: Ident, signature: Signature, body: Option<Block>) -> Box<Self> {
        Box::new(Self::Method(Rc::new(Function { public: false, name, signature, body })))
    }

    /// Sorts the members into an empty `kind`.
    pub fn declare(
        name: Ident,
        params: Option<Vec<TypeParam>>,
        mut kind: TypeDeclKind,
        members: Vec<Self>,
    ) -> Box<TypeDecl> {
        let mut methods = Vec::new();
        for member in members {
            match (member, &mut kind) {
                (Self::Field(field), TypeDeclKind::Struct(fields)) => fields.push(*field),
                (Self::Variant(variant), TypeDeclKind::Enum(variants)) => variants.push(variant),
                (Self::Method(method), _) => methods.push(method),
                (Self::Skipped, _) => {}
                (Self::Field(_) | Self::Variant(_), _) => unreachable!("the grammar gives each type its own members"),
            }
        }
        Box::new(TypeDecl { public: false, name, type_params: params.unwrap_or_default(), kind, methods })
    }
}
