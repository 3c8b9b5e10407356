//! The attribute that makes one Rust definition the whole of an Aner native: signature, documentation and entry point.

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Error, Expr, FnArg, Item, ItemFn, LitStr, ReturnType, parse_macro_input};

/// Adds a function, or a constant `Intrinsic`, to the library module whose folder it is in.
///
/// - `sig = "(x: Float) -> Float"` is its Aner signature.
/// - `name = "sum"` replaces the Rust name, so that overloads can share one.
/// - `behaviour = Reads` names its `aner_bytecode::Behaviour`, so that loops around it stay fast.
/// - `private` hides it from programs. Without that, it needs a doc comment.
#[proc_macro_attribute]
pub fn native(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut options = Options::default();
    let parser = syn::meta::parser(|meta| {
        match meta.path.require_ident()?.to_string().as_str() {
            "sig" => options.signature = Some(meta.value()?.parse()?),
            "name" => options.name = Some(meta.value()?.parse()?),
            "behaviour" => options.behaviour = Some(meta.value()?.parse()?),
            "private" => options.private = true,
            _ => return Err(meta.error("expected `sig`, `name`, `behaviour` or `private`")),
        }
        Ok(())
    });
    parse_macro_input!(arguments with parser);
    let item = parse_macro_input!(item as Item);
    let registration = register(&options, &item).unwrap_or_else(Error::into_compile_error);
    quote!(#item #registration).into()
}

#[derive(Default)]
struct Options {
    signature: Option<Expr>,
    name: Option<LitStr>,
    behaviour: Option<syn::Ident>,
    private: bool,
}

fn register(options: &Options, item: &Item) -> syn::Result<Tokens> {
    let (ident, attributes, body) = match item {
        Item::Fn(function) => (&function.sig.ident, &function.attrs, function_body(function, options)?),
        Item::Const(constant) => {
            let ident = &constant.ident;
            (ident, &constant.attrs, quote!(crate::native::Body::Intrinsic(#ident)))
        }
        _ => return Err(Error::new_spanned(item, "a native is a function, or a constant `Intrinsic`")),
    };
    let signature = options.signature.as_ref().ok_or_else(|| Error::new(ident.span(), "`sig = \"…\"` is missing"))?;
    let name = options.name.as_ref().map_or_else(|| ident.unraw().to_string().to_lowercase(), LitStr::value);
    let (public, doc) = (!options.private, documentation(attributes));
    if public && doc.is_empty() {
        return Err(Error::new(ident.span(), "a public native needs a doc comment"));
    }
    Ok(quote! {
        const _: () = {
            #[linkme::distributed_slice(crate::native::NATIVES)]
            static NATIVE: crate::native::Native = crate::native::Native {
                rust_module: module_path!(),
                name: #name,
                public: #public,
                signature: #signature,
                doc: #doc,
                body: #body,
            };
        };
    })
}

fn function_body(function: &ItemFn, options: &Options) -> syn::Result<Tokens> {
    let behaviour = options.behaviour.clone().unwrap_or_else(|| format_ident!("Unknown"));
    let (ident, generics) = (&function.sig.ident, &function.sig.generics);
    let types = function.sig.inputs.iter().map(|input| match input {
        FnArg::Typed(parameter) => Ok(&parameter.ty),
        FnArg::Receiver(receiver) => Err(Error::new_spanned(receiver, "a native is a free function")),
    });
    let types = types.collect::<syn::Result<Vec<_>>>()?;
    let values: Vec<_> = (0..types.len()).map(|position| format_ident!("argument{position}")).collect();
    let result = match &function.sig.output {
        ReturnType::Default => quote!(()),
        ReturnType::Type(_, ty) => quote!(#ty),
    };
    let cursor = (!types.is_empty()).then(|| quote!(let mut position = 0;));
    Ok(quote! {
        crate::native::Body::Function {
            behaviour: aner_bytecode::Behaviour::#behaviour,
            entry: |call| {
                #cursor
                #(let #values = crate::native::Parameter::take(call, &mut position)?;)*
                crate::native::Output::finish(#ident(#(#values),*), call)
            },
            #[cfg(test)]
            rust_types: {
                #[allow(clippy::extra_unused_lifetimes)]
                fn rust_types #generics () -> Vec<String> {
                    use crate::native::Typed;
                    vec![#(<#types as Typed>::aner_type(),)* <#result as Typed>::aner_type()]
                }
                rust_types
            },
        }
    })
}

fn documentation(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter(|attribute| attribute.path().is_ident("doc")).filter_map(|attribute| {
        let Expr::Lit(literal) = &attribute.meta.require_name_value().ok()?.value else { return None };
        let syn::Lit::Str(line) = &literal.lit else { return None };
        let line = line.value();
        Some(line.strip_prefix(' ').unwrap_or(&line).to_owned())
    });
    lines.collect::<Vec<_>>().join("\n")
}
