//! Imports run one way between the folders of `src`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

type Module = Vec<String>;

/// What a module's code names in this crate.
#[derive(Default)]
struct Names {
    used: Vec<Module>,
    exported: Vec<Module>,
}

/// The paths of the `use` tree or plain path that `text` starts with, and the text after it.
fn paths(text: &str) -> (Vec<Module>, &str) {
    if let Some(mut rest) = text.strip_prefix('{') {
        let mut all = Vec::new();
        while !rest.starts_with('}') {
            let (some, after) = paths(rest.trim_start());
            all.extend(some);
            rest = after[after.find([',', '}']).unwrap()..].trim_start_matches(',').trim_start();
        }
        return (all, &rest[1..]);
    }
    let (name, rest) = text.split_at(text.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap());
    let (tails, rest) = rest.strip_prefix("::").map_or((vec![Vec::new()], rest), paths);
    (tails.into_iter().map(|tail| [vec![name.into()], tail].concat()).collect(), rest)
}

fn names_in(source: &str, module: &Module) -> Names {
    let source = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code: String = source.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//")).collect();
    let mut names = Names::default();
    let children = code.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'));
    for start in children.chain(["crate", "super"]) {
        for (at, _) in code.match_indices(&format!("{start}::")) {
            let line = code[..at].rsplit('\n').next().unwrap();
            let is_in_inline_module = start == "super" && line == "    use ";
            if is_in_inline_module || line.ends_with(|before: char| before.is_alphanumeric() || "_:".contains(before)) {
                continue;
            }
            let is_export = line.starts_with("pub") && line.ends_with(" use ");
            for path in paths(&code[at..]).0 {
                let whole = path.into_iter().fold(module.clone(), |so_far, step| match &*step {
                    "crate" => Vec::new(),
                    "super" => so_far[..so_far.len() - 1].to_vec(),
                    _ => [so_far, vec![step]].concat(),
                });
                if is_export { names.exported.push(whole) } else { names.used.push(whole) }
            }
        }
    }
    names
}

fn read_modules(folder: &Path, parent: &Module, modules: &mut BTreeMap<Module, Names>) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let module =
            if ["mod", "lib"].contains(&name) { parent.clone() } else { [&parent[..], &[name.into()]].concat() };
        if path.is_dir() && name != "tests" {
            read_modules(&path, &module, modules);
        } else if path.is_file() && name != "main" {
            modules.insert(module.clone(), names_in(&std::fs::read_to_string(&path).unwrap(), &module));
        }
    }
}

/// The module that defines what `path` names, through any re-exports.
fn home(path: &[String], modules: &BTreeMap<Module, Names>) -> Module {
    let depth = (0..=path.len()).rfind(|&depth| modules.contains_key(&path[..depth])).unwrap();
    let exported = modules[&path[..depth]].exported.iter().find(|exported| exported.last() == path.get(depth));
    exported.map_or_else(|| path[..depth].to_vec(), |exported| home(exported, modules))
}

/// For each file and folder, those beside it that it imports. A folder's own `mod.rs` is one of its files.
fn imports_between_neighbours(modules: &BTreeMap<Module, Names>) -> BTreeMap<Module, BTreeSet<Module>> {
    let mut imports = BTreeMap::<_, BTreeSet<_>>::new();
    for (module, names) in modules {
        for target in names.used.iter().map(|path| home(path, modules)).filter(|target| target != module) {
            let shared = module.iter().zip(&target).take_while(|(a, b)| a == b).count();
            let [from, to] = [module, &target].map(|path| [path, &["mod".into()][..]].concat()[..=shared].to_vec());
            imports.entry(from).or_default().insert(to);
        }
    }
    imports
}

#[test]
fn no_circle_of_imports_passes_through_a_folder() {
    let mut modules = BTreeMap::new();
    read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &Vec::new(), &mut modules);
    let imports = imports_between_neighbours(&modules);
    let top = |name: &str| vec![name.to_string()];
    assert!(imports[&top("compute")].contains(&top("array")), "the imports were not understood");

    let mut circles = Vec::new();
    for folder in modules.keys().filter_map(|module| module.split_last()).map(|parts| parts.1).collect::<BTreeSet<_>>()
    {
        let (mut ways, mut seen) = (vec![vec![folder]], BTreeSet::new());
        while let Some(way) = ways.pop() {
            for next in imports.get(way[way.len() - 1]).into_iter().flatten().filter(|next| seen.insert(*next)) {
                let way = [&way[..], &[next]].concat();
                if next == folder {
                    circles.push(way.iter().map(|step| step.join("/")).collect::<Vec<_>>().join(" -> "));
                }
                ways.push(way);
            }
        }
    }
    assert!(circles.is_empty(), "{}", circles.join("\n"));

    let order = ["cli", "cluster", "sql", "dataset", "io", "functions", "compute", "array", "types"].map(top);
    for (place, layer) in order.iter().enumerate() {
        assert!(!order[..place].iter().any(|above| imports.get(layer).is_some_and(|used| used.contains(above))));
    }
}
