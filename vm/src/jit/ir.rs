//! The JIT's own SSA form: blocks with parameters, whose nodes are total functions, memory accesses or calls.
//!
//! A check is an ordinary condition and a [`Exit::Guard`], so every pass that moves or merges values does so for
//! checks too. No pure node can trap, which lets any of them run earlier than it was written.

use aner_bytecode::{Comparison, FloatOp, FloatUnaryOp, IntOp, Kind};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::helpers::Helper;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub usize);

/// A place that can be assigned many times, until the `variables` pass turns it into block parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(pub usize);

pub type Values = SmallVec<[Value; 3]>;

/// Addresses are `Int`s, and so are conditions, as 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Int,
    Float,
    /// Two floats, or the mask that comparing them gives.
    Pair,
}

impl Type {
    pub fn of(kind: Kind) -> Type {
        if kind == Kind::Float { Type::Float } else { Type::Int }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Belongs to no block.
    Const(u64),
    Parameter,
    /// Stands for its argument, until [`Graph::resolve_aliases`].
    Alias,
    Get(Variable),
    Set(Variable),

    /// Wraps where the instruction would overflow, and gives any number where it would fail otherwise.
    Int(IntOp),
    /// Whether an `Add`, `Subtract` or `Multiply` does not overflow.
    Fits(IntOp),
    Float(FloatOp),
    FloatUnary(FloatUnaryOp),
    Compare(Comparison),
    CompareFloats(Comparison),
    /// `(position, size)`: whether `0 <= position < size`, where the size is not negative.
    Below,
    /// `(index, size)`: adds the size to a negative index.
    Wrap,
    /// `(counter, step, last)`: adds the step to a counter that reaches `last` exactly.
    Step,
    /// `(base, index)`: the address of an element of this many bytes.
    Element(u32),
    Select,
    IntToFloat,
    FloatToInt,
    Bits,
    /// What a float becomes by being stored in 32 bits and loaded again.
    RoundToSingle,
    /// A pair of the same float.
    Splat,
    /// A copy in a register of its own.
    Held,
    /// `(table, byte)`: the string of an ASCII character.
    Character,

    /// `(address, safe)`. The condition holds wherever the load runs, and where it holds the address can be read.
    /// A load whose condition is the constant 0 stays where it is.
    Load(Access),
    /// `(address, value)`
    Store(Access),
    Retain,
    Release(Kind),
    /// `(type)`: a record whose words are not yet written. A plain one holds only numbers.
    Allocate {
        is_plain: bool,
    },
    /// `(storage, written)`: moves a tensor's version on, if the condition holds.
    BumpVersion,
    NotInterrupted,
    /// Gives a status, 0 for success. `results` is an index into [`Graph::result_types`].
    Call {
        target: Target,
        results: usize,
    },
    /// `(call)`: one of the words that it returned.
    Result(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// `(budget, arguments…)`
    Function(u32),
    /// `(function, budget, arguments…)`, where the function is the address of its entry in the tables.
    Computed,
    /// The arguments and results pass through memory. Unless it `releases`, it frees only what it has made itself.
    Helper { helper: Helper, data: [u64; 2], writes: Regions, releases: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub region: Region,
    pub format: Format,
    pub offset: i32,
}

/// How a number lies in memory. It is widened as it is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    U8,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    F32x2,
    F64x2,
}

impl Format {
    pub fn word(ty: Type) -> Format {
        if ty == Type::Float { Format::F64 } else { Format::I64 }
    }

    pub fn ty(self) -> Type {
        match self {
            Format::U8 | Format::I8 | Format::I16 | Format::I32 | Format::I64 => Type::Int,
            Format::F32 | Format::F64 => Type::Float,
            Format::F32x2 | Format::F64x2 => Type::Pair,
        }
    }
}

/// Parts of memory that never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    /// Written once, before anything reads it.
    Fixed,
    /// The interpreter's registers.
    Frame,
    Declared,
    ListHeader,
    ListElement(Kind),
    TensorHeader,
    /// A storage's `watched` flag, which outside opaque calls can only be cleared.
    Watched,
    TensorElement,
    MapValue,
    Field(u32),
    Global(u32),
}

/// A set of regions, in which some fields share a bit, as do some globals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Regions(pub u64);

impl Region {
    pub fn bit(self) -> usize {
        match self {
            Region::Fixed => 0,
            Region::Frame => 1,
            Region::Declared => 2,
            Region::ListHeader => 3,
            Region::ListElement(kind) => 4 + kind as usize,
            Region::TensorHeader => 8,
            Region::Watched => 9,
            Region::TensorElement => 10,
            Region::MapValue => 11,
            Region::Field(word) => 12 + word as usize % 16,
            Region::Global(word) => 28 + word as usize % 36,
        }
    }
}

impl Regions {
    pub const NONE: Regions = Regions(0);
    /// What a call of unknown code may write.
    pub const ALL: Regions = Regions(!1);

