//! The command line.

use std::path::PathBuf;

use clap::{Parser, ValueEnum, value_parser};

/// Times warpvec beside cuBLAS, OpenBLAS and bare driver calls.
#[derive(Parser)]
#[command(bin_name = "cargo bench --")]
pub struct Options {
    /// The tables to print
    #[arg(default_values = ["blas", "fusion", "memory", "operations", "startup"])]
    pub sections: Vec<Section>,
    /// Use only this back end [default: the GPU if there is one, then the CPU]
    #[arg(long)]
    pub backend: Option<Backend>,
    /// The element types
    #[arg(long = "type", value_delimiter = ',', default_values = ["f64", "f32"])]
    pub types: Vec<Type>,
    /// Also write every measurement to this file
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
    /// Time each cell this many times as long, for steadier figures
    #[arg(long, value_name = "FACTOR", default_value_t = 1, value_parser = value_parser!(u32).range(1..=1000))]
    pub patience: u32,
    /// Keep vectors to 2^POWER elements; the default needs 6 GB on the GPU and 3 GB on the host
    #[arg(long, value_name = "POWER", default_value_t = 27, value_parser = value_parser!(u32).range(4..=27))]
    pub max_power: u32,
    /// The threads of both CPU contenders [default: one for each core]
    #[arg(long)]
    pub threads: Option<usize>,
    /// In the operations table, time only the names that contain one of these
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub only: Vec<String>,
    /// Make OpenBLAS use this kernel, such as SkylakeX [default: the one it detects]
    #[arg(long, value_name = "NAME")]
    pub openblas_core: Option<String>,
    #[arg(long, hide = true)]
    pub child: Option<Child>,
    /// Cargo passes this to every benchmark.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Section {
    /// dot, norm and axpy beside BLAS, at many lengths
    Blas,
    /// A solver's chain of calls, queued and one by one
    Fusion,
    /// Transfers, allocation, views and overhead
    Memory,
    /// Every operation beside a plain copy and BLAS
    Operations,
    /// The first GPU result of a process, with a cold driver cache
    Startup,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Backend {
    #[value(alias = "cuda")]
    Gpu,
    Cpu,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Type {
    F32,
    F64,
}

/// What a child process of the startup section does.
#[derive(Clone, Copy, ValueEnum)]
pub enum Child {
    Driver,
    Warpvec,
}
