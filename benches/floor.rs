//! The least that a job of the race can take: fetching and decompressing its pages, plus writing its output's bytes.
//!
//! Usage: `floor INPUT OUTPUT OUTPUT_BYTES COLUMN...`. It prints seconds; `benches/race.py` runs it.

use std::error::Error;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::serialized_reader::SerializedPageReader;

fn fetch_pages(path: &str, columns: &[String]) -> Result<(), Box<dyn Error>> {
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&File::open(path)?)?;
    let chunks =
        metadata.row_groups().iter().flat_map(|group| group.columns().iter().map(|chunk| (chunk, group.num_rows())));
    let chunks: Vec<_> = chunks.filter(|(chunk, _)| columns.contains(&chunk.column_path().parts()[0])).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        let file = Arc::new(File::open(path)?);
        while let Some((chunk, rows)) = chunks.get(next.fetch_add(1, Ordering::Relaxed)) {
            for page in SerializedPageReader::new(file.clone(), chunk, *rows as usize, None)? {
                std::hint::black_box(page?);
            }
        }
        Ok::<_, ParquetError>(())
    };
    let cores = std::thread::available_parallelism()?.get();
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a reader panicked"))
    })?;
    Ok(())
}

fn write_bytes(path: &str, bytes: usize) -> std::io::Result<()> {
    let (block, mut file) = (vec![1; 1 << 20], File::create(path)?);
    (0..bytes).step_by(block.len()).try_for_each(|done| file.write_all(&block[..block.len().min(bytes - done)]))
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [input, output, bytes, columns @ ..] = &arguments[..] else {
        eprintln!("usage: floor INPUT OUTPUT OUTPUT_BYTES COLUMN...");
        return Ok(());
    };
    let start = Instant::now();
    fetch_pages(input, columns)?;
    write_bytes(output, bytes.parse()?)?;
    println!("{}", start.elapsed().as_secs_f64());
    Ok(std::fs::remove_file(output)?)
}
