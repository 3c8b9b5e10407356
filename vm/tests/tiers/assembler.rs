//! Builds small programs by hand, and runs them.

use std::cell::RefCell;
use std::rc::Rc;

use aner_bytecode::*;
use aner_source::Span;
use aner_vm::{Closure, Error, JitMode, NativeCall, NativeFn, NativeResult, Stop, Ty, View, Vm};

pub const UNIT: TypeId = TypeId(0);
pub const INT: TypeId = TypeId(1);
pub const FLOAT: TypeId = TypeId(2);
pub const STRING: TypeId = TypeId(3);
pub const TENSOR: TypeId = TypeId(4);
pub const INTS: TypeId = TypeId(5);
pub const NAMES: TypeId = TypeId(6);
pub const LINK: TypeId = TypeId(7);
pub const FUNCTION: TypeId = TypeId(9);
pub const ENVIRONMENT: TypeId = TypeId(10);

pub fn program() -> Program {
    let next = Field { name: "next".into(), ty: TypeId(8), word: 0, mutable: true };
    let link =
        Record { name: "Link".into(), fields: vec![next], words: vec![Kind::Int, Kind::Object], methods: vec![] };
    let types = [
        (TypeKind::Unit, vec![]),
        (TypeKind::Int, vec![Kind::Int]),
        (TypeKind::Float, vec![Kind::Float]),
        (TypeKind::String, vec![Kind::Object]),
        (TypeKind::Tensor, vec![Kind::Tensor]),
        (TypeKind::List(INT), vec![Kind::Object]),
        (TypeKind::Map(INT, STRING), vec![Kind::Object]),
        (TypeKind::Struct(link), vec![Kind::Object]),
        (TypeKind::Optional(LINK), vec![Kind::Int, Kind::Object]),
        (TypeKind::Function, vec![Kind::Object]),
        (TypeKind::Environment(Record { words: vec![Kind::Int], ..Record::default() }), vec![Kind::Object]),
    ];
    let types = types.into_iter().map(|(kind, words)| TypeInfo { name: format!("{kind:?}"), kind, words }).collect();
    Program { types, ..Program::default() }
}

/// A function whose instructions fail to a `Propagate` at its end, unless `attempt` says otherwise.
#[derive(Default)]
pub struct Assembler {
    registers: Vec<Kind>,
    parameter_count: u32,
    pub code: Vec<Instruction>,
    handlers: Vec<Option<Pc>>,
}

impl Assembler {
    pub fn reg(&mut self, kind: Kind) -> Reg {
        self.registers.push(kind);
        Reg(self.registers.len() as u32 - 1)
    }

    pub fn parameter(&mut self, kind: Kind) -> Reg {
        self.parameter_count += 1;
        self.reg(kind)
    }

    pub fn here(&self) -> Pc {
        Pc(self.code.len() as u32)
    }

    pub fn emit(&mut self, instruction: Instruction) {
        self.code.push(instruction);
        self.handlers.push(None);
    }

    pub fn define(&mut self, kind: Kind, instruction: impl FnOnce(Reg) -> Instruction) -> Reg {
        let dst = self.reg(kind);
        self.emit(instruction(dst));
        dst
    }

    pub fn constant(&mut self, kind: Kind, bits: u64) -> Reg {
        self.define(kind, |dst| Instruction::Const { dst, bits })
    }

    pub fn int(&mut self, number: i64) -> Reg {
        self.constant(Kind::Int, number as u64)
    }

    pub fn call(&mut self, callee: Callee, arguments: &[Reg], results: &[Reg]) {
        self.emit(Instruction::Call(Box::new(Call { callee, arguments: arguments.into(), results: results.into() })));
    }

    pub fn native(&mut self, program: &mut Program, id: u32, ty: TypeId, argument: Reg, result: TypeId) -> Vec<Reg> {
        let behaviour = aner_bytecode::Behaviour::Unknown;
        program.natives.push(NativeImport { id: NativeId(id), behaviour, parameters: vec![ty], result });
        let results: Vec<Reg> = program.types[result.index()].words.iter().map(|&kind| self.reg(kind)).collect();
        self.call(Callee::Native(NativeImportId(program.natives.len() as u32 - 1)), &[argument], &results);
        results
    }

    pub fn log(&mut self, program: &mut Program, reg: Reg) {
        let ty = match self.registers[reg.index()] {
            Kind::Int => INT,
            Kind::Float => FLOAT,
            _ => STRING,
        };
        self.native(program, LOG, ty, reg, UNIT);
    }

