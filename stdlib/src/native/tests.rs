//! Checks each native's Rust types against its signature, and the library's sources with the compiler.

use aner_compiler::{Compiler, LoadError, ModuleLoader, SourceText};
use aner_runtime::{DType, Device, LossReduction, Operand, Scalar, Tensor};
use aner_vm::{Closure, Error, Handle, List, Map, NativeCall, Owned, Range, Record, Str, Tuple, Value};

use super::{Body, Held, Ints, NATIVES};
use crate::{MODULES, StandardLibrary};

/// The Aner type that a Rust type stands for. `*` is any text, `|` parts alternatives, and `;` parts parameters.
pub(crate) trait Typed {
    fn aner_type() -> String;
}

macro_rules! typed {
    ($($($rust:ty),+ => $aner:literal;)*) => {$($(
        impl Typed for $rust {
            fn aner_type() -> String {
                $aner.into()
            }
        }
    )+)*};
}

typed! {
    NativeCall<'_> => "";
    () => "()";
    Error => "Never";
    bool => "Bool";
    i64, usize => "Int";
    f64 => "Float";
    str, String, Str, DType, Device, LossReduction => "String";
    Range => "Range";
    Tensor => "Tensor";
    Scalar => "Scalar";
    Operand<'_> => "Operand|Tensor";
    Closure => "fn(*";
    Ints => "Ints|List[Int]";
    List => "List[*]";
    Map => "Map[*]";
    Handle => "Handle";
    Value<'_>, Owned, Record, Tuple<'_> => "*";
}

fn each_alternative<T: Typed>(wrap: impl Fn(&str) -> String) -> String {
    T::aner_type().split('|').map(wrap).collect::<Vec<_>>().join("|")
}

impl<T: Typed + ?Sized> Typed for &T {
    fn aner_type() -> String {
        T::aner_type()
    }
}

impl<T: Typed, E> Typed for Result<T, E> {
    fn aner_type() -> String {
        T::aner_type()
    }
}

impl<T> Typed for Held<'_, T> {
    fn aner_type() -> String {
        Handle::aner_type()
    }
}

impl<T: Typed> Typed for Option<T> {
    fn aner_type() -> String {
        each_alternative::<T>(|inner| format!("{inner}?"))
    }
}

impl<T: Typed> Typed for Vec<T> {
    fn aner_type() -> String {
        each_alternative::<T>(|element| format!("List[{element}]"))
    }
}

impl<A: Typed, B: Typed> Typed for (A, B) {
    fn aner_type() -> String {
        format!("({}, {})", A::aner_type(), B::aner_type())
    }
}

fn fits(pattern: &str, written: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == written,
        Some((before, after)) => {
            written.strip_prefix(before).is_some_and(|rest| (1..=rest.len()).any(|end| fits(after, &rest[end..])))
        }
    }
}

/// The types of a signature's parameters and then of its result, as they are written.
fn written_types(signature: &str) -> Vec<&str> {
    let parsed = aner_syntax::parse_signature(Default::default(), signature).expect(signature);
    let text = |span: aner_source::Span| &signature[span.start as usize..span.end as usize];
    let parameters = parsed.params.iter().map(|parameter| text(parameter.ty.as_ref().expect(signature).span));
    parameters.chain([parsed.result.as_ref().map_or("()", |result| text(result.span))]).collect()
}

#[test]
fn rust_types_agree_with_signatures() {
    let mut wrong = Vec::new();
    for native in NATIVES {
        assert!(MODULES.iter().any(|(path, _)| native.is_in(path)), "{} is in no module", native.name);
        let Body::Function { rust_types, .. } = native.body else { continue };
        let rust = rust_types().join(";");
        let rust: Vec<&str> = rust.split(';').filter(|ty| !ty.is_empty()).collect();
        let written = written_types(native.signature);
        let agree = |(rust, written): (&&str, &&str)| rust.split('|').any(|pattern| fits(pattern, written));
        if rust.len() != written.len() || !rust.iter().zip(&written).all(agree) {
            wrong.push(format!("{}{} has the Rust types {rust:?}", native.name, native.signature));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

struct NoModules;

impl ModuleLoader for NoModules {
    fn load(&self, path: &[&str]) -> Result<SourceText, LoadError> {
        Err(LoadError { message: format!("the library imports {}", path.join(".")), help: None })
    }
}

#[test]
fn the_library_compiles_without_a_message() {
    let mut compiler = Compiler::new(Box::new(StandardLibrary), Box::new(NoModules));
    let diagnostics = compiler.check_library();
    let describe = |diagnostic: &aner_source::Diagnostic| {
        let places = diagnostic.labels.iter().map(|label| {
            let file = compiler.sources().file(label.span.file);
            let line = 1 + file.text[..label.span.start as usize].matches('\n').count();
            format!("\n  {}:{line}: `{}` {}", file.name, compiler.sources().text(label.span), label.text)
        });
        format!("{}{}\n", diagnostic.message, places.collect::<String>())
    };
    assert!(diagnostics.is_empty(), "{}", diagnostics.iter().map(describe).collect::<String>());
}
