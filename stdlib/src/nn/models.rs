//! The functions that take a whole model, which is any value.

use aner_runtime::{Tensor, no_grad};
use aner_vm::{Form, Map, NativeCall, Owned, Str, Ty, Value, View};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::walk::{Names, Place, walk};
use crate::native::{Result, error, native};

type Named = IndexMap<String, Tensor, FxBuildHasher>;

/// Each parameter that the model holds, once, in order. Frozen ones count too.
#[native(sig = "[M](model: M) -> List[Tensor]")]
fn parameters(model: Value) -> Result<Vec<Tensor>> {
    let mut found = Vec::new();
    each_parameter(model, |_, parameter| {
        found.push(parameter.clone());
        Ok(())
    })?;
    Ok(found)
}

/// Each parameter under its first dotted name, such as `blocks.0.up.weight`.
#[native(sig = "[M](model: M) -> Map[String, Tensor]")]
fn named_parameters(call: &NativeCall, model: Value) -> Result<Map> {
    let mut named = Named::default();
    each_parameter(model, |place, parameter| add(&mut named, place.name, parameter))?;
    to_map(call, named)
}

/// Every tensor of the model, detached, under each of its dotted names. What a field that starts with `_` holds is
/// left out, except for parameters.
#[native(sig = "[M](model: M) -> Map[String, Tensor]")]
fn state(call: &NativeCall, model: Value) -> Result<Map> {
    to_map(call, live_state(model)?.into_iter().map(|(name, tensor)| (name, tensor.detach())))
}

/// Copies values into the model's tensors, and gives the names that `state` lacks and those that it has too many.
/// With `strict`, either is an error. After an error nothing has changed.
#[native(sig = "[M](model: M, state: Map[String, Tensor], strict: Bool = true) -> (List[String], List[String])")]
fn load_state(model: Value, state: &Map, strict: bool) -> Result<(Vec<String>, Vec<String>)> {
    let own = live_state(model)?;
    let given: Named = state.iter().map(|(name, tensor)| (name.get::<Str>().to_string(), tensor.get())).collect();
    let pairs: Vec<_> = own.iter().filter_map(|(name, target)| Some((name, target, given.get(name)?))).collect();
    let covered: FxHashSet<_> = pairs.iter().map(|(_, target, _)| target.as_raw()).collect();
    let missing: Vec<_> =
        own.iter().filter(|(_, target)| !covered.contains(&target.as_raw())).map(|(name, _)| name.clone()).collect();
    let extra: Vec<_> = given.keys().filter(|name| !own.contains_key(*name)).cloned().collect();

    let misshapen = pairs.iter().filter(|(_, target, source)| target.shape() != source.shape());
    let mut problems: Vec<_> = misshapen
        .map(|(name, target, source)| format!("{name} has shape {:?}, but needs {:?}", source.shape(), target.shape()))
        .collect();
    for (label, names) in [("missing", &missing), ("extra", &extra)] {
        problems.extend((strict && !names.is_empty()).then(|| format!("{label}: {}", names.join(", "))));
    }
    if !problems.is_empty() {
        return Err(error!("value", "load_state: the state does not fit the model; {}", problems.join("; ")));
    }
    copy_all(pairs.into_iter().map(|(_, target, source)| (target, source)).collect())?;
    Ok((missing, extra))
}

/// Sets every `var training: Bool` in the model to `true`.
#[native(sig = "[M](model: M)")]
fn train(model: Value) -> Result<()> {
    set_training(model, true)
}

/// Sets every `var training: Bool` in the model to `false`.
#[native(sig = "[M](model: M)")]
fn eval(model: Value) -> Result<()> {
    set_training(model, false)
}

/// Moves every tensor of the model to the profile's device and precision. Each keeps its identity.
#[native(sig = "[M](model: M)")]
fn place_all(model: Value) -> Result<()> {
    each_tensor(model, Names::First, |_, tensor| Ok(tensor.place_in_place()?))
}

fn each_tensor(model: Value, names: Names, mut visit: impl FnMut(Place, &Tensor) -> Result<()>) -> Result<()> {
    walk(model, names, |place, view| if let View::Tensor(tensor) = view { visit(place, tensor) } else { Ok(()) })
}

fn each_parameter(model: Value, mut visit: impl FnMut(Place, &Tensor) -> Result<()>) -> Result<()> {
    let mut seen = FxHashSet::default();
    each_tensor(model, Names::First, |place, tensor| {
        if tensor.is_parameter() && seen.insert(tensor.as_raw()) { visit(place, tensor) } else { Ok(()) }
    })
}

fn live_state(model: Value) -> Result<Named> {
    let mut named = Named::default();
    each_tensor(model, Names::All, |place, tensor| {
        if place.is_private && !tensor.is_parameter() { Ok(()) } else { add(&mut named, place.name, tensor) }
    })?;
    Ok(named)
}

fn add(named: &mut Named, name: &str, tensor: &Tensor) -> Result<()> {
    match named.insert(name.into(), tensor.clone()) {
        Some(other) if !other.is_same(tensor) => Err(error!("value", "two tensors of the model are named \"{name}\"")
            .with_help("a field named `children` adds nothing to a name; rename it, or one of the other fields")),
        _ => Ok(()),
    }
}

fn to_map(call: &NativeCall, entries: impl IntoIterator<Item = (String, Tensor)>) -> Result<Map> {
    let map = Map::new(call.result_type());
    entries.into_iter().try_for_each(|(name, tensor)| map.insert(Owned::new(Ty::STRING, name).value(), tensor))?;
    Ok(map)
}

/// Copies each source to its target. A source may be one of the other targets, so it is read before any is written.
fn copy_all(pairs: Vec<(&Tensor, &Tensor)>) -> Result<()> {
    let written: FxHashSet<_> = pairs.iter().map(|(target, _)| target.storage().id()).collect();
    no_grad(|| {
        let snapshot =
            |source: &Tensor| if written.contains(&source.storage().id()) { source.copy() } else { Ok(source.clone()) };
        let sources = pairs.iter().map(|(_, source)| snapshot(source)).collect::<Result<Vec<_>, _>>()?;
        Ok(pairs.iter().zip(sources).try_for_each(|((target, _), source)| target.copy_(&source))?)
    })
}

fn set_training(model: Value, training: bool) -> Result<()> {
    walk(model, Names::First, |_, view| {
        let is_flag = |field: &aner_vm::Member| {
            field.name == "training" && field.mutable && matches!(field.ty.form(), Form::Bool)
        };
        if let View::Record(record) = view
            && let Some(field) = record.layout().fields.iter().position(is_flag)
        {
            record.set(field, training);
        }
        Ok(())
    })
}
