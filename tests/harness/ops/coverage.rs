//! Keeps the tables whole: results that are up to date, a row for each function, and a sample for each option.

use std::collections::BTreeSet;
use std::fs;

use libtest_mimic::Trial;

use super::stored::{Call, Family, files_in, is_content, repository};

pub fn trials() -> Vec<Trial> {
    let trial = |name: &str, faults: fn() -> BTreeSet<String>| {
        Trial::test(format!("ops/{name}"), move || super::verdict(Vec::from_iter(faults())))
    };
    vec![
        trial("results_are_up_to_date", stale_results),
        trial("every_function_and_option_has_a_sample", missing_samples),
        trial("other_functions_have_programs", missing_programs),
    ]
}

fn stale_results() -> BTreeSet<String> {
    let stale = Family::all().into_iter().filter(Family::is_stale);
    stale.map(|family| format!("{0}.ops has changed: run `python tests/ops/store.py {0}`", family.name)).collect()
}

/// The names and signatures of the public functions of `aner.nn`, whether written in Rust or in Aner.
fn functions() -> Vec<(String, String)> {
    let natives = aner_stdlib::documentation("aner.nn").into_iter();
    let mut functions: Vec<_> = natives.map(|native| (native.name.to_owned(), native.signature.to_owned())).collect();
    for path in files_in("stdlib/src/nn", "aner") {
        for declaration in fs::read_to_string(path).unwrap().split("\npub fn ").skip(1) {
            let header = declaration.split('{').next().unwrap();
            let (name, signature) = header.split_at(header.find(['(', '[']).unwrap());
            functions.push((name.to_owned(), signature.to_owned()));
        }
    }
    functions
}

/// The parameters that have a default.
fn options(signature: &str) -> impl Iterator<Item = &str> {
    signature
        .split([',', '('])
        .filter(|part| part.contains('='))
        .filter_map(|part| Some(part.split_once(':')?.0.trim()))
}

/// Each function that is not a tensor op, with the program that tests it.
fn tested_elsewhere() -> Vec<(String, String)> {
    let list = fs::read_to_string(repository().join("tests/ops/elsewhere.txt")).unwrap();
    let rows = list.lines().filter(is_content).map(|line| line.split_once(':').expect("a line is `program: names`"));
    rows.flat_map(|(path, names)| names.split_whitespace().map(|name| (name.to_owned(), path.to_owned()))).collect()
}

fn missing_samples() -> BTreeSet<String> {
    let calls: Vec<Call> = Family::all().iter().flat_map(Family::calls).collect();
    let elsewhere = tested_elsewhere();
    let mut faults = BTreeSet::new();
    for (name, signature) in functions().into_iter().filter(|(name, _)| elsewhere.iter().all(|row| row.0 != *name)) {
        let called = format!(".{name}(");
        let samples: Vec<_> = calls.iter().filter(|call| call.op == name && call.code.contains(&called)).collect();
        if samples.is_empty() {
            faults.insert(format!("nn.{name} needs a row in tests/ops/*.ops, or a program in elsewhere.txt"));
            continue;
        }
        let is_untested = |option: &&str| !samples.iter().any(|call| call.code.contains(&format!("{option}: ")));
        let untested = options(&signature).filter(is_untested);
        faults.extend(untested.map(|option| format!("no sample of nn.{name} gives `{option}:`")));
    }
    faults
}

fn missing_programs() -> BTreeSet<String> {
    let fault = |(name, path): (String, String)| {
        let program = fs::read_to_string(repository().join("tests").join(&path)).unwrap_or_default();
        (!program.contains(&format!(".{name}("))).then(|| format!("tests/{path} is missing, or does not call {name}"))
    };
    tested_elsewhere().into_iter().filter_map(fault).collect()
}
