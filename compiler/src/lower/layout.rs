//! Gives each concrete type its descriptor: the words of a value, and the fields of an object.

use aner_bytecode::{Field, Kind, Record, TypeId, TypeInfo, TypeKind};
use aner_source::Span;

use super::emitter::{Emitter, Generics};
use super::{Lowered, Lowering, Stop};
use crate::check::{Checker, type_too_large};
use crate::items::{DeclId, ParamList};
use crate::library::REFLECTED_INTERFACE;
use crate::types::{Head, Ty};

/// Generic types that unfold into ever new ones are stopped here, if each stays small.
const MAX_TYPES: usize = 200_000;

impl Lowering {
    pub(super) fn info(&self, id: TypeId) -> &TypeInfo {
        &self.program.types[id.index()]
    }

    pub(super) fn record(&self, id: TypeId) -> &Record {
        self.info(id).kind.record().expect("the type has fields")
    }

    fn add_type(&mut self, name: String, kind: TypeKind, words: Vec<Kind>) -> TypeId {
        self.program.types.push(TypeInfo { name, kind, words });
        TypeId(self.program.types.len() as u32 - 1)
    }

    /// `span` is the code that needs the type.
    pub(super) fn descriptor(&mut self, checker: &mut Checker, ty: Ty, span: Span) -> Lowered<TypeId> {
        if let Some(&id) = self.descriptors.get(&ty) {
            return Ok(id);
        }
        if checker.types.is_too_large(ty) || self.program.types.len() > MAX_TYPES {
            checker.report(type_too_large(span));
            return Err(Stop);
        }
        match checker.types.head(ty) {
            Head::Named(decl) if !checker.items[decl].is_interface() => self.describe_declared(checker, ty, decl, span),
            head => self.describe_built_in(checker, ty, head, span),
        }
    }

    fn describe_built_in(&mut self, checker: &mut Checker, ty: Ty, head: Head, span: Span) -> Lowered<TypeId> {
        use Kind::{Float, Int, Object, Tensor};
        let arguments = checker.types.arguments(ty);
        if head == Head::Error || head == Head::Map && !checker.require_key(arguments[0], span) {
            return Err(Stop);
        }
        let parts = arguments.iter().map(|&part| self.descriptor(checker, part, span)).collect::<Lowered<Vec<_>>>()?;
        // A part may have been a struct that holds this very type.
        if let Some(&id) = self.descriptors.get(&ty) {
            return Ok(id);
        }
        let inline = || parts.iter().flat_map(|&part| self.info(part).words.iter().copied());
        let (words, kind) = match head {
            Head::Never | Head::Unit => (vec![], TypeKind::Unit),
            Head::Bool => (vec![Int], TypeKind::Bool),
            Head::Int => (vec![Int], TypeKind::Int),
            Head::Float => (vec![Float], TypeKind::Float),
            Head::String => (vec![Object], TypeKind::String),
            Head::Tensor => (vec![Tensor], TypeKind::Tensor),
            Head::Range => (vec![Int; 4], TypeKind::Range),
            Head::Ints => (vec![Int, Object], TypeKind::Ints),
            Head::Scalar => (vec![Int, Int], TypeKind::Scalar),
            Head::Operand => (vec![Int, Int, Tensor], TypeKind::Operand),
            Head::Handle => (vec![Object], TypeKind::Handle),
            Head::Ellipsis => (vec![], TypeKind::Ellipsis),
            Head::Optional => ([Int].into_iter().chain(inline()).collect(), TypeKind::Optional(parts[0])),
            Head::List => (vec![Object], TypeKind::List(parts[0])),
            Head::Map => (vec![Object], TypeKind::Map(parts[0], parts[1])),
            Head::Tuple => (inline().collect(), TypeKind::Tuple(parts)),
            Head::Function => (vec![Object], TypeKind::Function),
            Head::Named(_) => (vec![Object, Int], TypeKind::Interface),
            Head::Error | Head::Param(_) | Head::Variable(_) => unreachable!("the type is concrete"),
        };
        let id = self.add_type(checker.show(ty), kind, words);
        self.descriptors.insert(ty, id);
        Ok(id)
    }

