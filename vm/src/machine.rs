//! Shared state.
#![allow(dead_code)]
use std::{any::Any, cell::Cell, rc::Rc};
use crate::{heap::Object, *};
pub(crate) struct Tables { pub types: Vec<Ty>, pub declared: Vec<Cell<Word>>, pub globals: Vec<Cell<Word>> }
pub(crate) struct Machine { pub state: Rc<dyn Any> }
impl Machine {
    pub fn new(_: JitMode, state: Rc<dyn Any>) -> Machine { Machine { state } }
    pub fn tables(&self) -> &Tables { todo!() }
    pub fn load(_: &Rc<Machine>, _: &aner_bytecode::Program, _: &dyn Fn(aner_bytecode::NativeId) -> NativeFn) { todo!() }
    pub fn call_from_rust(&self, _: usize, _: Option<&Object>, _: &[Value], _: Ty) -> Result<Owned, Error> { todo!() }
}
