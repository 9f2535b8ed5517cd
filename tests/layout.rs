//! The rules of `docs/architecture.md`, checked on the source text.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex::Regex;

/// From the bottom. A module imports only from lower rows.
const ROWS: [&[&str]; 6] = [
    &["scenario", "os"],
    &["target", "render"],
    &["session", "report"],
    &["runner"],
    &["server"],
    &["cli", "api"],
];

struct Source {
    module: String,
    path: String,
    /// Without comments and unit tests.
    code: String,
}

/// Every Rust file of the top-level modules under `root`.
fn read_sources(root: &str) -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(root);
    let (mut pending, mut sources) = (vec![root.clone()], Vec::new());
    while let Some(path) = pending.pop() {
        let relative = path.strip_prefix(&root).unwrap();
        let name = relative.to_string_lossy().into_owned();
        if path.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if name.ends_with(".rs")
            && !name.ends_with("tests.rs")
            && !["lib.rs", "main.rs", "testing.rs"].contains(&&*name)
        {
            let text = fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code = code.filter(|line| !line.trim_start().starts_with("//"));
            let module = name.split(['/', '.']).next().unwrap().to_owned();
            sources.push(Source { module, path: name, code: code.collect::<Vec<_>>().join("\n") });
        }
    }
    sources
}

/// The first segment of each path from `crate::`, or from as many `super::` as reach the root.
fn list_imports(source: &Source) -> BTreeSet<String> {
    let depth = source.path.matches('/').count() + usize::from(!source.path.ends_with("mod.rs"));
    let path =
        Regex::new(&format!(r"(?:\bcrate::|[^:](?:super::){{{depth}}})(\w+|\{{[^;]*)")).unwrap();
    let segment = Regex::new(r"(?:^|[{,])\s*(\w+)").unwrap();
    let nested = Regex::new(r"::\{[^}]*\}").unwrap();
    let mut imports = BTreeSet::new();
    for found in path.captures_iter(&source.code) {
        let list = nested.replace_all(&found[1], "");
        imports.extend(segment.captures_iter(&list).map(|name| name[1].to_owned()));
    }
    imports.remove(&source.module);
    imports
}

fn get_row(module: &str) -> Option<usize> {
    ROWS.iter().position(|row| row.contains(&module))
}

#[test]
fn each_module_imports_only_from_lower_rows() {
    let sources = read_sources("src");
    let modules: BTreeSet<&str> = sources.iter().map(|source| source.module.as_str()).collect();
    assert_eq!(modules, ROWS.concat().into_iter().collect());
    for source in &sources {
        for import in list_imports(source) {
            let is_lower = get_row(&import).is_some_and(|row| Some(row) < get_row(&source.module));
            assert!(is_lower, "src/{} imports `{import}`", source.path);
        }
    }
}

#[test]
fn restricted_names_occur_only_in_their_module() {
    let rules = [
        (r"\b(libc|rustix|signal_hook|portable_pty)\b|\bstd::os\b|target_os|cfg\(unix", Some("os")),
        (r"\b(clap|indicatif)\b|\be?print(ln)?!|\bio::std(out|err)\b", Some("cli")),
        (r"\bFinding::new\b|\.downcast|\.is::<", None),
    ];
    for (pattern, owner) in rules {
        let pattern = Regex::new(pattern).unwrap();
        for source in read_sources("src").iter().filter(|source| Some(&*source.module) != owner) {
            let found = pattern.find(&source.code).map(|found| found.as_str());
            assert_eq!(found, None, "in src/{}", source.path);
        }
    }
}

#[test]
fn the_modules_of_the_analyzers_have_no_cycle() {
    let mut imports = BTreeMap::<String, BTreeSet<String>>::new();
    for source in read_sources("analyzers/src") {
        imports.entry(source.module.clone()).or_default().extend(list_imports(&source));
    }
    // Names that the crate's root re-exports stand for their modules.
    let root =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/analyzers/src/lib.rs")).unwrap();
    for export in Regex::new(r"pub use (\w+)::([^;]+);").unwrap().captures_iter(&root) {
        for name in export[2].split(|c: char| !c.is_alphanumeric()) {
            let importers = imports
                .iter_mut()
                .filter(|(module, names)| **module != export[1] && names.contains(name));
            importers.for_each(|(_, names)| _ = names.insert(export[1].to_owned()));
        }
    }
    let is_leaf = |names: &BTreeSet<String>, all: &BTreeMap<_, _>| {
        !names.iter().any(|name| all.contains_key(name))
    };
    while let Some(leaf) =
        imports.iter().find(|(_, names)| is_leaf(names, &imports)).map(|(name, _)| name.clone())
    {
        imports.remove(&leaf);
    }
    assert!(imports.is_empty(), "these modules are in a cycle, or import one: {imports:#?}");
}
