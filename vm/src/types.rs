//! Type descriptors that objects can point to. They live as long as the process, since a value may outlive its VM.

use std::fmt;
use std::ops::Range;
use std::ptr::NonNull;
use std::rc::Weak;
use std::sync::Mutex;

use aner_bytecode::{FunctionId, Kind, Record, TypeId, TypeInfo, TypeKind};

use crate::machine::Machine;

/// A type, as cheap to copy as a pointer.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Ty(NonNull<Descriptor>);

/// [`TypeKind`], with the types inside it resolved. That enum gives each one's words.
#[derive(Debug)]
pub enum Form {
    Unit,
    Bool,
    Int,
    Float,
    String,
    Tensor,
    Range,
    Ints,
    Scalar,
    Operand,
    Ellipsis,
    Handle,
    Optional(Ty),
    Tuple(Vec<Member>),
    List(Ty),
    Map(Ty, Ty),
    Struct(RecordType),
    Enum(Vec<Ty>),
    Variant(RecordType),
    Interface,
    Function,
    Environment(RecordType),
}

#[derive(Debug)]
pub struct RecordType {
    /// As it prints: `Point`, `Op.Scale`.
    pub name: String,
    pub fields: Vec<Member>,
    methods: Vec<(&'static str, FunctionId)>,
}

impl RecordType {
    /// A method that the compiler has kept for natives; see [`crate::NativeCall::call_method`].
    pub fn method(&self, name: &str) -> Option<FunctionId> {
        self.methods.iter().find(|(known, _)| *known == name).map(|&(_, function)| function)
    }
}

/// A field, an element of a tuple, or a native's parameter. Only a field has a name.
#[derive(Debug)]
pub struct Member {
    pub name: String,
    pub ty: Ty,
    pub mutable: bool,
    pub(crate) words: Range<usize>,
}

/// The words inside an object: a record's, one element of a list, or one key and value of a map.
#[derive(Default)]
pub(crate) struct Contents {
    pub width: usize,
    /// In bytes. The element of a list of `Bool`s takes one, and anything else takes its words.
    pub size: usize,
    pub counted: Vec<(usize, Kind)>,
}

struct Descriptor {
    form: Form,
    name: &'static str,
    words: &'static [Kind],
    contents: Contents,
    /// The machine whose functions an `Environment` refers to.
    machine: Weak<Machine>,
}

struct Builtin(Descriptor);

// SAFETY: a built-in descriptor is never written, and its `Weak` is dangling, so it has no count to race on.
unsafe impl Sync for Builtin {}

macro_rules! builtin_types {
    ($($constant:ident: $form:ident [$($kind:ident)*],)*) => {
        impl Ty {
            $(pub const $constant: Ty = {
                static BUILTIN: Builtin = Builtin(Descriptor {
                    form: Form::$form,
                    name: stringify!($form),
                    words: &[$(Kind::$kind),*],
                    contents: Contents { width: 0, size: 0, counted: Vec::new() },
                    machine: Weak::new(),
                });
                Ty(NonNull::from_ref(&BUILTIN.0))
            };)*
        }
    };
}

builtin_types! {
    UNIT: Unit [],
    BOOL: Bool [Int],
    INT: Int [Int],
    FLOAT: Float [Float],
    STRING: String [Object],
    TENSOR: Tensor [Tensor],
    HANDLE: Handle [Object],
}

impl Ty {
    #[inline]
    fn descriptor(self) -> &'static Descriptor {
        // SAFETY: descriptors are never freed, and `load_types` writes each before a `Ty` for it is read.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub fn form(self) -> &'static Form {
        &self.descriptor().form
    }

    /// As a user writes it.
    pub fn name(self) -> &'static str {
        self.descriptor().name
    }

    /// The words of a value in registers, in a field or in a list.
    #[inline]
    pub fn words(self) -> &'static [Kind] {
        self.descriptor().words
    }

    /// The name and fields of a struct or variant.
    #[inline]
    pub fn record(self) -> Option<&'static RecordType> {
        match self.form() {
            Form::Struct(record) | Form::Variant(record) | Form::Environment(record) => Some(record),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn contents(self) -> &'static Contents {
        &self.descriptor().contents
    }

    pub(crate) fn machine(self) -> &'static Weak<Machine> {
        &self.descriptor().machine
    }

    pub(crate) fn address(self) -> u64 {
        self.0.as_ptr() as u64
    }

    fn same_structure(self, other: Ty) -> bool {
        match (self.form(), other.form()) {
            (Form::Optional(a), Form::Optional(b)) | (Form::List(a), Form::List(b)) => a == b,
            (Form::Map(a, x), Form::Map(b, y)) => a == b && x == y,
            (Form::Tuple(a), Form::Tuple(b)) => a.iter().map(|member| member.ty).eq(b.iter().map(|member| member.ty)),
            (Form::Struct(_) | Form::Enum(_) | Form::Variant(_) | Form::Environment(_), _) => false,
            (Form::Interface | Form::Function, _) => false,
            (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
        }
    }
}

