#![doc = include_str!("../README.md")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs, io};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

/// Why no PTX came out.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The compiler has no copy of `core`'s source.
    #[error(
        "compiling GPU kernels needs Rust's library source: run `rustup component add rust-src` \
         (or install conda-forge's `rust` and `rust-src`, and put them first on PATH)"
    )]
    MissingRustSrc,
    /// The kernel crate did not compile; this is Cargo's output.
    #[error("the kernel crate did not compile:\n{0}")]
    Compile(String),
    /// A file or a program could not be used.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file or program.
        path: PathBuf,
        /// What went wrong.
        source: io::Error,
    },
}

// A build script that returns an error prints it with `Debug`.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

fn at(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Error {
    |source| Error::Io { path: path.into(), source }
}

/// The settings for compiling one kernel crate.
#[derive(Clone, Debug)]
pub struct KernelBuilder {
    crate_dir: PathBuf,
    architecture: u32,
    features: Vec<String>,
    flags: Vec<String>,
}

impl KernelBuilder {
    /// Compiles the crate in `crate_dir` for sm_70, which every later GPU runs too.
    pub fn new(crate_dir: impl Into<PathBuf>) -> Self {
        Self {
            crate_dir: crate_dir.into(),
            architecture: 70,
            features: Vec::new(),
            flags: Vec::new(),
        }
    }

    /// Sets the oldest GPU to compile for: 80 means sm_80.
    #[must_use]
    pub fn architecture(mut self, architecture: u32) -> Self {
        self.architecture = architecture;
        self
    }

    /// Turns on a Cargo feature of the kernel crate.
    #[must_use]
    pub fn feature(mut self, feature: impl Into<String>) -> Self {
        self.features.push(feature.into());
        self
    }

    /// Passes a flag to rustc for the kernel crate.
    #[must_use]
    pub fn rustc_flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// A digest of the settings and of the Rust files under the crate's `src`, to tell whether
    /// PTX that was built earlier is still current. Dependencies are not covered.
    pub fn fingerprint(&self) -> Result<String, Error> {
        let mut digest = Sha256::new();
        digest.update(format!("{} {:?} {:?}", self.architecture, self.features, self.flags));
        let sources = self.watched_sources();
        for entry in WalkDir::new(&sources).sort_by_file_name() {
            let entry = entry.map_err(|error| at(&sources)(error.into()))?;
            if entry.path().extension().is_some_and(|extension| extension == "rs") {
                digest.update(entry.file_name().as_encoded_bytes());
                digest.update(fs::read(entry.path()).map_err(at(entry.path()))?);
            }
        }
        Ok(format!("{:x}", digest.finalize()))
    }

    /// Compiles the crate, with its intermediate files under `work_dir`, and returns the PTX.
    /// Tells Cargo to run the build script again when the crate or a local dependency changes.
    pub fn build(&self, work_dir: &Path) -> Result<String, Error> {
        require_rust_src()?;
        self.watched_sources();
        let manifest = self.crate_dir.join("Cargo.toml");
        println!("cargo::rerun-if-changed={}", manifest.display());

        // One folder for each crate and setting, so that what Cargo finds fresh is what we read.
        let settings = format!("{:x}", Sha256::digest(format!("{self:?}")));
        let target_dir = std::path::absolute(work_dir).map_err(at(work_dir))?.join(&settings[..16]);
        let ptx = target_dir.join("kernels.ptx");
        let flags = format!(
            "-Ctarget-cpu=sm_{}\x1f-Zunstable-options\x1f-Cpanic=immediate-abort",
            self.architecture
        );
        let cargo = env::var_os("CARGO").unwrap_or("cargo".into());
        let output = Command::new(&cargo)
            .args(["rustc", "--lib", "--release", "--crate-type=staticlib"])
            .args(["--target=nvptx64-nvidia-cuda", "-Zbuild-std=core"])
            .args(["--features", &self.features.join(",")])
            .arg("--manifest-path")
            .arg(manifest)
            .arg("--target-dir")
            .arg(&target_dir)
            .arg("--")
            .arg(format!("--emit=asm={}", ptx.display()))
            .args(&self.flags)
            // A build folder shared with the outer Cargo would be locked by it.
            .env("CARGO_BUILD_BUILD_DIR", &target_dir)
            .env("RUSTC_BOOTSTRAP", "1")
            .env("CARGO_ENCODED_RUSTFLAGS", flags)
            .env("CARGO_PROFILE_RELEASE_LTO", "fat")
            .env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1")
            .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "3")
            .env("CARGO_PROFILE_RELEASE_DEBUG", "false")
            // Under `cargo clippy` this would lint the kernels in place of compiling them.
            .env_remove("RUSTC_WORKSPACE_WRAPPER")
            .output()
            .map_err(at(cargo))?;
        if !output.status.success() {
            return Err(Error::Compile(String::from_utf8_lossy(&output.stderr).into_owned()));
        }
        watch_dependencies(&target_dir.join("nvptx64-nvidia-cuda/release"))?;
        fs::read_to_string(&ptx).map_err(at(&ptx))
    }

    /// The PTX in the file `shipped` if it was made from these sources and settings, which needs no
    /// `rust-src`; otherwise that of [`Self::build`]. With `WARPVEC_UPDATE_PTX=1` it always builds,
    /// and rewrites the file.
    pub fn shipped_or_built(&self, shipped: &Path, work_dir: &Path) -> Result<String, Error> {
        println!("cargo::rerun-if-changed={}", shipped.display());
        println!("cargo::rerun-if-env-changed=WARPVEC_UPDATE_PTX");
        let update = env::var_os("WARPVEC_UPDATE_PTX").is_some_and(|value| value == "1");
        let stamp = format!("// Generated from sources {}\n", self.fingerprint()?);
        let ptx = match fs::read_to_string(shipped) {
            Ok(ptx) if ptx.starts_with(&stamp) && !update => ptx,
            _ => stamp + &self.build(work_dir)?,
        };
        if update {
            fs::write(shipped, &ptx).map_err(at(shipped))?;
        }
        Ok(ptx)
    }

    fn watched_sources(&self) -> PathBuf {
        let sources = self.crate_dir.join("src");
        println!("cargo::rerun-if-changed={}", sources.display());
        sources
    }
}

