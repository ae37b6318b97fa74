//! The command line.

use clap::{Parser, ValueEnum, value_parser};
use warpvec_bench::Settings;

/// Times single calls beside cuBLAS, OpenBLAS and bare driver calls. It uses the GPU if there is
/// one, unless WARPVEC_BACKEND=cpu.
#[derive(Parser)]
pub struct Options {
    /// The tables to print
    #[arg(default_values = ["blas", "features", "fusion", "memory", "operations", "program"])]
    pub sections: Vec<Section>,
    /// The element types
    #[arg(long = "type", value_delimiter = ',', default_value = "f64")]
    pub types: Vec<Type>,
    /// Keep vectors to 2^POWER elements; the default needs 6 GB on the GPU and 4 GB on the host
    #[arg(long, value_name = "POWER", default_value_t = 27, value_parser = value_parser!(u32).range(4..=27))]
    pub max_power: u32,
    /// The threads of both CPU contestants [default: one for each core]
    #[arg(long)]
    pub threads: Option<usize>,
    /// In the operations table, time only the names that contain one of these
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub only: Vec<String>,
    /// Make OpenBLAS use this kernel, such as SkylakeX [default: the one it detects]
    #[arg(long, value_name = "NAME")]
    pub openblas_core: Option<String>,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Section {
    /// dot, norm and axpy beside BLAS, at many lengths
    Blas,
    /// Functions, stencils, gathers and sparse matrices beside one multiplication
    Features,
    /// Chains of calls, queued and one by one
    Fusion,
    /// Transfers, allocation, views and overhead
    Memory,
    /// Every operation beside a plain copy and BLAS
    Operations,
    /// Long expressions beside one operation
    Program,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Type {
    F32,
    F64,
}
