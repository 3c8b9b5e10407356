//! Type descriptors: how values are laid out, for whatever prints, compares, walks or releases them.

use crate::{FunctionId, index_type};

index_type! {
    /// An index into [`crate::Program::types`].
    TypeId
}

/// What one word holds. Either kind of reference may be null, in the unused part of an optional.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Also a `Bool`, as 0 or 1.
    Int,
    Float,
    /// A counted reference to an object on the VM's heap.
    Object,
    /// A counted reference to a tensor of the runtime.
    Tensor,
}

impl Kind {
    pub fn is_counted(self) -> bool {
        matches!(self, Kind::Object | Kind::Tensor)
    }
}

#[derive(Clone, Debug)]
pub struct TypeInfo {
    /// As a user writes it, for messages.
    pub name: String,
    pub kind: TypeKind,
    /// The words of a value in registers, in a field or in a list.
    pub words: Vec<Kind>,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    /// No words. Also the type of what never returns.
    Unit,
    Bool,
    Int,
    Float,
    String,
    Tensor,
    /// Four `Int`s: start, end, step, and whether the end is included (only with a step of 1).
    Range,
    /// An `Int` and an `Object`: the `List[Int]`, or if that is null the single value.
    Ints,
    /// Two `Int`s: a tag (0 `Bool`, 1 `Int`, 2 `Float`) and the value's bits.
    Scalar,
    /// A `Scalar` and then a `Tensor`, which is the value unless it is null.
    Operand,
    /// `...` in a tensor's subscript. No words.
    Ellipsis,
    /// An object that holds a Rust value for the library.
    Handle,
    /// An `Int` that is 1 when there is a value, then the value's words, all zero when there is none.
    Optional(TypeId),
    /// The elements' words, in order.
    Tuple(Vec<TypeId>),
    List(TypeId),
    Map(TypeId, TypeId),
    Struct(Record),
    /// An object whose own type is one of these `Variant`s.
    Enum(Vec<TypeId>),
    /// Word 0 is the variant's position in its enum, and the fields follow.
    Variant(Record),
    /// A struct's or variant's `Object`, and an `Int`: where its methods start in [`crate::Program::methods`].
    Interface,
    /// An object whose own type is an `Environment`, with a [`crate::FunctionId`] in word 0.
    /// That function takes the object first, then the arguments.
    Function,
    /// What a closure captured, or the cell of a captured `var`. It has no named fields.
    Environment(Record),
}

impl TypeKind {
    pub fn record(&self) -> Option<&Record> {
        match self {
            TypeKind::Struct(record) | TypeKind::Variant(record) | TypeKind::Environment(record) => Some(record),
            _ => None,
        }
    }
}

/// The contents of an object of fixed size.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// As it prints: `Point`, `Op.Scale`.
    pub name: String,
    pub fields: Vec<Field>,
    pub words: Vec<Kind>,
    /// The methods that natives may call, by name. Most types have none.
    pub methods: Vec<(&'static str, FunctionId)>,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub ty: TypeId,
    /// Where the field starts among the record's words.
    pub word: u32,
    pub mutable: bool,
}
