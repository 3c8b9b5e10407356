//! Tiering.
#![allow(dead_code)]
use crate::{machine::Machine, tables::*, *};
#[derive(Default)] pub(crate) struct Compiled;
pub(crate) struct Jit;
impl Jit {
    pub fn new(_: JitMode) -> Jit { Jit }
    pub fn discard(&self, _: &Tables) {}
    pub fn function_entry(&self, _: &Machine, _: &Loaded) -> Option<unsafe extern "C" fn(i64, *const Word, *mut Word) -> u64> { None }
    pub fn loop_entry(&self, _: &Machine, _: &Loaded, _: usize) -> Option<unsafe extern "C" fn(i64, *mut Word) -> usize> { None }
}
