//! Collects one function's registers and instructions, with labels for jumps. It drops what cannot be reached.

use aner_bytecode::{Function, Instruction, Kind, Pc, Reg, Site};
use aner_source::Span;
use smallvec::SmallVec;

/// The registers of one value.
pub type Regs = SmallVec<[Reg; 4]>;

/// Stands in for a `Pc` until the function is finished.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(u32);

impl From<Label> for Pc {
    fn from(label: Label) -> Pc {
        Pc(label.0)
    }
}

#[derive(Clone, Copy, Default)]
struct LabelState {
    position: u32,
    is_used: bool,
}

pub struct Assembler {
    registers: Vec<Kind>,
    /// Which registers belong to a `var`, and so may change while a value that was read from them is still needed.
    is_variable: Vec<bool>,
    code: Vec<Instruction>,
    sites: Vec<Site>,
    labels: Vec<LabelState>,
    pub parameter_count: u32,
    pub is_reachable: bool,
    /// Of the instructions that are emitted next.
    pub span: Span,
    pub on_error: Label,
}

/// Leaves the function with the error.
const PROPAGATE: Label = Label(0);

impl Assembler {
    pub fn new() -> Self {
        Assembler {
            registers: Vec::new(),
            is_variable: Vec::new(),
            code: Vec::new(),
            sites: Vec::new(),
            labels: vec![LabelState::default()],
            parameter_count: 0,
            is_reachable: true,
            span: Span::default(),
            on_error: PROPAGATE,
        }
    }

    pub fn register(&mut self, kind: Kind) -> Reg {
        self.registers.push(kind);
        self.is_variable.push(false);
        Reg(self.registers.len() as u32 - 1)
    }

    pub fn registers(&mut self, kinds: &[Kind]) -> Regs {
        kinds.iter().map(|&kind| self.register(kind)).collect()
    }

    /// All of them come before any other register.
    pub fn parameters(&mut self, kinds: &[Kind]) -> Regs {
        self.parameter_count += kinds.len() as u32;
        self.registers(kinds)
    }

    pub fn kind(&self, reg: Reg) -> Kind {
        self.registers[reg.index()]
    }

    pub fn kinds(&self, regs: &[Reg]) -> Vec<Kind> {
        regs.iter().map(|&reg| self.kind(reg)).collect()
    }

    pub fn emit(&mut self, instruction: Instruction) {
        if !self.is_reachable {
            return;
        }
        if let Some(target) = instruction.target() {
            self.labels[target.index()].is_used = true;
        }
        self.labels[self.on_error.0 as usize].is_used |= instruction.can_fail();
        self.is_reachable = instruction.falls_through();
        self.code.push(instruction);
        self.sites.push(Site { span: self.span, on_error: self.on_error.into() });
    }

    /// Emits an instruction that writes a new register.
    pub fn define(&mut self, kind: Kind, build: impl FnOnce(Reg) -> Instruction) -> Reg {
        let dst = self.register(kind);
        self.emit(build(dst));
        dst
    }

    pub fn constant(&mut self, kind: Kind, bits: u64) -> Reg {
        self.define(kind, |dst| Instruction::Const { dst, bits })
    }

    pub fn int(&mut self, value: i64) -> Reg {
        self.constant(Kind::Int, value as u64)
    }

    pub fn zeros(&mut self, kinds: &[Kind]) -> Regs {
        kinds.iter().map(|&kind| self.constant(kind, 0)).collect()
    }

    pub fn copy(&mut self, src: Reg) -> Reg {
        self.define(self.kind(src), |dst| Instruction::Move { dst, src })
    }

    pub fn moves(&mut self, targets: &[Reg], sources: &[Reg]) {
        for (&dst, &src) in targets.iter().zip(sources).filter(|(dst, src)| dst != src) {
            self.emit(Instruction::Move { dst, src });
        }
    }

    /// A new register for a `var`, which starts with the value of `initial`.
    pub fn variable(&mut self, initial: Reg) -> Reg {
        let reg = self.copy(initial);
        self.is_variable[reg.index()] = true;
        reg
    }

    /// The same value, in registers that no assignment can change.
    pub fn stable(&mut self, regs: &[Reg]) -> Regs {
        regs.iter().map(|&reg| if self.is_variable[reg.index()] { self.copy(reg) } else { reg }).collect()
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(LabelState::default());
        Label(self.labels.len() as u32 - 1)
    }

    pub fn place(&mut self, label: Label) {
        let state = &mut self.labels[label.0 as usize];
        state.position = self.code.len() as u32;
        self.is_reachable |= state.is_used;
    }

    pub fn jump(&mut self, target: Label) {
        self.emit(Instruction::Jump { target: target.into() });
    }

    pub fn branch(&mut self, condition: Reg, when: bool, target: Label) {
        self.emit(Instruction::Branch { condition, when, target: target.into() });
    }

    /// Ends a path that the types say is never taken.
    pub fn unreachable(&mut self) {
        self.emit(Instruction::Resume);
    }

    pub fn finish(mut self, name: String, results: Vec<Kind>) -> Function {
        self.place(PROPAGATE);
        self.emit(Instruction::Propagate);
        let position = |label: Pc| Pc(self.labels[label.index()].position);
        for (instruction, site) in self.code.iter_mut().zip(&mut self.sites) {
            if let Some(target) = instruction.target_mut() {
                *target = position(*target);
            }
            site.on_error = if instruction.can_fail() { position(site.on_error) } else { Pc(0) };
        }
        Function {
            name,
            parameter_count: self.parameter_count,
            results,
            registers: self.registers,
            code: self.code,
            sites: self.sites,
        }
    }
}
