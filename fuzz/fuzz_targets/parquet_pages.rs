//! Overwrites part of the pages of a valid file, so that the input reaches the page decoder behind a sound footer.
#![no_main]

use std::sync::LazyLock;

use tensorcol::io::{Table, Writer};

/// The Parquet files of other producers, and each of them again as this crate writes it.
static FILES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/interop/files")).unwrap();
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "parquet"));
    paths.sort();
    let scratch = tempfile::tempdir().unwrap();
    let rewrite = |path| -> tensorcol::Result<Vec<u8>> {
        let (table, copy) = (Table::open([path], &Default::default())?, scratch.path().join("copy.parquet"));
        let mut writer = Writer::create(&copy, table.schema(), &"compression=none".parse()?)?;
        table.read().try_for_each(|batch| writer.write(&batch?))?;
        writer.finish()?;
        Ok(std::fs::read(copy)?)
    };
    paths.iter().flat_map(|path| [std::fs::read(path).ok(), rewrite(path).ok()]).flatten().collect()
});

libfuzzer_sys::fuzz_target!(|input: (u8, u16, &[u8])| {
    let (choice, position, patch) = input;
    let mut file = FILES[usize::from(choice) % FILES.len()].clone();
    let footer = u32::from_le_bytes(*file[file.len() - 8..].first_chunk().unwrap()) as usize;
    let pages = 4..file.len() - 8 - footer;
    let start = usize::from(position) % pages.len().max(1);
    file[pages][start..].iter_mut().zip(patch).for_each(|(byte, patch)| *byte = *patch);
    tensorcol_fuzz::read_file("parquet", &file);
});
