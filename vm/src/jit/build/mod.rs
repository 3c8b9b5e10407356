//! Translates a function, or one loop nest of it, from bytecode into the SSA form. Registers become variables.

mod calls;
mod instructions;
mod memory;
mod natives;
mod numbers;
mod tensors;

use std::ops::Range;

use aner_bytecode::{Comparison, Instruction, Pc, Reg};
use rustc_hash::FxHashMap;

use super::helpers::Helper;
use super::ir::{Access, Block, ENTRY, Exit, Format, Graph, Op, Region, Regions, Target, Type, Value, Variable};
use super::outline::{Outline, belongs_to_loop};
use crate::heap::Word;
use crate::tables::{Loaded, Tables};

struct Builder<'a> {
    graph: Graph,
    tables: &'a Tables,
    block: Block,
    scope: Scope<'a>,
    /// What was left of the stack's budget when the code was entered.
    budget: Value,
    /// The functions that the scope's is inlined into.
    callers: Vec<u32>,
    /// How many more instructions may be inlined.
    inlining_allowance: usize,
}

/// One copy of one function's code.
struct Scope<'a> {
    function: &'a Loaded,
    outline: &'a Outline,
    boundary: Boundary,
    /// How much of the builder's budget is spent inside the function.
    spent: i64,
    variables: FxHashMap<Reg, Variable>,
    blocks: FxHashMap<usize, Block>,
    untranslated: Vec<usize>,
    pc: usize,
}

/// How code leaves a scope.
#[derive(Clone)]
enum Boundary {
    /// Returns a status and the results.
    Function,
    /// Writes registers back to the interpreter's frame, and returns the pc to go on from.
    Loop {
        code: Range<usize>,
        frame: Value,
        written: Vec<Reg>,
    },
    Inlined {
        results: Vec<Variable>,
        returned: Block,
        failed: Block,
    },
}

impl<'a> Scope<'a> {
    fn new(function: &'a Loaded, boundary: Boundary, spent: i64) -> Self {
        let (variables, blocks) = Default::default();
        let outline = function.compiled.outline(function);
        Scope { function, outline, boundary, spent, variables, blocks, untranslated: Vec::new(), pc: 0 }
    }
}

/// `(budget, arguments…) -> (status, results…)`
pub fn function(tables: &Tables, function: &Loaded) -> Graph {
    let mut builder = Builder::new(tables, function);
    let bytecode = &function.bytecode;
    for index in 0..bytecode.parameter_count {
        let parameter = builder.graph.add_parameter(ENTRY, builder.type_of(Reg(index)));
        builder.write(Reg(index), parameter);
    }
    let refused = builder.graph.new_block();
    builder.scope.spent = builder.pay_for_call(function, refused, true);
    builder.within(refused, Builder::propagate);
    builder.translate_from(0);
    builder.graph
}

/// `(budget, arguments, results) -> status`, by which Rust calls a compiled function with words in memory.
pub fn entry(tables: &Tables, function: &Loaded) -> Graph {
    let mut builder = Builder::new(tables, function);
    let [arguments, results] = [(); 2].map(|()| builder.graph.add_parameter(ENTRY, Type::Int));
    let mut words = vec![builder.budget];
    words.extend((0..function.bytecode.parameter_count).map(|index| builder.load_register(arguments, Reg(index))));
    let types = function.bytecode.results.iter().map(|&kind| Type::of(kind)).collect();
    let (status, values) = builder.call(Target::Function(function.index), &words, types);
    for (index, value) in values.into_iter().enumerate() {
        builder.store_word(Region::Frame, results, index * size_of::<Word>(), value);
    }
    builder.end(Exit::Return(vec![status]));
    builder.graph
}

/// `(budget, frame) -> pc`
pub fn loop_nest(tables: &Tables, function: &Loaded, code: Range<usize>) -> Graph {
    let mut builder = Builder::new(tables, function);
    let frame = builder.graph.add_parameter(ENTRY, Type::Int);
    for &reg in builder.scope.outline.flow.live_at(Pc(code.start as u32)) {
        let value = builder.load_register(frame, reg);
        builder.write(reg, value);
    }
    let mut written = Vec::new();
    function.bytecode.code[code.clone()].iter().for_each(|each| each.for_each_definition(|reg| written.push(reg)));
    written.sort_unstable();
    let start = code.start;
    builder.scope.boundary = Boundary::Loop { code, frame, written };
    builder.translate_from(start);
    builder.graph
}

