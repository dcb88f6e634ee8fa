//! Running on a Ballista cluster.
