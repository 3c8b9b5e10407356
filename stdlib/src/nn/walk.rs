//! The walk over everything that a model holds. It keeps its own stack, as a model may be nested to any depth.

use aner_vm::{Form, Owned, Ty, Value, View};
use rustc_hash::FxHashSet;

use super::absent::is_absent;
use super::optimizers::is_optimizer;
use crate::native::Result;
use crate::text::show;

/// A field of this name adds nothing to the names of what it holds.
const NAMELESS_FIELD: &str = "children";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Scope {
    /// Enters each object once.
    #[default]
    Everything,
    /// Enters each object once, but no optimizer.
    Parameters,
    /// Enters a shared object under each of its names, unless it leads to a cycle, but no optimizer.
    State,
}

/// Where the walk is.
pub struct Place<'a> {
    /// PyTorch's dotted name.
    pub name: &'a str,
    /// Whether the way here leads through a field that starts with `_`.
    pub is_private: bool,
}

/// Visits each tensor and each struct in `model`, in order. Closures hide what they hold.
pub fn walk(model: Value, scope: Scope, mut visit: impl FnMut(Place, View) -> Result<()>) -> Result<()> {
    let mut walk = Walk { scope, ..Walk::default() };
    let mut next = Some((model.to_owned(), false));
    while let Some((value, is_private)) = next {
        aner_runtime::interrupt::check()?;
        let view = unwrapped(value.view());
        if walk.enter(view, is_private)? && matches!(view, View::Tensor(_) | View::Record(_)) {
            visit(Place { name: &walk.name, is_private }, view)?;
        }
        next = walk.advance();
    }
    Ok(())
}

#[derive(Default)]
struct Walk {
    scope: Scope,
    name: String,
    path: Vec<Open>,
    on_path: FxHashSet<u64>,
    /// Objects that are not entered again, with whether they were met as private.
    finished: FxHashSet<(u64, bool)>,
    /// An optimizer counts as a tensor.
    tensors: usize,
    cycles: usize,
}

/// A value whose parts are being walked.
struct Open {
    object: Option<u64>,
    parts: std::vec::IntoIter<Part>,
    name_length: usize,
    is_private: bool,
    /// The walk's counts when this was entered.
    tensors: usize,
    cycles: usize,
}

struct Part {
    name: Option<String>,
    is_private: bool,
    value: Owned,
}

impl Walk {
    /// Whether the value is to be visited.
    fn enter(&mut self, view: View, is_private: bool) -> Result<bool> {
        let object = match view {
            View::List(list) if may_hold_model(list.element_type()) => Some(list.id()),
            View::Map(map) if may_hold_model(map.entry_types().1) => Some(map.id()),
            View::Record(record) if self.scope == Scope::Everything || !is_optimizer(record) => Some(record.id()),
            View::Tuple(_) => None,
            View::Tensor(tensor) if is_absent(tensor) => return Ok(false),
            _ => {
                self.tensors += usize::from(matches!(view, View::Tensor(_) | View::Record(_)));
                return Ok(true);
            }
        };
        if let Some(object) = object {
            if self.finished.contains(&(object, is_private)) {
                return Ok(false);
            }
            if !self.on_path.insert(object) {
                self.cycles += 1;
                return Ok(false);
            }
        }
        let (parts, name_length) = (parts_of(view)?.into_iter(), self.name.len());
        self.path.push(Open { object, parts, name_length, is_private, tensors: self.tensors, cycles: self.cycles });
        Ok(true)
    }

    /// Moves to the next part, and gives it with whether it is private.
    fn advance(&mut self) -> Option<(Owned, bool)> {
        loop {
            let open = self.path.last_mut()?;
            self.name.truncate(open.name_length);
            if let Some(part) = open.parts.next() {
                if let Some(name) = &part.name {
                    self.name.extend([if open.name_length == 0 { "" } else { "." }, name]);
                }
                return Some((part.value, open.is_private || part.is_private));
            }
            if let Some(object) = open.object {
                self.on_path.remove(&object);
                if self.scope != Scope::State || open.tensors == self.tensors || open.cycles != self.cycles {
                    self.finished.insert((object, open.is_private));
                }
            }
            self.path.pop();
        }
    }
}

fn unwrapped(view: View) -> View {
    match view {
        View::Optional(Some(inner)) => unwrapped(inner.view()),
        _ => view,
    }
}

fn may_hold_model(ty: Ty) -> bool {
    match ty.form() {
        Form::Optional(inner) | Form::List(inner) | Form::Map(_, inner) => may_hold_model(*inner),
        Form::Tuple(members) => members.iter().any(|member| may_hold_model(member.ty)),
        form => matches!(form, Form::Tensor | Form::Struct(_) | Form::Enum(_) | Form::Variant(_) | Form::Interface),
    }
}

fn parts_of(view: View) -> Result<Vec<Part>> {
    let named = |name: String, value| Part { name: Some(name), is_private: false, value };
    let numbered = |(position, value): (usize, Owned)| named(position.to_string(), value);
    Ok(match view {
        View::Tuple(tuple) => tuple.iter().map(Value::to_owned).enumerate().map(numbered).collect(),
        View::List(list) => list.iter().enumerate().map(numbered).collect(),
        View::Map(map) => map.iter().map(|(key, value)| Ok(named(show(key.value())?, value))).collect::<Result<_>>()?,
        View::Record(record) => record
            .fields()
            .filter(|(field, _)| may_hold_model(field.ty))
            .map(|(field, value)| Part {
                name: (field.name != NAMELESS_FIELD).then(|| field.name.clone()),
                is_private: field.name.starts_with('_'),
                value,
            })
            .collect(),
        _ => Vec::new(),
    })
}