impl<'a> Builder<'a> {
    fn new(tables: &'a Tables, function: &'a Loaded) -> Self {
        let mut graph = Graph::default();
        let block = graph.new_block();
        let (scope, budget) = (Scope::new(function, Boundary::Function, 0), graph.add_parameter(block, Type::Int));
        Builder {
            graph,
            tables,
            block,
            scope,
            budget,
            callers: Vec::new(),
            inlining_allowance: calls::INLINING_ALLOWANCE,
        }
    }

    /// Ends the current block with a jump to `start`, and translates all that can be reached from there.
    fn translate_from(&mut self, start: usize) {
        let first = self.block_at(start);
        self.jump(first);
        let (bytecode, flow) = (&*self.scope.function.bytecode, &self.scope.outline.flow);
        while let Some(start) = self.scope.untranslated.pop() {
            self.block = self.scope.blocks[&start];
            let basic = &flow.blocks[flow.block_of(Pc(start as u32))];
            if matches!(&self.scope.boundary, Boundary::Loop { code, .. } if !belongs_to_loop(bytecode, code, start)) {
                self.resume_interpreter(start, &basic.live_in);
                continue;
            }
            for pc in basic.code.clone() {
                self.scope.pc = pc;
                self.translate(&bytecode.code[pc]);
            }
            if bytecode.code[basic.code.end - 1].falls_through() {
                let next = self.block_at(basic.code.end);
                self.jump(next);
            }
        }
    }

    fn block_at(&mut self, pc: usize) -> Block {
        *self.scope.blocks.entry(pc).or_insert_with(|| {
            self.scope.untranslated.push(pc);
            self.graph.new_block()
        })
    }

    fn resume_interpreter(&mut self, pc: usize, live: &[Reg]) {
        let Boundary::Loop { frame, written, .. } = &self.scope.boundary else { unreachable!("only a loop resumes") };
        let frame = *frame;
        for reg in live.iter().filter(|reg| written.binary_search(reg).is_ok()).collect::<Vec<_>>() {
            let value = self.read(*reg);
            self.store_word(Region::Frame, frame, reg.index() * size_of::<Word>(), value);
        }
        let pc = self.int(pc as i64);
        self.end(Exit::Return(vec![pc]));
    }

    fn load_register(&mut self, frame: Value, reg: Reg) -> Value {
        let always = self.int(1);
        self.load(Region::Frame, Format::word(self.type_of(reg)), frame, reg.index() * size_of::<Word>(), always)
    }

    fn type_of(&self, reg: Reg) -> Type {
        Type::of(self.scope.function.bytecode.registers[reg.index()])
    }

    fn variable(&mut self, reg: Reg) -> Variable {
        let ty = self.type_of(reg);
        *self.scope.variables.entry(reg).or_insert_with(|| self.graph.new_variable(ty))
    }

    fn read(&mut self, reg: Reg) -> Value {
        match self.scope.outline.constant(reg) {
            Some(bits) => self.graph.constant(bits, self.type_of(reg)),
            None => {
                let variable = self.variable(reg);
                self.node(Op::Get(variable), &[])
            }
        }
    }

    fn read_all(&mut self, regs: &[Reg]) -> Vec<Value> {
        regs.iter().map(|&reg| self.read(reg)).collect()
    }

    fn write(&mut self, reg: Reg, value: Value) {
        let variable = self.variable(reg);
        self.node(Op::Set(variable), &[value]);
    }

    fn node(&mut self, op: Op, args: &[Value]) -> Value {
        self.graph.append(self.block, op, args)
    }

    fn int(&mut self, number: i64) -> Value {
        self.graph.int(number)
    }

    fn address<T>(&mut self, pointer: *const T) -> Value {
        self.int(pointer as i64)
    }

    fn compare(&mut self, op: Comparison, value: Value, number: i64) -> Value {
        let number = self.int(number);
        self.node(Op::Compare(op), &[value, number])
    }

    fn load(&mut self, region: Region, format: Format, address: Value, offset: usize, safe: Value) -> Value {
        self.node(Op::Load(Access { region, format, offset: offset as i32 }), &[address, safe])
    }

