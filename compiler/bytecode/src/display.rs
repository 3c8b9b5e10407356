//! The disassembler: bytecode as text, for those who work on the compiler or the VM.

use std::fmt::{self, Display, Formatter};

use crate::{Callee, Function, Instruction, Program, Reg};

impl Display for Reg {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        write!(formatter, "r{}", self.0)
    }
}

impl Instruction {
    /// The instruction without its registers and its target.
    fn operation(&self) -> String {
        use Instruction::*;
        let fixed = |mutable: &bool| if *mutable { "" } else { " fixed" };
        match self {
            Const { bits, .. } => format!("const {bits:#x}"),
            LoadConstant { constant, .. } => format!("constant #{}", constant.0),
            Move { .. } => "move".into(),
            Bits { .. } => "bits".into(),
            Int { op, .. } => format!("int {op:?}"),
            IntUnary { op, .. } => format!("int {op:?}"),
            Float { op, .. } => format!("float {op:?}"),
            FloatUnary { op, .. } => format!("float {op:?}"),
            CompareInts { op, .. } => format!("int {op:?}"),
            CompareFloats { op, .. } => format!("float {op:?}"),
            IntToFloat { .. } => "int_to_float".into(),
            FloatToInt { .. } => "float_to_int".into(),
            Jump { .. } => "jump".into(),
            Branch { when, .. } => format!("branch if {when}"),
            Loop => "loop".into(),
            ForNext { .. } => "for_next".into(),
            Call(call) => match call.callee {
                Callee::Function(function) => format!("call function #{}", function.0),
                Callee::Native(native) => format!("call native #{}", native.0),
                Callee::Closure => "call closure".into(),
                Callee::Method { index, .. } => format!("call method #{index}"),
            },
            Return { .. } => "return".into(),
            Catch { .. } => "catch".into(),
            Resume => "resume".into(),
            Propagate => "propagate".into(),
            Retain { .. } => "retain".into(),
            Release { .. } => "release".into(),
            LoadGlobal { word, mutable, .. } => format!("load_global #{word}{}", fixed(mutable)),
            StoreGlobal { word, .. } => format!("store_global #{word}"),
            MarkDeclared { global } => format!("mark_declared #{}", global.0),
            CheckDeclared { global } => format!("check_declared #{}", global.0),
            NewRecord { ty, .. } => format!("new_record #{}", ty.0),
            LoadField { word, mutable, .. } => format!("load_field #{word}{}", fixed(mutable)),
            StoreField { word, .. } => format!("store_field #{word}"),
            NewList { ty, .. } => format!("new_list #{}", ty.0),
            ListPush { .. } => "list_push".into(),
            Length { of, .. } => format!("length of {of:?}"),
            ListPosition { .. } => "list_position".into(),
            ListLoad { word, width, .. } => format!("list_load #{word}/{width}"),
            ListStore { word, width, .. } => format!("list_store #{word}/{width}"),
            TensorLoad(_) => "tensor_load".into(),
            TensorStore(_) => "tensor_store".into(),
        }
    }
}

impl Display for Instruction {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        let mut words = Vec::new();
        self.for_each_definition(|reg| words.push(reg.to_string()));
        if !words.is_empty() {
            words.push("=".into());
        }
        words.push(self.operation());
        self.for_each_use(|reg| words.push(reg.to_string()));
        words.extend(self.target().map(|target| format!("-> {}", target.0)));
        formatter.write_str(&words.join(" "))
    }
}

impl Display for Function {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        let parameters = self.registers.iter().take(self.parameter_count as usize).collect::<Vec<_>>();
        writeln!(formatter, "fn {} {parameters:?} -> {:?}", self.name, self.results)?;
        for (pc, (instruction, site)) in self.code.iter().zip(&self.sites).enumerate() {
            match instruction.can_fail() {
                true => writeln!(formatter, "{pc:6}  {instruction}  else {}", site.on_error.0)?,
                false => writeln!(formatter, "{pc:6}  {instruction}")?,
            }
        }
        Ok(())
    }
}

impl Display for Program {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        self.functions.iter().enumerate().try_for_each(|(index, function)| writeln!(formatter, "#{index} {function}"))
    }
}
