//! The content of SUNDIALS' serial and OpenMP vectors, which ours begins with. Their macros read
//! and write it directly, so each call looks for what the program has written there.

use std::ffi::c_int;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::Real;

/// `{sunindextype length; int own_data; sunrealtype* data; int num_threads}`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fields {
    pub len: i64,
    pub owns_data: bool,
    /// The host pointer if it is out, else NULL.
    pub data: *mut Real,
    pub threads: c_int,
}

type Words = [u64; 4];

#[repr(C)]
pub(super) struct SerialHeader {
    words: [AtomicU64; 4],
    /// What we last put in `words`.
    published: [AtomicU64; 4],
    /// With 32-bit indices, `own_data` shares the first word with the length.
    is_narrow: bool,
}

const _: () = assert!(cfg!(target_endian = "little") && size_of::<usize>() == size_of::<u64>());

impl SerialHeader {
    pub fn new(index_bytes: usize) -> Self {
        let is_narrow = index_bytes == size_of::<i32>();
        Self { words: Default::default(), published: Default::default(), is_narrow }
    }

    #[inline(always)]
    pub fn is_untouched(&self) -> bool {
        let pairs = self.words.iter().zip(&self.published);
        pairs.fold(0, |changes, (now, was)| changes | (now.load(Relaxed) ^ was.load(Relaxed))) == 0
    }

    #[inline]
    pub fn data(&self) -> *mut Real {
        self.words[2 - usize::from(self.is_narrow)].load(Acquire) as *mut Real
    }

    /// The fields as we left them and as they are now, if the program has written any.
    pub fn changes(&self) -> Option<[Fields; 2]> {
        let read = |words: &[AtomicU64; 4]| words.each_ref().map(|word| word.load(Relaxed));
        let both = [&self.published, &self.words];
        (!self.is_untouched()).then(|| both.map(|words| self.decode(read(words))))
    }

    pub fn publish(&self, fields: Fields) {
        for copy in [&self.published, &self.words] {
            // Other threads may be reading the words that stay as they are.
            let words = copy.iter().zip(self.encode(fields));
            words.filter(|(word, new)| word.load(Relaxed) != *new).for_each(|(word, new)| {
                word.store(new, Release);
            });
        }
    }

    fn encode(&self, Fields { len, owns_data, data, threads }: Fields) -> Words {
        let (owns_data, data, threads) = (u64::from(owns_data), data as u64, threads as u32 as u64);
        if self.is_narrow {
            [len as u32 as u64 | owns_data << 32, data, threads, 0]
        } else {
            [len as u64, owns_data, data, threads]
        }
    }

    fn decode(&self, words: Words) -> Fields {
        let (len, owns_data, data, threads) = match words {
            [both, data, threads, _] if self.is_narrow => {
                (both as i32 as i64, both >> 32, data, threads)
            }
            [len, owns_data, data, threads] => (len as i64, owns_data, data, threads),
        };
        Fields { len, owns_data: owns_data as u32 != 0, data: data as _, threads: threads as _ }
    }
}
