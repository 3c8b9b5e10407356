//! Checks that each register has the kind that its instruction needs, and that each index is in its table.

use super::require;
use crate::{Call, Callee, Function, Instruction, Kind, Program, Reg, TypeId, TypeKind};

fn entry<T>(table: &[T], index: usize) -> Result<&T, String> {
    table.get(index).ok_or_else(|| format!("a table has no entry {index}"))
}

fn expect(function: &Function, regs: &[Reg], kinds: &[Kind]) -> Result<(), String> {
    let found: Vec<Kind> = regs.iter().map(|reg| function.registers[reg.index()]).collect();
    if found == kinds { Ok(()) } else { Err(format!("expected registers of {kinds:?}, found {found:?}")) }
}

pub fn check(program: &Program, function: &Function, instruction: &Instruction) -> Result<(), String> {
    use Instruction as I;
    use Kind::{Float, Int, Object, Tensor};
    let kind = |reg: Reg| function.registers[reg.index()];
    let expect = |regs: &[Reg], kinds: &[Kind]| expect(function, regs, kinds);
    match *instruction {
        I::Const { dst, bits } => require(bits == 0 || !kind(dst).is_counted(), "a constant reference is not null"),
        I::LoadConstant { dst, constant } => entry(&program.constants, constant.index()).and(expect(&[dst], &[Object])),
        I::Move { dst, src } => expect(&[dst], &[kind(src)]),
        I::Bits { dst, .. } => expect(&[dst], &[Int]),
        I::Int { dst, left, right, .. } | I::CompareInts { dst, left, right, .. } => {
            expect(&[dst, left, right], &[Int; 3])
        }
        I::IntUnary { dst, src, .. } => expect(&[dst, src], &[Int; 2]),
        I::Float { dst, left, right, .. } => expect(&[dst, left, right], &[Float; 3]),
        I::FloatUnary { dst, src, .. } => expect(&[dst, src], &[Float; 2]),
        I::CompareFloats { dst, left, right, .. } => expect(&[dst, left, right], &[Int, Float, Float]),
        I::IntToFloat { dst, src } => expect(&[dst, src], &[Float, Int]),
        I::FloatToInt { dst, src } => expect(&[dst, src], &[Int, Float]),
        I::Jump { .. } | I::Loop | I::Resume | I::Propagate => Ok(()),
        I::Branch { condition, .. } => expect(&[condition], &[Int]),
        I::ForNext { counter, last, step, .. } => expect(&[counter, last, step], &[Int; 3]),
        I::Call(ref call) => check_call(program, function, call),
        I::Return { ref values } => expect(values, &function.results),
        I::Catch { kind, message } => expect(&[kind, message], &[Object; 2]),
        I::Retain { object } | I::Release { object } => require(kind(object).is_counted(), "a number has no count"),
        I::LoadGlobal { dst: reg, word, .. } | I::StoreGlobal { word, src: reg } => {
            expect(&[reg], &[*entry(&program.global_words, word as usize)?])
        }
        I::MarkDeclared { global } | I::CheckDeclared { global } => entry(&program.globals, global.index()).map(drop),
        I::NewRecord { dst, ty, ref words } => {
            let record = entry(&program.types, ty.index())?.kind.record().ok_or("the type is not a record")?;
            expect(&[dst], &[Object]).and(expect(words, &record.words))
        }
        I::LoadField { object, .. } | I::StoreField { object, .. } | I::ListPush { list: object, .. } => {
            expect(&[object], &[Object])
        }
        I::NewList { dst, ty } => {
            require(matches!(entry(&program.types, ty.index())?.kind, TypeKind::List(_)), "the type is not a list")?;
            expect(&[dst], &[Object])
        }
        I::Length { dst, object, .. } => expect(&[dst, object], &[Int, Object]),
        I::ListPosition { dst, list, index } => expect(&[dst, list, index], &[Int, Object, Int]),
        I::ListLoad { list, position, word, width, .. } | I::ListStore { list, position, word, width, .. } => {
            require(word < width, "the element has no such word").and(expect(&[list, position], &[Object, Int]))
        }
        I::TensorLoad(ref element) | I::TensorStore(ref element) => {
            require(!kind(element.value).is_counted(), "an element is a number")?;
            expect(&[element.tensor], &[Tensor]).and(expect(&element.indices, &vec![Int; element.indices.len()]))
        }
    }
}

fn check_call(program: &Program, function: &Function, call: &Call) -> Result<(), String> {
    let words = |ty: &TypeId| program.types[ty.index()].words.clone();
    let (parameters, results) = match call.callee {
        Callee::Function(id) => {
            let callee = entry(&program.functions, id.index())?;
            (callee.registers[..callee.parameter_count as usize].to_vec(), callee.results.clone())
        }
        Callee::Native(id) => {
            let native = entry(&program.natives, id.index())?;
            (native.parameters.iter().flat_map(words).collect(), words(&native.result))
        }
        Callee::Closure => return expect(function, &call.arguments[..call.arguments.len().min(1)], &[Kind::Object]),
        Callee::Method { table, .. } => return expect(function, &[table], &[Kind::Int]),
    };
    expect(function, &call.arguments, &parameters).and(expect(function, &call.results, &results))
}