    pub fn of(regions: &[Region]) -> Regions {
        Regions(regions.iter().fold(0, |bits, region| bits | 1 << region.bit()) & Regions::ALL.0)
    }

    pub fn has(self, region: Region) -> bool {
        self.0 >> region.bit() & 1 != 0
    }
}

impl Op {
    /// Whether the result depends only on the arguments, and nothing else happens.
    pub fn is_pure(self) -> bool {
        use Op::*;
        match self {
            Int(_) | Fits(_) | Float(_) | FloatUnary(_) | Compare(_) | CompareFloats(_) | Below | Wrap | Step => true,
            Element(_) | Select | IntToFloat | FloatToInt | Bits | RoundToSingle | Splat | Held | Character => true,
            Const(_) | Parameter | Alias | Get(_) | Set(_) | Load(_) | Store(_) | Retain | Release(_) => false,
            Allocate { .. } | BumpVersion | NotInterrupted | Call { .. } | Result(_) => false,
        }
    }

    /// Whether the node must run although nothing uses its value.
    pub fn has_effect(self) -> bool {
        use Op::*;
        matches!(self, Set(_) | Store(_) | Retain | Release(_) | Allocate { .. } | BumpVersion | Call { .. })
    }

    pub fn access(self) -> Option<Access> {
        if let Op::Load(access) | Op::Store(access) = self { Some(access) } else { None }
    }

    pub fn writes(self) -> Regions {
        match self {
            Op::Store(access) => Regions::of(&[access.region]),
            Op::Call { target: Target::Helper { writes, .. }, .. } => writes,
            Op::Call { .. } => Regions::ALL,
            _ => Regions::NONE,
        }
    }

    /// Whether it may run any code of the program or the library.
    pub fn is_opaque(self) -> bool {
        self.writes() == Regions::ALL
    }
}

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub args: Values,
    pub ty: Type,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub to: Block,
    pub args: Vec<Value>,
}

