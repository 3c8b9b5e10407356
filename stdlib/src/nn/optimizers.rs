//! How the functions that walk a model talk to an `optim.Optimizer` inside it, whether built in or a program's own.

use std::cell::RefCell;

use aner_vm::{Map, NativeCall, Owned, Record, Ty, Value};

use crate::native::Result;

thread_local! {
    /// Optimizers that are being asked. One that answers with `nn.state(self)` is then walked like any struct.
    static ASKED: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

/// The compiler keeps methods only for the types that satisfy `optim.Optimizer`.
pub fn is_optimizer(record: &Record) -> bool {
    record.layout().method("state").is_some() && !ASKED.with_borrow(|asked| asked.contains(&record.id()))
}

pub fn state(call: &NativeCall, optimizer: &Record, map_type: Ty) -> Result<Map> {
    Ok(ask(call, optimizer, "state", &[], map_type)?.get())
}

pub fn load_state(call: &NativeCall, optimizer: &Record, state: Map) -> Result<()> {
    ask(call, optimizer, "load_state", &[Owned::new(state.ty(), state).value()], Ty::UNIT).map(drop)
}

fn ask(call: &NativeCall, optimizer: &Record, method: &str, arguments: &[Value], result: Ty) -> Result<Owned> {
    ASKED.with_borrow_mut(|asked| asked.push(optimizer.id()));
    let answer = call.call_method(optimizer, method, arguments, result);
    ASKED.with_borrow_mut(Vec::pop);
    answer
}
