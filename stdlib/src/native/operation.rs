//! Names what a native call does, as a user thinks of it, for a profile.

use aner_compiler::library::{Support, TensorOperator};
use aner_vm::NativeCall;

use super::NATIVES;

/// A native and, for the one behind all tensor operators, which operator.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Operation(pub u32);

const OPERATORS: u32 = TensorOperator::ALL.len() as u32;

fn is(name: &str, support: Support) -> bool {
    name == support.path().1
}

impl Operation {
    pub fn of(call: &NativeCall) -> Operation {
        let id = call.id();
        let operator = if is(NATIVES[id.index()].name, Support::TensorBinary) { call.get::<i64>(0) as u32 } else { 0 };
        Operation(id.0 * OPERATORS + operator)
    }

    pub fn name(self) -> &'static str {
        match NATIVES[(self.0 / OPERATORS) as usize].name {
            name if is(name, Support::TensorBinary) => TensorOperator::ALL[(self.0 % OPERATORS) as usize].symbol(),
            name if is(name, Support::RunFormula) => "(element-wise expression)",
            name if is(name, Support::UpdateByFormula) || is(name, Support::TensorUpdate) => "(update in place)",
            name if is(name, Support::Print) => "print",
            name => name,
        }
    }
}
