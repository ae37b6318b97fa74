//! warpvec's own kernels. Each is cut out of the PTX and compiled when first launched, so a
//! program waits for the driver's compiler only on the kernels that it uses.

use std::sync::Arc;

use warpvec_kernels::{elementwise, reduction};

use super::{Function, LoadedModule, Stream};
use crate::real::Precision;
use crate::{Error, Result};

/// Newest first. The oldest has every kernel.
const VARIANTS: [(u32, &str); 2] = [
    (80, include_str!(concat!(env!("OUT_DIR"), "/sm_80.ptx"))),
    (70, include_str!(concat!(env!("OUT_DIR"), "/sm_70.ptx"))),
];

const ENTRY: &str = ".visible .entry ";

#[derive(Clone, Copy, Debug)]
pub(super) enum KernelId {
    ShortProgram,
    LongProgram,
    Invert,
    Pattern(Pattern),
    Stream(elementwise::Opcode),
    Reduce(reduction::Opcode),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Pattern {
    Index,
    Coordinate,
    Shifted,
    Gathered,
    Multiplied,
}

impl KernelId {
    const FIRST_STREAM: usize = 4 + Pattern::Multiplied as usize;
    const COUNT: usize = Self::FIRST_STREAM + elementwise::Opcode::COUNT + reduction::Opcode::COUNT;

    #[inline]
    fn index(self) -> usize {
        match self {
            Self::ShortProgram => 0,
            Self::LongProgram => 1,
            Self::Invert => 2,
            Self::Pattern(pattern) => 3 + pattern as usize,
            Self::Stream(opcode) => Self::FIRST_STREAM + opcode as usize,
            Self::Reduce(opcode) => {
                Self::FIRST_STREAM + elementwise::Opcode::COUNT + opcode as usize
            }
        }
    }

    fn name(self, precision: Precision) -> String {
        let float = precision.name();
        match self {
            Self::ShortProgram => format!("program_short_{float}"),
            Self::LongProgram => format!("program_long_{float}"),
            Self::Invert => format!("invert_Zeros_{float}"),
            Self::Pattern(pattern) => format!("pattern_{pattern:?}_{float}"),
            Self::Stream(opcode) => format!("stream_{opcode:?}_{float}"),
            Self::Reduce(opcode) => format!("reduce_{opcode:?}_{float}"),
        }
    }
}

/// The PTX of one kernel, from the newest variant that `architecture` runs.
fn kernel_ptx(name: &str, architecture: u32) -> Option<String> {
    VARIANTS.iter().filter(|(oldest, _)| *oldest <= architecture).find_map(|(_, ptx)| {
        let mut parts = ptx.split(ENTRY);
        let declarations = parts.next()?;
        let kernel =
            parts.find(|part| part.strip_prefix(name).is_some_and(|rest| rest.starts_with('(')))?;
        // Without the fingerprint line, the driver's cache keeps the kernels that did not change.
        Some(format!("{}{ENTRY}{kernel}", declarations.split_once('\n')?.1))
    })
}

pub(super) struct Kernels {
    architecture: u32,
    loaded: [[Option<Function>; 2]; KernelId::COUNT],
}

impl Kernels {
    /// `WARPVEC_MAX_ARCH=70` makes a newer GPU run the oldest variant, to test it.
    pub fn new(architecture: u32) -> Result<Self> {
        const NAME: &str = "WARPVEC_MAX_ARCH";
        let limit = match std::env::var(NAME) {
            Ok(value) => value
                .parse()
                .ok()
                .filter(|&limit| limit >= 70)
                .ok_or(Error::BadSetting { name: NAME, value, expected: "a number from 70 up" })?,
            Err(_) => u32::MAX,
        };
        Ok(Self {
            architecture: architecture.min(limit),
            loaded: std::array::from_fn(|_| [None, None]),
        })
    }

    #[inline]
    pub fn get(
        &mut self,
        stream: &Stream,
        id: KernelId,
        precision: Precision,
    ) -> Result<&mut Function> {
        match &mut self.loaded[id.index()][precision.index()] {
            Some(function) => Ok(function),
            empty => Ok(empty.insert(load(stream, id.name(precision), self.architecture)?)),
        }
    }
}

#[cold]
fn load(stream: &Stream, name: String, architecture: u32) -> Result<Function> {
    let Some(ptx) = kernel_ptx(&name, architecture) else {
        return Err(Error::NoSuchKernel { name });
    };
    let function = Arc::new(LoadedModule::new(stream, &ptx)?).function(&name)?;
    function.allow_all_shared_memory()?;
    Ok(function)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ptx_needs_no_more_than_cuda_12_0() {
        for (architecture, ptx) in VARIANTS {
            let directive = |name| ptx.lines().find_map(|line| line.strip_prefix(name)).unwrap();
            assert!(directive(".version ").parse::<f32>().unwrap() <= 8.0);
            assert_eq!(directive(".target "), format!("sm_{architecture}"));
        }
    }

    #[test]
    fn each_kernel_stands_alone() {
        for (_, ptx) in VARIANTS {
            assert!(
                !ptx.contains(".func") && !ptx.contains("\n.global") && !ptx.contains(".local")
            );
        }
        let dot = kernel_ptx(&KernelId::Reduce(reduction::Opcode::Dot).name(Precision::Double), 90)
            .unwrap();
        assert_eq!(dot.matches(ENTRY).count(), 1);
        let program = |architecture| kernel_ptx("program_short_f32", architecture).unwrap();
        assert!(program(80).contains("cp.async") && !program(75).contains("cp.async"));
    }
}