    /// Loads from an object that has this field unless it is null.
    fn load_from(&mut self, region: Region, format: Format, object: Value, offset: usize) -> Value {
        let safe = self.compare(Comparison::NotEqual, object, 0);
        self.load(region, format, object, offset, safe)
    }

    fn store_word(&mut self, region: Region, address: Value, offset: usize, value: Value) {
        let format = Format::word(self.graph[value].ty);
        self.node(Op::Store(Access { region, format, offset: offset as i32 }), &[address, value]);
    }

    fn end(&mut self, exit: Exit) {
        self.graph[self.block].exit = exit;
    }

    fn jump(&mut self, to: Block) {
        self.end(Exit::Jump(to.into()));
    }

    /// Goes on in a new block if the condition holds, as it nearly always does.
    fn guard(&mut self, condition: Value, otherwise: Block) {
        let next = self.graph.new_block();
        self.end(Exit::Guard(condition, [next.into(), otherwise.into()]));
        self.block = next;
    }

    /// Goes on in a new block if the condition holds, as it may well not.
    fn branch(&mut self, condition: Value, otherwise: Block) {
        let next = self.graph.new_block();
        self.end(Exit::Branch(condition, [next.into(), otherwise.into()]));
        self.block = next;
    }

    /// Fills another block, and comes back to the current one.
    fn within(&mut self, block: Block, fill: impl FnOnce(&mut Self)) {
        let current = std::mem::replace(&mut self.block, block);
        fill(self);
        self.block = current;
    }

    /// The status and the results.
    fn call(&mut self, target: Target, args: &[Value], results: Vec<Type>) -> (Value, Vec<Value>) {
        let count = results.len();
        self.graph.result_types.push(results);
        let call = self.node(Op::Call { target, results: self.graph.result_types.len() - 1 }, args);
        (call, (0..count).map(|index| self.node(Op::Result(index), &[call])).collect())
    }

    fn instruction(&self) -> &'a Instruction {
        &self.scope.function.bytecode.code[self.scope.pc]
    }

    fn error_block(&mut self) -> Block {
        self.block_at(self.scope.function.bytecode.sites[self.scope.pc].on_error.index())
    }

    fn call_instruction_helper(&mut self, writes: Regions, results: Vec<Type>) -> (Value, Vec<Value>) {
        let mut uses = Vec::new();
        if !matches!(self.instruction(), Instruction::Call(_)) {
            self.instruction().for_each_use(|reg| uses.push(reg));
        }
        let args = self.read_all(&uses);
        let data = [std::ptr::from_ref(self.scope.function) as u64, self.scope.pc as u64];
        // A push that fails releases its element.
        let releases = writes.has(Region::ListHeader);
        self.call(Target::Helper { helper: Helper::Instruction, data, writes, releases }, &args, results)
    }

    /// Has Rust run the whole of the current instruction.
    fn run_in_rust(&mut self, writes: &[Region]) {
        let mut defined = Vec::new();
        self.instruction().for_each_definition(|reg| defined.push(reg));
        let types = defined.iter().map(|&reg| self.type_of(reg)).collect();
        let (status, results) = self.call_instruction_helper(Regions::of(writes), types);
        if self.instruction().can_fail() {
            let (succeeded, failed) = (self.compare(Comparison::Equal, status, 0), self.error_block());
            self.guard(succeeded, failed);
        }
        defined.into_iter().zip(results).for_each(|(reg, value)| self.write(reg, value));
    }

    /// A block that has Rust run the current instruction, and then goes to `done`.
    fn slow_path(&mut self, writes: &[Region], done: Block) -> Block {
        let slow = self.graph.new_block();
        self.within(slow, |builder| {
            builder.run_in_rust(writes);
            builder.jump(done);
        });
        slow
    }

    /// A block for when the current instruction is sure to fail.
    fn failure(&mut self) -> Block {
        let (failure, next) = (self.graph.new_block(), self.error_block());
        self.within(failure, |builder| {
            builder.call_instruction_helper(Regions::NONE, Vec::new());
            builder.jump(next);
        });
        failure
    }

    /// The current instruction fails unless the condition holds.
    fn require(&mut self, condition: Value) {
        let failure = self.failure();
        self.guard(condition, failure);
    }
}
