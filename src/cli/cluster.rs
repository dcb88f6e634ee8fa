//! `scheduler`, `executor` and `--cluster`, which every build knows, and only one with the feature `cluster` can run.
#![cfg_attr(not(feature = "cluster"), allow(dead_code, reason = "the flags are only parsed"))]

use std::net::IpAddr;
use std::path::PathBuf;

use clap::Args;

#[derive(Args)]
pub struct Scheduler {
    /// The port that clients and executors connect to; 0 takes a free one
    #[arg(long, value_name = "P", default_value = "50050")]
    port: u16,
    #[command(flatten)]
    listening: Listening,
}

#[derive(Args)]
pub struct Executor {
    /// The scheduler to work for
    #[arg(long, value_name = "HOST:PORT")]
    scheduler: String,
    /// The port from which clients and other executors fetch rows; 0 takes a free one
    #[arg(long, value_name = "P", default_value = "0")]
    port: u16,
    /// The port at which the scheduler hands out tasks; 0 takes a free one
    #[arg(long, value_name = "P", default_value = "0")]
    control_port: u16,
    #[command(flatten)]
    listening: Listening,
    /// Where exchanged and spilled rows are kept [default: the temporary folder]
    #[arg(long, value_name = "DIR")]
    work_dir: Option<PathBuf>,
}

#[derive(Args)]
struct Listening {
    /// The IP address to listen on. There is no authentication: whoever reaches it can read and write your files
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    host: IpAddr,
}

pub use running::{check_feature, install};

#[cfg(feature = "cluster")]
mod running {
    use crate::cluster::{self, ExecutorOptions};
    use datafusion::prelude::SessionContext;

    use super::{Executor, Scheduler};
    use crate::cli::engine::Resources;
    use crate::cli::failure::{Failure, Result};

    pub fn check_feature() -> Result<()> {
        Ok(())
    }

    pub fn install(session: &SessionContext, scheduler: &str) -> Result<()> {
        Ok(cluster::install(session, scheduler)?)
    }

    impl Scheduler {
        pub fn run(self, resources: Resources) -> Result<()> {
            serve(resources, cluster::run_scheduler((self.listening.host, self.port).into()))
        }
    }

    impl Executor {
        pub fn run(self, resources: Resources) -> Result<()> {
            let mut options = ExecutorOptions::default()
                .with_address((self.listening.host, self.port).into())
                .with_control_port(self.control_port)
                .with_threads(resources.threads());
            if let Some(bytes) = resources.memory_limit() {
                options = options.with_memory_limit(bytes);
            }
            if let Some(folder) = self.work_dir {
                options = options.with_work_dir(folder);
            }
            serve(resources, cluster::run_executor(&self.scheduler, &options))
        }
    }

    fn serve(resources: Resources, server: impl Future<Output = crate::Result<()>>) -> Result<()> {
        if resources.cluster().is_some() {
            return Err(Failure::new("--cluster is for jobs; an executor takes --scheduler, and a scheduler --port"));
        }
        env_logger::Builder::from_env(env_logger::Env::default().default_filter_or("tensorcol=info"))
            .format_target(false)
            .init();
        resources.block_on(async { Ok(server.await?) })
    }
}

#[cfg(not(feature = "cluster"))]
mod running {
    use datafusion::prelude::SessionContext;

    use super::{Executor, Scheduler};
    use crate::cli::engine::Resources;
    use crate::cli::failure::{Failure, Result};

    pub fn check_feature() -> Result<()> {
        Err(Failure::new("this build lacks the cargo feature `cluster`; build or install it with `--features cluster`"))
    }

    pub fn install(_: &SessionContext, _: &str) -> Result<()> {
        check_feature()
    }

    impl Scheduler {
        pub fn run(self, _: Resources) -> Result<()> {
            check_feature()
        }
    }

    impl Executor {
        pub fn run(self, _: Resources) -> Result<()> {
            check_feature()
        }
    }
}