impl From<Block> for Edge {
    fn from(to: Block) -> Edge {
        Edge { to, args: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub enum Exit {
    Jump(Edge),
    /// Takes the first edge if the condition holds.
    Branch(Value, [Edge; 2]),
    /// A branch whose condition is all but sure to hold.
    Guard(Value, [Edge; 2]),
    Return(Vec<Value>),
}

impl Exit {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Exit::Jump(edge) => std::slice::from_ref(edge),
            Exit::Branch(_, edges) | Exit::Guard(_, edges) => edges,
            Exit::Return(_) => &[],
        }
    }

    /// The values that the exit itself reads, and its edges.
    pub fn parts_mut(&mut self) -> (&mut [Value], &mut [Edge]) {
        match self {
            Exit::Jump(edge) => (&mut [], std::slice::from_mut(edge)),
            Exit::Branch(condition, edges) | Exit::Guard(condition, edges) => (std::slice::from_mut(condition), edges),
            Exit::Return(values) => (values, &mut []),
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        self.parts_mut().1
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let (own, edges) = self.parts_mut();
        own.iter_mut().chain(edges.iter_mut().flat_map(|edge| &mut edge.args))
    }
}

impl Default for Exit {
    fn default() -> Exit {
        Exit::Return(Vec::new())
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockBody {
    pub parameters: Vec<Value>,
    pub nodes: Vec<Value>,
    pub exit: Exit,
}

/// One function or loop nest. Blocks that cannot be reached stay, and no pass looks at them.
#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub blocks: Vec<BlockBody>,
    pub variables: Vec<Type>,
    pub result_types: Vec<Vec<Type>>,
    constants: FxHashMap<(u64, Type), Value>,
}

pub const ENTRY: Block = Block(0);

impl Graph {
    pub fn new_block(&mut self) -> Block {
        self.blocks.push(BlockBody::default());
        Block(self.blocks.len() - 1)
    }

    pub fn new_variable(&mut self, ty: Type) -> Variable {
        self.variables.push(ty);
        Variable(self.variables.len() - 1)
    }

    /// Makes a node that is in no block yet.
    pub fn new_node(&mut self, op: Op, args: &[Value]) -> Value {
        let ty = match op {
            Op::Float(_) | Op::FloatUnary(_) | Op::RoundToSingle | Op::Held => self[args[0]].ty,
            Op::IntToFloat => Type::Float,
            Op::CompareFloats(_) if self[args[0]].ty == Type::Pair => Type::Pair,
            Op::Splat => Type::Pair,
            Op::Get(variable) => self.variables[variable.0],
            Op::Load(access) => access.format.ty(),
            Op::Select => self[args[1]].ty,
            Op::Result(index) => match self[args[0]].op {
                Op::Call { results, .. } => self.result_types[results][index],
                other => unreachable!("{other:?} has no results"),
            },
            _ => Type::Int,
        };
        self.add_node(Node { op, args: args.into(), ty })
    }

    pub fn add_node(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        Value(self.nodes.len() - 1)
    }

    pub fn append(&mut self, block: Block, op: Op, args: &[Value]) -> Value {
        let value = self.new_node(op, args);
        self[block].nodes.push(value);
        value
    }

    pub fn add_parameter(&mut self, block: Block, ty: Type) -> Value {
        let value = self.add_node(Node { op: Op::Parameter, args: Values::new(), ty });
        self[block].parameters.push(value);
        value
    }

    pub fn constant(&mut self, bits: u64, ty: Type) -> Value {
        *self.constants.entry((bits, ty)).or_insert_with(|| {
            self.nodes.push(Node { op: Op::Const(bits), args: Values::new(), ty });
            Value(self.nodes.len() - 1)
        })
    }

    pub fn int(&mut self, number: i64) -> Value {
        self.constant(number as u64, Type::Int)
    }

    /// The bits of a constant.
    pub fn known(&self, value: Value) -> Option<i64> {
        if let Op::Const(bits) = self[value].op { Some(bits as i64) } else { None }
    }

    pub fn replace(&mut self, old: Value, new: Value) {
        (self[old].op, self[old].args) = (Op::Alias, smallvec![new]);
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while self[value].op == Op::Alias {
            value = self[value].args[0];
        }
        value
    }

    /// Rewrites each value that a block reads.
    pub fn map_uses(&mut self, block: Block, mut map: impl FnMut(&Graph, Value) -> Value) {
        let mut body = std::mem::take(&mut self[block]);
        for &node in &body.nodes {
            for index in 0..self[node].args.len() {
                self[node].args[index] = map(self, self[node].args[index]);
            }
        }
        body.exit.values_mut().for_each(|value| *value = map(self, *value));
        self[block] = body;
    }

    pub fn resolve_aliases(&mut self, blocks: &[Block]) {
        for &block in blocks {
            self.blocks[block.0].nodes.retain(|node| self.nodes[node.0].op != Op::Alias);
            self.map_uses(block, Graph::resolve);
        }
    }

    /// Puts a new, empty block on an edge.
    pub fn split_edge(&mut self, from: Block, index: usize) -> Block {
        let middle = self.new_block();
        let edge = std::mem::replace(&mut self[from].exit.edges_mut()[index], middle.into());
        self[middle].exit = Exit::Jump(edge);
        middle
    }
}

macro_rules! index_graph {
    ($($index:ty => $table:ident: $output:ty),*) => {$(
        impl std::ops::Index<$index> for Graph {
            type Output = $output;

            fn index(&self, index: $index) -> &$output {
                &self.$table[index.0]
            }
        }

        impl std::ops::IndexMut<$index> for Graph {
            fn index_mut(&mut self, index: $index) -> &mut $output {
                &mut self.$table[index.0]
            }
        }
    )*};
}
index_graph!(Value => nodes: Node, Block => blocks: BlockBody);
