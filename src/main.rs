//! The `tensorcol` command.

mod cli;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    tensorcol::sql::on_memory_limit(|| mimalloc::collect(true));
    cli::main()
}
