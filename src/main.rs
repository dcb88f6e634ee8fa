//! The `tensorcol` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    tensorcol::sql::on_memory_limit(|| mimalloc::collect(true));
    tensorcol::cli::main(std::env::args_os())
}
