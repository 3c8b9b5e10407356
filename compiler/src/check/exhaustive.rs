//! Finds a value that no arm of a `match` covers, by splitting the first column of the patterns into its cases.

use aner_source::Diagnostic;

use super::Checker;
use crate::hir::{Arm, Expr, ExprKind, Pattern};
use crate::types::{Head, Ty, Tys};

/// The problem is as hard as satisfiability, so the search is cut off.
const FUEL: usize = 5_000_000;

/// Patterns for the remaining columns, with the first column last.
type Row<'a> = Vec<&'a Pattern>;

struct OutOfFuel;

/// One way to build a value of a type that has finitely many.
struct Case {
    name: String,
    fields: Tys,
}

impl Checker {
    pub(super) fn require_exhaustive(&mut self, subject: &Expr, arms: &[Arm]) {
        let rows = arms.iter().filter(|arm| arm.guard.is_none()).map(|arm| vec![&arm.pattern]).collect();
        let (label, help) = match self.uncovered(rows, &[subject.ty], &mut { FUEL }) {
            Ok(None) => return,
            Ok(Some(missing)) if missing[0] == "_" => {
                ("not every value is covered".to_owned(), "add a last arm `_ => …`".to_owned())
            }
            Ok(Some(missing)) => {
                (format!("`{}` is not covered", missing[0]), format!("add an arm `{} => …`", missing[0]))
            }
            Err(OutOfFuel) => ("there are too many cases to tell".to_owned(), "add a last arm `_ => …`".to_owned()),
        };
        let guards =
            if arms.iter().any(|arm| arm.guard.is_some()) { "; an arm with a guard does not count" } else { "" };
        let diagnostic = Diagnostic::error("incomplete-match", "this `match` does not cover every case");
        self.report(diagnostic.label(subject.span, label).help(help + guards));
    }

    /// Spells one value for each column that together no row fits. Like a row, `types` and the result are reversed.
    fn uncovered(&mut self, rows: Vec<Row>, types: &[Ty], fuel: &mut usize) -> Result<Option<Vec<String>>, OutOfFuel> {
        *fuel = fuel.checked_sub(1 + rows.len() * types.len()).ok_or(OutOfFuel)?;
        if rows.iter().any(|row| row.iter().all(|pattern| fits_anything(pattern))) {
            return Ok(None);
        }
        let Some((&ty, rest)) = types.split_last() else { return Ok(Some(Vec::new())) };
        let rows = without_alternatives(rows);
        let is_tested = rows.iter().any(|row| !fits_anything(row[rest.len()]));
        let cases = if is_tested || rows.is_empty() && rest.is_empty() { self.cases(ty) } else { None };
        let Some(cases) = cases.filter(|cases| is_tested || cases.iter().all(|case| case.fields.is_empty())) else {
            let rows = rows.iter().filter_map(|row| specialise(row, None, 0)).collect();
            let missing = self.uncovered(rows, rest, fuel)?;
            return Ok(missing.map(|missing| [missing, vec!["_".to_owned()]].concat()));
        };
        for (index, case) in cases.iter().enumerate() {
            let rows = rows.iter().filter_map(|row| specialise(row, Some(index), case.fields.len())).collect();
            let types: Vec<Ty> = rest.iter().chain(case.fields.iter().rev()).copied().collect();
            if let Some(mut missing) = self.uncovered(rows, &types, fuel)? {
                let fields: Vec<String> = missing.drain(rest.len()..).rev().collect();
                missing.push(match self.types.head(ty) {
                    Head::Optional if index == 1 => fields.concat(),
                    _ if fields.is_empty() => case.name.clone(),
                    _ => format!("{}({})", case.name, fields.join(", ")),
                });
                return Ok(Some(missing));
            }
        }
        Ok(None)
    }

    fn cases(&mut self, ty: Ty) -> Option<Vec<Case>> {
        let case = |name: &str, fields| Case { name: name.to_owned(), fields };
        Some(match self.types.head(ty) {
            Head::Bool => vec![case("false", Tys::new()), case("true", Tys::new())],
            Head::Unit => vec![case("()", Tys::new())],
            Head::Optional => vec![case("none", Tys::new()), case("", self.types.arguments(ty))],
            Head::Tuple => vec![case("", self.types.arguments(ty))],
            Head::Named(decl) => {
                self.items[decl].variants()?;
                let members = self.members(decl);
                let variants = members.constructors.iter().enumerate();
                variants
                    .map(|(index, &variant)| case(&self.items[variant].name.clone(), self.field_types(ty, index)))
                    .collect()
            }
            _ => return None,
        })
    }
}

fn fits_anything(pattern: &Pattern) -> bool {
    matches!(pattern, Pattern::Wildcard | Pattern::Local(_) | Pattern::Variable(_) | Pattern::Unpack(..))
}

fn without_alternatives(mut pending: Vec<Row>) -> Vec<Row> {
    let mut rows = Vec::with_capacity(pending.len());
    while let Some(row) = pending.pop() {
        match row.split_last() {
            Some((Pattern::Or(alternatives, _), rest)) => {
                pending.extend(alternatives.iter().map(|first| [rest, &[first]].concat()))
            }
            _ => rows.push(row),
        }
    }
    rows
}

/// What is left of a row once its first column is known to be this case, or with `None`, one that no row names.
fn specialise<'a>(row: &Row<'a>, case: Option<usize>, field_count: usize) -> Option<Row<'a>> {
    let (&first, rest) = row.split_last()?;
    let (tested, fields): (usize, &[Pattern]) = match first {
        Pattern::None => (0, &[]),
        Pattern::Present(inner) => (1, std::slice::from_ref(&**inner)),
        Pattern::Tuple(fields) => (0, fields),
        Pattern::Variant(index, fields) => (*index, fields),
        Pattern::Equals(literal) => (usize::from(matches!(literal.kind, ExprKind::Int(1))), &[]),
        _ => return Some(rest.iter().copied().chain(std::iter::repeat_n(&Pattern::Wildcard, field_count)).collect()),
    };
    (case == Some(tested)).then(|| rest.iter().copied().chain(fields.iter().rev()).collect())
}
