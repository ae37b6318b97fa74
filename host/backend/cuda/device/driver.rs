//! Loads the driver's library before cudarc looks for it.
//!
//! cudarc asks for `libcuda.so` first, which is also the name of the toolkit's stub. The driver
//! itself is `libcuda.so.1`, and that is what CUDA's own runtime loads.

use std::sync::LazyLock;

use libloading::Library;

const DRIVER: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
const LINK_NAME: &str = "libcuda.so";

/// Returns whether there is a library for cudarc to load. It stays loaded.
pub(super) fn load() -> bool {
    static LOADED: LazyLock<Option<Library>> = LazyLock::new(|| {
        // In this order: a stub that is loaded answers to the driver's name too.
        let (driver, linked) = (open(DRIVER), open(LINK_NAME));
        #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
        if let (Some(real), Some(other)) = (&driver, &linked)
            && address_of_init(real) != address_of_init(other)
        {
            drop(linked);
            // Without the alias, cudarc finds the stub and reports it.
            return alias::load().or(driver);
        }
        linked.or(driver)
    });
    LOADED.is_some()
}

fn open(name: &str) -> Option<Library> {
    // SAFETY: loading the driver runs only its own initialisers.
    unsafe { Library::new(name) }.ok()
}

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
use alias::address_of_init;

/// An empty library that is called `libcuda.so` and depends on the driver. The loader prefers a
/// library that it has to any file, and looks for symbols in its dependencies too.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod alias {
    use std::fs::File;
    use std::io::Write;
    use std::os::fd::IntoRawFd;

    use libloading::Library;
    use rustix::fs::{MemfdFlags, memfd_create};

    use super::{DRIVER, LINK_NAME, open};

    pub fn address_of_init(library: &Library) -> Option<usize> {
        // SAFETY: the function is not called.
        unsafe { library.get::<extern "C" fn()>(b"cuInit") }.ok().map(|init| *init as usize)
    }

    pub fn load() -> Option<Library> {
        let mut file = File::from(memfd_create(LINK_NAME, MemfdFlags::CLOEXEC).ok()?);
        file.write_all(&image()).ok()?;
        // It stays open: the loader would take a later file with this number for the same one.
        open(&format!("/proc/self/fd/{}", file.into_raw_fd()))
    }

    /// A little-endian ELF64 file: header, segments, dynamic section, one null symbol, names.
    fn image() -> Vec<u8> {
        const SEGMENTS: u64 = 64;
        const DYNAMIC: u64 = SEGMENTS + 3 * 56;
        const SYMBOLS: u64 = DYNAMIC + 7 * 16;
        const NAMES: u64 = SYMBOLS + 24;
        let names = format!("\0{LINK_NAME}\0{DRIVER}\0");
        let names_len = names.len() as u64;
        let machine = if cfg!(target_arch = "x86_64") { libc::EM_X86_64 } else { libc::EM_AARCH64 };

        let halves =
            |parts: [u16; 4]| parts.iter().rfold(0, |word, &part| word << 16 | part as u64);
        let header = [
            u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0"),
            0,
            halves([libc::ET_DYN, machine, 1, 0]),
            0,
            SEGMENTS,
            0,
            halves([0, 0, 64, 56]),
            halves([3, 0, 0, 0]),
        ];
        let segment = |kind: u32, start: u64, len: u64, align: u64| {
            let access = u64::from(libc::PF_R | libc::PF_W);
            [u64::from(kind) | access << 32, start, start, start, len, len, align]
        };
        let segments = [
            segment(libc::PT_LOAD, 0, NAMES + names_len, 1 << 16),
            segment(libc::PT_DYNAMIC, DYNAMIC, SYMBOLS - DYNAMIC, 8),
            segment(libc::PT_GNU_STACK, 0, 0, 16),
        ];
        let (needed, strtab, symtab, strsz, syment, soname) = (1, 5, 6, 10, 11, 14);
        let dynamic = [
            [soname, 1],
            [needed, 2 + LINK_NAME.len() as u64],
            [strtab, NAMES],
            [strsz, names_len],
            [symtab, SYMBOLS],
            [syment, 24],
            [0, 0],
        ];
        let words =
            [&header[..], segments.as_flattened(), dynamic.as_flattened(), &[0; 3]].concat();
        words.into_iter().flat_map(u64::to_le_bytes).chain(names.bytes()).collect()
    }
}