/// Has the build script run again when any local file that went into the kernels changes.
fn watch_dependencies(artifacts: &Path) -> Result<(), Error> {
    for entry in fs::read_dir(artifacts).map_err(at(artifacts))? {
        let path = entry.map_err(at(artifacts))?.path();
        if path.extension().is_some_and(|extension| extension == "d") {
            // A Makefile rule: `artifact: file file`, with the spaces in names escaped.
            let rule = fs::read_to_string(&path).map_err(at(&path))?.replace("\\ ", "\0");
            for file in rule.split_whitespace().skip(1) {
                println!("cargo::rerun-if-changed={}", file.replace('\0', " "));
            }
        }
    }
    Ok(())
}

fn require_rust_src() -> Result<(), Error> {
    let rustc = env::var_os("RUSTC").unwrap_or("rustc".into());
    let output = Command::new(&rustc).arg("--print=sysroot").output().map_err(at(rustc))?;
    let sysroot = PathBuf::from(String::from_utf8_lossy(&output.stdout).trim());
    let present = sysroot.join("lib/rustlib/src/rust/library/core").is_dir();
    present.then_some(()).ok_or(Error::MissingRustSrc)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fingerprint_follows_sources_and_settings() -> Result<(), Box<dyn std::error::Error>> {
        let directory = tempfile::tempdir()?;
        let sources = directory.path().join("src");
        fs::create_dir(&sources)?;
        fs::write(sources.join("lib.rs"), "fn a() {}")?;
        let builder = KernelBuilder::new(directory.path());
        let first = builder.fingerprint()?;

        fs::write(sources.join("lib.rs.swp"), "an editor's file")?;
        assert_eq!(builder.fingerprint()?, first);
        assert_ne!(builder.clone().architecture(80).fingerprint()?, first);
        assert_ne!(builder.clone().feature("extra").fingerprint()?, first);
        fs::write(sources.join("lib.rs"), "fn b() {}")?;
        assert_ne!(builder.fingerprint()?, first);
        Ok(())
    }
}