    /// The type is entered before its fields are, since they may lead back to it.
    fn describe_declared(&mut self, checker: &mut Checker, ty: Ty, decl: DeclId, span: Span) -> Lowered<TypeId> {
        let id = self.add_type(checker.show(ty), TypeKind::Unit, vec![Kind::Object]);
        self.descriptors.insert(ty, id);
        let kind = match checker.items[decl].variants().map(<[_]>::len) {
            None => TypeKind::Struct(self.describe_fields(checker, ty, decl, None, span)?),
            Some(count) => {
                let describe = |variant| {
                    let record = self.describe_fields(checker, ty, decl, Some(variant), span)?;
                    Ok(self.add_type(record.name.clone(), TypeKind::Variant(record), vec![Kind::Object]))
                };
                TypeKind::Enum((0..count).map(describe).collect::<Lowered<_>>()?)
            }
        };
        self.program.types[id.index()].kind = kind;
        self.unreflected.push((ty, id, span));
        Ok(id)
    }

    /// Enters the methods that natives may call into the descriptors of the newest structs and enums.
    pub(super) fn reflect_methods(&mut self, checker: &mut Checker) -> Lowered<()> {
        while let Some((ty, id, span)) = self.unreflected.pop() {
            for method in checker.reflected_methods(ty, span).unwrap_or_default().iter() {
                let declared = &*checker.items[method.function].name;
                let Some(name) = REFLECTED_INTERFACE.2.into_iter().find(|&name| name == declared) else { continue };
                let function = Emitter::new(self, checker, Generics::default()).method_entry(method)?;
                let records =
                    if let TypeKind::Enum(variants) = &self.info(id).kind { variants.clone() } else { vec![id] };
                for id in records {
                    if let TypeKind::Struct(record) | TypeKind::Variant(record) =
                        &mut self.program.types[id.index()].kind
                    {
                        record.methods.push((name, function));
                    }
                }
            }
        }
        Ok(())
    }

    fn describe_fields(
        &mut self,
        checker: &mut Checker,
        owner: Ty,
        decl: DeclId,
        variant: Option<usize>,
        span: Span,
    ) -> Lowered<Record> {
        let (members, index) = (checker.members(decl), variant.unwrap_or(0));
        let mut record = match variant {
            Some(variant) => Record {
                name: checker.items[members.constructors[variant]].name.to_string(),
                words: vec![Kind::Int],
                ..Record::default()
            },
            None => Record { name: checker.items[decl].name().to_string(), ..Record::default() },
        };
        let list = ParamList::Record(checker.items[decl].syntax.clone(), index);
        for (position, (param, ty)) in list.params().into_iter().zip(checker.field_types(owner, index)).enumerate() {
            let ty = checker.types.concrete(ty, &[], &[]);
            let ty = self.descriptor(checker, ty, span)?;
            let mutable = checker.items[decl].fields().get(position).is_some_and(|field| field.mutable);
            record.fields.push(Field {
                name: param.name.name.to_string(),
                ty,
                word: record.words.len() as u32,
                mutable,
            });
            record.words.extend(&self.info(ty).words);
        }
        Ok(record)
    }

    /// The type of a closure's captures or of a captured variable's cell.
    pub(super) fn environment(&mut self, words: Vec<Kind>) -> TypeId {
        if let Some(&id) = self.environments.get(&words) {
            return id;
        }
        let record = Record { name: "fn".to_owned(), words: words.clone(), ..Record::default() };
        let id = self.add_type(record.name.clone(), TypeKind::Environment(record), vec![Kind::Object]);
        self.environments.insert(words, id);
        id
    }
}