impl PartialEq for Ty {
    #[inline]
    fn eq(&self, other: &Ty) -> bool {
        self.0 == other.0 || self.same_structure(*other)
    }
}

impl fmt::Debug for Ty {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// The addresses of all descriptors, so that a leak checker sees them as kept.
static KEPT: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// Extends `table` until it has a descriptor for each of `infos`.
pub(crate) fn load_types(table: &mut Vec<Ty>, infos: &[TypeInfo], machine: &Weak<Machine>) {
    let start = table.len();
    if start == infos.len() {
        return;
    }
    let slots = NonNull::from(Box::leak(Box::<[Descriptor]>::new_uninit_slice(infos.len() - start))).cast();
    if let Ok(mut kept) = KEPT.lock() {
        kept.push(slots.addr().get());
    }
    // SAFETY: there is a slot for each new type.
    table.extend((0..infos.len() - start).map(|index| Ty(unsafe { slots.add(index) })));
    for (ty, info) in table[start..].iter().zip(&infos[start..]) {
        let descriptor = Descriptor {
            form: form_of(&info.kind, table, infos),
            name: info.name.clone().leak(),
            words: info.words.clone().leak(),
            contents: contents_of(&info.kind, infos),
            machine: if matches!(info.kind, TypeKind::Environment(_)) { machine.clone() } else { Weak::new() },
        };
        // SAFETY: the slot is allocated, and nothing has read it: the code above only copies `Ty`s.
        unsafe { ty.0.write(descriptor) };
    }
}

/// Lays out values one after another.
pub(crate) fn members(ids: &[TypeId], table: &[Ty], infos: &[TypeInfo]) -> Vec<Member> {
    let mut end = 0;
    let member = |id: &TypeId| {
        let start = end;
        end += infos[id.index()].words.len();
        Member { name: String::new(), ty: table[id.index()], mutable: false, words: start..end }
    };
    ids.iter().map(member).collect()
}

fn form_of(kind: &TypeKind, table: &[Ty], infos: &[TypeInfo]) -> Form {
    let ty = |id: &TypeId| table[id.index()];
    let record_type = |record: &Record| {
        let fields = record.fields.iter().map(|field| Member {
            name: field.name.clone(),
            ty: ty(&field.ty),
            mutable: field.mutable,
            words: field.word as usize..field.word as usize + infos[field.ty.index()].words.len(),
        });
        RecordType { name: record.name.clone(), fields: fields.collect(), methods: record.methods.clone() }
    };
    match kind {
        TypeKind::Unit => Form::Unit,
        TypeKind::Bool => Form::Bool,
        TypeKind::Int => Form::Int,
        TypeKind::Float => Form::Float,
        TypeKind::String => Form::String,
        TypeKind::Tensor => Form::Tensor,
        TypeKind::Range => Form::Range,
        TypeKind::Ints => Form::Ints,
        TypeKind::Scalar => Form::Scalar,
        TypeKind::Operand => Form::Operand,
        TypeKind::Ellipsis => Form::Ellipsis,
        TypeKind::Handle => Form::Handle,
        TypeKind::Optional(inner) => Form::Optional(ty(inner)),
        TypeKind::Tuple(elements) => Form::Tuple(members(elements, table, infos)),
        TypeKind::List(element) => Form::List(ty(element)),
        TypeKind::Map(key, value) => Form::Map(ty(key), ty(value)),
        TypeKind::Struct(record) => Form::Struct(record_type(record)),
        TypeKind::Enum(variants) => Form::Enum(variants.iter().map(ty).collect()),
        TypeKind::Variant(record) => Form::Variant(record_type(record)),
        TypeKind::Interface => Form::Interface,
        TypeKind::Function => Form::Function,
        TypeKind::Environment(record) => Form::Environment(record_type(record)),
    }
}

fn contents_of(kind: &TypeKind, infos: &[TypeInfo]) -> Contents {
    let words = match kind {
        TypeKind::List(element) => infos[element.index()].words.clone(),
        TypeKind::Map(key, value) => [&infos[key.index()].words[..], &infos[value.index()].words[..]].concat(),
        other => other.record().map(|record| record.words.clone()).unwrap_or_default(),
    };
    let counted = words.iter().copied().enumerate().filter(|(_, kind)| kind.is_counted()).collect();
    let is_packed = matches!(kind, TypeKind::List(element) if matches!(infos[element.index()].kind, TypeKind::Bool));
    Contents { width: words.len(), size: if is_packed { 1 } else { words.len() * size_of::<u64>() }, counted }
}
