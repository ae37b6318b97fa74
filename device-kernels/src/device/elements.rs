//! Single elements in global and shared memory.

use core::mem::transmute_copy;

use super::intrinsics::{
    load_half_if, load_shared_half, load_shared_word, load_word_if, store_half_if,
    store_shared_half, store_shared_word, store_word_if,
};
use crate::Element;

/// Element `index` of `vector`, or `otherwise` if `active` is zero.
///
/// # Safety
/// If the thread is active, the index must be inside the vector.
#[inline(always)]
pub unsafe fn load_if<T: Element>(vector: u64, index: u64, active: u32, otherwise: T) -> T {
    let address = vector + index * size_of::<T>() as u64;
    // SAFETY: the caller's duty; and each branch converts between types of one size.
    unsafe {
        match size_of::<T>() {
            4 => transmute_copy(&load_half_if(address, active, transmute_copy(&otherwise))),
            _ => transmute_copy(&load_word_if(address, active, transmute_copy(&otherwise))),
        }
    }
}

/// # Safety
/// As for [`load_if`].
#[inline(always)]
pub unsafe fn store_if<T: Element>(vector: u64, index: u64, active: u32, value: T) {
    let address = vector + index * size_of::<T>() as u64;
    // SAFETY: as in `load_if`.
    unsafe {
        match size_of::<T>() {
            4 => store_half_if(address, active, transmute_copy(&value)),
            _ => store_word_if(address, active, transmute_copy(&value)),
        }
    }
}

/// # Safety
/// The address must be an aligned place in shared memory.
#[inline(always)]
pub unsafe fn load_shared<T: Element>(address: u32) -> T {
    // SAFETY: as in `load_if`.
    unsafe {
        match size_of::<T>() {
            4 => transmute_copy(&load_shared_half(address)),
            _ => transmute_copy(&load_shared_word(address)),
        }
    }
}

/// # Safety
/// As for [`load_shared`].
#[inline(always)]
pub unsafe fn store_shared<T: Element>(address: u32, value: T) {
    // SAFETY: as in `load_if`.
    unsafe {
        match size_of::<T>() {
            4 => store_shared_half(address, transmute_copy(&value)),
            _ => store_shared_word(address, transmute_copy(&value)),
        }
    }
}
