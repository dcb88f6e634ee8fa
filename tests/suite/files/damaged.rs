//! Every sample file, cut short or with bytes changed.

use std::cell::RefCell;
use std::fs;
use std::path::Path;
use std::sync::Once;

use rand_mt::Mt64;
use tensorcol::io::{ReadOptions, Table};

use super::{interop_file, names_in};

/// Rounds for each file. `TENSORCOL_DAMAGE_ROUNDS` asks for a longer search.
fn rounds() -> usize {
    std::env::var("TENSORCOL_DAMAGE_ROUNDS").map_or(12, |rounds| rounds.parse().unwrap())
}

thread_local!(static OWN_PANIC: RefCell<Option<String>> = const { RefCell::new(None) });

/// Where `work` panicked in this package. A reader turns any panic into an error, but only those of other crates may be.
fn own_panic(work: impl FnOnce()) -> Option<String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            // Cargo gives the sources of dependencies absolute paths.
            if panic.location().is_some_and(|place| Path::new(place.file()).is_relative()) {
                OWN_PANIC.set(Some(panic.to_string()));
            }
            usual(panic);
        }));
    });
    work();
    OWN_PANIC.take()
}

#[test]
fn a_caught_panic_of_our_own_is_noticed() {
    let caught = own_panic(|| drop(std::panic::catch_unwind(|| panic!("on purpose"))));
    assert!(caught.unwrap().contains("on purpose"));
}

/// Whether `bytes` can be read under the name `path`. An error must name it.
fn is_read(path: &Path, bytes: &[u8]) -> bool {
    let name = path.file_name().unwrap().to_str().unwrap();
    let options = match name {
        "numpy_stored.npz" | "numpy_compressed.npz" => ReadOptions::default().with_member("images"),
        "safetensors_several.safetensors" => ReadOptions::default().with_member("mask"),
        _ => ReadOptions::default(),
    };
    fs::write(path, bytes).unwrap();
    // A sparse matrix may rightly claim billions of empty rows.
    let outcome = Table::open([path], &options).and_then(|table| table.read().take(20).try_for_each(|b| b.map(drop)));
    fs::remove_file(path).unwrap();
    outcome.inspect_err(|error| assert!(error.to_string().contains(name), "{name} is not named in: {error}")).is_ok()
}

fn for_each_file(seed: u64, check: impl Fn(&Path, Vec<u8>, &mut dyn FnMut(usize) -> usize)) {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Mt64::new(seed));
    for name in names_in(&interop_file("")) {
        let bytes = fs::read(interop_file(&name)).unwrap();
        for _ in 0..rounds() {
            let mut below = |bound| random.next_u64() as usize % bound;
            assert_eq!(own_panic(|| check(&folder.path().join(&name), bytes.clone(), &mut below)), None, "{name}");
        }
    }
}

#[test]
fn a_binary_file_that_is_cut_short_is_refused() {
    for_each_file(1, |path, bytes, below| {
        let is_text = ["jsonl", "svm", "mtx"].iter().any(|extension| path.extension().unwrap() == *extension);
        let kept = below(bytes.len());
        assert!(!is_read(path, &bytes[..kept]) || is_text, "{path:?} was read from its first {kept} bytes");
    });
}

#[test]
fn changed_bytes_give_rows_or_an_error_that_names_the_file() {
    for_each_file(2, |path, mut bytes, below| {
        for _ in 0..=below(3) {
            let start = below(bytes.len());
            let fill = [0, 0x7f, 0xff, below(256) as u8, bytes[start] ^ (1 << below(8))][below(5)];
            bytes[start..].iter_mut().take([1, 1, 2, 4][below(4)]).for_each(|byte| *byte = fill);
        }
        is_read(path, &bytes);
    });
}