    /// Runs `body`, and logs the message of any error in it.
    pub fn attempt(&mut self, program: &mut Program, body: impl FnOnce(&mut Self, &mut Program)) {
        let start = self.code.len();
        body(self, program);
        let skip = self.code.len();
        self.emit(Instruction::Jump { target: Pc(0) });
        let catch = self.here();
        self.handlers[start..].iter_mut().for_each(|handler| *handler = handler.or(Some(catch)));
        let (kind, message) = (self.reg(Kind::Object), self.reg(Kind::Object));
        self.emit(Instruction::Catch { kind, message });
        self.emit(Instruction::Release { object: kind });
        self.log(program, message);
        self.handlers[self.code.len() - 1] = Some(self.here());
        self.emit(Instruction::Release { object: message });
        self.code[skip] = Instruction::Jump { target: self.here() };
    }

    /// `for counter in first..=last`
    pub fn count(&mut self, first: i64, last: i64, body: impl FnOnce(&mut Self, Reg)) {
        let (counter, last, step) = (self.int(first), self.int(last), self.int(1));
        let target = self.here();
        self.emit(Instruction::Loop);
        body(self, counter);
        self.emit(Instruction::ForNext { counter, last, step, target });
    }

    pub fn finish(mut self, program: &mut Program, results: &[Reg]) -> FunctionId {
        self.emit(Instruction::Return { values: results.into() });
        let end = self.here();
        self.emit(Instruction::Propagate);
        let site = |(pc, handler): (u32, &Option<Pc>)| Site {
            span: Span { start: pc, ..Span::default() },
            on_error: handler.unwrap_or(end),
        };
        program.functions.push(Rc::new(Function {
            name: format!("f{}", program.functions.len()),
            parameter_count: self.parameter_count,
            results: results.iter().map(|reg| self.registers[reg.index()]).collect(),
            sites: (0..).zip(&self.handlers).map(site).collect(),
            registers: self.registers,
            code: self.code,
        }));
        FunctionId(program.functions.len() as u32 - 1)
    }
}

pub const LOG: u32 = 0;
/// Returns its argument, which hides a constant from the JIT.
pub const SAME: u32 = 1;
/// Makes a 4 by 6 tensor of the dtype at that position in `DType::ALL`; ten further on, transposed from 6 by 4.
pub const GRID: u32 = 2;
/// Calls a closure that takes and returns nothing, from a large frame.
pub const CALL_BACK: u32 = 3;

type Log = RefCell<Vec<String>>;

fn log(call: &NativeCall) -> NativeResult {
    call.state::<Log>().borrow_mut().push(match call.argument(0).view() {
        View::Int(number) => number.to_string(),
        View::Float(number) => format!("{number:?}"),
        View::Str(text) => text.to_string(),
        _ => return Err(Error::new("value", "this cannot be logged")),
    });
    call.finish(())
}

fn grid(call: &NativeCall) -> NativeResult {
    use aner_runtime::{DType, Tensor};
    let choice = call.get::<i64>(0) as usize;
    let zeros = |shape: [usize; 2]| Tensor::zeros(&shape, DType::ALL[choice % 10]);
    call.finish(if choice < 10 { zeros([4, 6])? } else { zeros([6, 4])?.transpose(0, 1)? })
}

fn call_back(call: &NativeCall) -> NativeResult {
    let ballast = [0u8; 20_000];
    std::hint::black_box(&ballast);
    call.finish(call.get::<&Closure>(0).call(&[], Ty::UNIT)?)
}

pub fn vm(program: &Program, mode: JitMode) -> (Vm, Rc<Log>) {
    let natives: [NativeFn; 4] = [log, |call| call.finish(call.argument(0)), grid, call_back];
    let log = Rc::new(Log::default());
    let mut vm = Vm::new(move |id| natives[id.index()], mode, log.clone());
    vm.load(program);
    (vm, log)
}

/// Runs the last function in each mode, requires the same log and no leak, and returns the log.
pub fn run(build: impl Fn() -> Program + Sync) -> Vec<String> {
    let run = |mode| {
        let program = build();
        let (mut vm, log) = vm(&program, mode);
        if let Err(stop) = vm.run(FunctionId(program.functions.len() as u32 - 1)) {
            let Stop::Error(error) = stop else { panic!("{stop:?}") };
            let depth: usize = error.stack.iter().map(|frame| 1 + frame.omitted_after).sum();
            log.borrow_mut().extend([error.kind.into(), depth.to_string(), format!("{:?}", error.stack)]);
        }
        drop(vm);
        assert_eq!(aner_vm::live_blocks(), 0);
        log.take()
    };
    let [interpreted, others @ ..] = [JitMode::Off, JitMode::Auto, JitMode::Always]
        .map(|mode| aner_vm::with_large_stack(|| run(mode)).expect("a thread starts"));
    for other in others {
        assert_eq!(interpreted.iter().zip(&other).find(|(a, b)| a != b), None);
        assert_eq!(interpreted.len(), other.len());
    }
    interpreted
}
