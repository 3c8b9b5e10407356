//! The run-time checks of shape annotations.

use std::rc::Rc;

use aner_bytecode::Reg;

use super::Lowered;
use super::emitter::Emitter;
use crate::hir::{ShapeEntry, ShapeRule, SizeName};
use crate::library::Support;
use crate::types::Ty;

impl Emitter<'_> {
    pub fn check_shape(&mut self, rule: &ShapeRule, ty: Ty, value: &[Reg]) -> Lowered<()> {
        let arguments = self.checker.types.arguments(ty);
        match rule {
            ShapeRule::Tensor { entries, annotation } => self.check_tensor(entries, annotation, value[0])?,
            ShapeRule::Optional(inner) => {
                let absent = self.code.label();
                self.code.branch(value[0], false, absent);
                self.check_shape(inner, arguments[0], &value[1..])?;
                self.code.place(absent);
            }
            ShapeRule::List(inner) => self.check_each(inner, arguments[0], value[0])?,
            ShapeRule::Map(values, inner) => {
                let list = self.call_function(*values, &arguments, value)?[0];
                self.check_each(inner, arguments[1], list)?;
            }
            ShapeRule::Tuple(rules) => {
                let parts = self.tuple_parts(ty, value)?;
                for (index, rule) in rules {
                    self.check_shape(rule, parts[*index].0, &parts[*index].1)?;
                }
            }
        }
        Ok(())
    }

    fn check_each(&mut self, rule: &ShapeRule, element: Ty, list: Reg) -> Lowered<()> {
        self.each_element(list, element, &mut |this, item, _| this.check_shape(rule, element, item))
    }

    fn check_tensor(&mut self, entries: &[ShapeEntry], annotation: &Rc<str>, tensor: Reg) -> Lowered<()> {
        let ellipsis = entries.iter().position(|entry| matches!(entry, ShapeEntry::Ellipsis));
        let annotation = self.string(annotation.clone());
        let rank = self.code.int((entries.len() - usize::from(ellipsis.is_some())) as i64);
        let at_least = self.code.int(ellipsis.is_some().into());
        self.call_support(Support::CheckRank, &[], &[&[tensor, rank, at_least, annotation]])?;
        for (position, entry) in entries.iter().enumerate() {
            let from_end = if ellipsis.is_some_and(|ellipsis| position > ellipsis) { entries.len() } else { 0 };
            let (dim, done) = (position as i64 - from_end as i64, self.code.label());
            let (size, text) = match entry {
                ShapeEntry::Any | ShapeEntry::Ellipsis => continue,
                ShapeEntry::Name(name, text) => {
                    let already_bound = self.code.label();
                    self.code.branch(self.locals[&name.is_bound][0], true, already_bound);
                    self.bind_size(*name, tensor, dim)?;
                    self.code.jump(done);
                    self.code.place(already_bound);
                    (self.locals[&name.size][0], text)
                }
                ShapeEntry::Size { value, needs, text } => {
                    for name in needs {
                        self.code.branch(self.locals[&name.is_bound][0], false, done);
                    }
                    (self.lower(value)?[0], text)
                }
            };
            let (dim, text) = (self.code.int(dim), self.string(text.clone()));
            self.call_support(Support::CheckSize, &[], &[&[tensor, dim, size, annotation, text]])?;
            self.code.place(done);
        }
        Ok(())
    }

    fn bind_size(&mut self, name: SizeName, tensor: Reg, dim: i64) -> Lowered<()> {
        let (dim, yes) = (self.code.int(dim), self.code.int(1));
        let size = self.call_support(Support::TensorSize, &[], &[&[tensor, dim]])?[0];
        self.code.moves(&[self.locals[&name.size][0], self.locals[&name.is_bound][0]], &[size, yes]);
        Ok(())
    }
}
