//! Single kernels on one thread, each group beside a plain copy of its input: `cargo bench --bench kernels`.

use std::hint::black_box;
use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, Throughput};
use rand_mt::Mt;
use tensorcol::compute::{self, PadMode, Reduction, Side};
use tensorcol::{DType, Indices, Number, Offsets, Result, TensorArray, TensorBuilder};

/// The allocator of the command line and the Python package. Like NumPy's, it asks for huge pages.
#[cfg(feature = "cli")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Kernels that read one column.
struct Kernels<'a>(BenchmarkGroup<'a, WallTime>);

impl<'a> Kernels<'a> {
    /// Starts with the copy that the kernels are compared with.
    fn over<T: Number>(criterion: &'a mut Criterion, name: &str, input: &TensorArray) -> Self {
        let (values, mut group) = (input.values::<T>().unwrap(), criterion.benchmark_group(name));
        group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Bytes(size_of_val(values) as u64));
        group.bench_function("memcpy", |bencher| bencher.iter(|| black_box(values).to_vec()));
        Self(group)
    }

    fn time(&mut self, name: &str, kernel: impl Fn() -> Result<TensorArray>) -> &mut Self {
        self.0.bench_function(name, |bencher| bencher.iter(|| kernel().unwrap()));
        self
    }

    /// Also times a copy of as many bytes as the result has, since it may be larger or smaller than the input.
    fn time_move(&mut self, name: &str, kernel: impl Fn() -> Result<TensorArray>) -> &mut Self {
        let size = kernel().unwrap().to_arrow().unwrap().to_data().get_slice_memory_size().unwrap();
        let bytes = vec![1u8; size];
        self.0.bench_function(format!("{name}_memcpy"), |bencher| bencher.iter(|| black_box(&bytes).clone()));
        self.time(name, kernel)
    }
}

fn random<T>(count: usize, value: impl Fn(u32) -> T) -> Vec<T> {
    let mut words = Mt::new(count as u32);
    (0..count).map(|_| value(words.next_u32())).collect()
}

fn random_rows(rows: usize) -> Vec<usize> {
    random(rows, |word| word as usize % rows)
}

fn fraction(word: u32) -> f32 {
    word as f32 / u32::MAX as f32
}

fn images(criterion: &mut Criterion) {
    const ROWS: usize = 10_000;
    let make = || TensorArray::from_values(ROWS, &[64, 64, 3], random(ROWS * 64 * 64 * 3, |word| word as u8)).unwrap();
    let (images, same, order) = (make(), make(), random_rows(ROWS));
    let halves = [0..ROWS / 2, ROWS / 2..ROWS].map(|rows| images.slice_rows(rows).unwrap());
    let corners = TensorArray::from_values(ROWS, &[], random(ROWS, |word| word % 9)).unwrap();
    Kernels::over::<u8>(criterion, "images", &images)
        .time_move("row_gather", || compute::take_rows(&images, &order))
        .time_move("crop", || compute::crop(&images, &[&corners, &corners], &[56, 56]))
        .time_move("stack", || compute::stack(&[&halves[0], &halves[1]], 0))
        .time_move("concat", || compute::concat(&[&halves[0], &halves[1]], 1))
        .time_move("pad", || compute::pad(&images, &[(2, 2), (2, 2), (0, 0)], PadMode::Constant, None))
        .time("equal", || compute::equal(&images, &same, false))
        .time("flip", || compute::flip(&images, &[1]))
        .time("channel_mean", || compute::mean(&images, &[0, 1]))
        .time("pixel_mean", || compute::mean(&images, &[2]))
        .time("hwc_to_chw", || compute::transpose(&images, &[2, 0, 1]))
        .time("cast_float32", || compute::cast(&images, DType::Float32));
}

fn embeddings(criterion: &mut Criterion) {
    const ROWS: usize = 50_000;
    let vectors = TensorArray::from_values(ROWS, &[384], random(ROWS * 384, fraction)).unwrap();
    let query = vectors.slice_rows(0..1).unwrap();
    Kernels::over::<f32>(criterion, "embeddings", &vectors)
        .time("cosine_similarity", || compute::cosine_similarity(&vectors, &query))
        .time("subtract", || compute::subtract(&vectors, &query))
        .time("normalize", || compute::normalize(&vectors, &[]))
        .time("mean_of_rows", || compute::reduce_rows(&vectors, Reduction::Mean));
}

fn point_clouds(criterion: &mut Criterion) {
    let (mut builder, points) = (TensorBuilder::try_new(&[None, Some(3)]).unwrap(), random(64 * 3, fraction));
    for count in random(100_000, |word| 1 + word as usize % 64) {
        builder.append(&[-1, 3], &points[..count * 3]).unwrap();
    }
    let clouds = builder.finish().unwrap();
    Kernels::over::<f32>(criterion, "point_clouds", &clouds)
        .time("transpose", || compute::transpose(&clouds, &[]))
        .time("centroid", || compute::mean(&clouds, &[0]));
}

fn tokens(criterion: &mut Criterion) {
    let lengths = random(100_000, |word| word as usize % 200);
    let count = lengths.iter().sum();
    let ids = TensorArray::from_values(count, &[], random(count, |word| (word % 30_000) as i32)).unwrap();
    let tokens = TensorArray::from_row_lengths(&lengths, ids).unwrap();
    let (order, head) = (random_rows(lengths.len()), ":64".parse().unwrap());
    Kernels::over::<i32>(criterion, "tokens", &tokens)
        .time_move("row_gather", || compute::take_rows(&tokens, &order))
        .time_move("pad_to", || compute::pad_to(&tokens, &[Some(128)], None, Side::Right, Side::Right))
        .time_move("slice", || compute::slice(&tokens, &head))
        .time("sum", || compute::sum(&tokens, &[]));
}

fn sparse_features(criterion: &mut Criterion) {
    const ROWS: usize = 100_000;
    const STORED: usize = 50;
    const WIDTH: usize = 1 << 18;
    let splits = Offsets::try_small((0..=ROWS).map(|row| (row * STORED) as i32).collect::<Vec<_>>()).unwrap();
    let indices = Indices::Small(random(ROWS * STORED, |word| (word as usize % WIDTH) as i32).into());
    let values = TensorArray::from_values(1, &[-1], random(ROWS * STORED, fraction)).unwrap();
    let features = TensorArray::from_sparse_rows(&[WIDTH], splits, indices, values.flat_values()).unwrap();
    let (weights, order) = (TensorArray::from_values(1, &[-1], random(WIDTH, fraction)).unwrap(), random_rows(ROWS));
    let reordered = compute::take_rows(&features, &order).unwrap();
    Kernels::over::<f32>(criterion, "sparse_features", &features)
        .time_move("row_gather", || compute::take_rows(&features, &order))
        .time("dot", || compute::dot(&features, &weights))
        .time("add", || compute::add(&features, &reordered))
        .time("scale", || compute::multiply(&features, &TensorArray::scalar(2f32)))
        .time("sum", || compute::sum(&features, &[]))
        .time("sum_of_rows", || compute::reduce_rows(&features, Reduction::Sum));
}

fn main() {
    // As in the Python package.
    #[cfg(feature = "cli")]
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, 256 << 10);
    let (warm_up, measurement) = (Duration::from_millis(200), Duration::from_secs(1));
    let settings = Criterion::default().sample_size(10).warm_up_time(warm_up).measurement_time(measurement);
    let mut criterion = settings.configure_from_args();
    for group in [images, embeddings, point_clouds, tokens, sparse_features] {
        group(&mut criterion);
    }
    criterion.final_summary();
}
