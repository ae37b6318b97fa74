//! The parts of an `N_Vector` that are laid out alike in every release of SUNDIALS.

use std::cell::UnsafeCell;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;
use warpvec::NVector;

use super::failure::{Failure, Fault, Result, contain, refuse};
use super::pointers::warpvec_vector_id;
use super::state::State;
use super::{Real, storage::Storage};

pub(super) const SERIAL_ID: c_int = 0;
pub(super) const CUSTOM_ID: c_int = 16;

/// The return code of a call.
pub(super) fn status(outcome: Option<()>) -> c_int {
    outcome.map_or(-1, |()| 0)
}

/// The start of `struct _generic_N_Vector`.
#[repr(C)]
struct Generic {
    content: *mut Content,
    /// The first entry of the table, `nvgetvectorid`.
    first_slot: *const *const c_void,
}

/// The serial vector's content, `{sunindextype length; int own_data; sunrealtype* data}`, so that its
/// macros find the length, and either a current pointer or NULL.
#[repr(C)]
struct SerialHeader {
    words: [AtomicPtr<Real>; 3],
    data_word: usize,
}

impl SerialHeader {
    fn new(len: usize, index_bytes: usize) -> Self {
        let mut first = len.to_ne_bytes();
        if index_bytes == size_of::<u32>() {
            first.fill(0);
            first[..index_bytes].copy_from_slice(&(len as u32).to_ne_bytes());
        }
        let first = std::ptr::without_provenance_mut(usize::from_ne_bytes(first));
        Self {
            words: [first, null_mut(), null_mut()].map(AtomicPtr::new),
            data_word: 2 * index_bytes / size_of::<usize>(),
        }
    }
}

/// What the `content` of our `N_Vector` points to.
#[repr(C)]
pub struct Content {
    serial: SerialHeader,
    on_gpu: bool,
    /// Threads of one parallel loop may all ask for the same vector's pointer.
    getters: Mutex<()>,
    state: UnsafeCell<State>,
}

impl Content {
    /// The content of an `N_Vector` that owns `vector`, for a SUNDIALS whose `sunindextype` has
    /// `index_bytes` bytes. Its failures and those of its clones are not printed: they wait for
    /// [`Handle::take_failure`].
    pub fn adopt(vector: NVector<Real>, index_bytes: usize) -> Result<*mut Self, Fault> {
        if index_bytes == size_of::<i32>() && i32::try_from(vector.len()).is_err() {
            return Err(Fault::Misuse("the length does not fit in sunindextype"));
        }
        Ok(Self::allocate(State::adopt(vector, index_bytes)))
    }

    pub(super) fn allocate(state: State) -> *mut Self {
        Box::into_raw(Box::new(Self {
            serial: SerialHeader::new(state.len, state.family.index_bytes),
            on_gpu: state.family.context.is_gpu(),
            getters: Mutex::new(()),
            state: UnsafeCell::new(state),
        }))
    }

    fn serial_data(&self) -> &AtomicPtr<Real> {
        &self.serial.words[self.serial.data_word]
    }
}

/// An `N_Vector` of any kind, or NULL.
///
/// As with SUNDIALS' own vectors, a call that changes one must not run beside another call on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(*mut Generic);

impl Handle {
    /// # Safety
    /// `vector` must be NULL or an `N_Vector` that stays alive, and unused by other threads, for as
    /// long as the handle is used.
    pub unsafe fn from_raw(vector: *mut c_void) -> Self {
        Self(vector.cast())
    }

    /// The vector inside, if this is a warpvec vector with memory.
    ///
    /// # Safety
    /// The `N_Vector` must not be changed or destroyed during `'a`.
    #[inline]
    pub unsafe fn vector<'a>(self) -> Result<&'a NVector<Real>, Fault> {
        // SAFETY: the caller's duty.
        unsafe { &*self.content()?.state.get() }.storage().map(Storage::vector)
    }

    /// Like [`Self::vector`], to write. It is a view, so the `N_Vector` keeps its length and context.
    ///
    /// # Safety
    /// The `N_Vector` must not be used in any other way during `'a`.
    #[inline]
    pub unsafe fn vector_mut<'a>(self) -> Result<warpvec::NVectorViewMut<'a, Real>, Fault> {
        // SAFETY: the caller's duty.
        unsafe { Ok(self.vector()?.alias()) }
    }

    /// # Safety
    /// As for [`Self::vector`], which must be known to succeed.
    #[inline(always)]
    pub(super) unsafe fn checked_vector<'a>(self) -> &'a NVector<Real> {
        // SAFETY: the caller's duty.
        unsafe { (*(*(*self.0).content).state.get()).storage().unwrap_unchecked().vector() }
    }

    /// The failure of this vector's family, which can then work again.
    pub fn take_failure(self) -> Option<Failure> {
        self.state().ok()?.family.health.take()
    }

    pub(super) fn is_null(self) -> bool {
        self.0.is_null()
    }

    #[inline]
    fn content(&self) -> Result<&Content> {
        // SAFETY: a handle is NULL or a live `N_Vector`, and only ours have that first slot.
        unsafe {
            match self.0.as_ref() {
                Some(vector) if *vector.first_slot == warpvec_vector_id as *const c_void => {
                    Ok(&*vector.content)
                }
                _ => Err(Fault::NotWarpvec),
            }
        }
    }

    #[inline]
    pub(super) fn state(&self) -> Result<&State> {
        // SAFETY: `change` does not run beside other calls, and none of its callers holds this.
        Ok(unsafe { &*self.content()?.state.get() })
    }

    #[inline]
    pub(super) fn change<R>(self, change: impl FnOnce(&mut State) -> Result<R>) -> Result<R> {
        // SAFETY: as in `state`.
        change(unsafe { &mut *self.content()?.state.get() })
    }

    /// Runs a call that can report its own error, and so does not fail the family.
    #[inline]
    pub(super) fn attempt<R>(self, call: &str, body: impl FnOnce() -> Result<R>) -> Option<R> {
        contain(body).map_err(|fault| self.refuse(call, fault)).ok()
    }

    #[cold]
    fn refuse(self, call: &str, fault: Fault) {
        let failure = Failure { call: call.to_owned(), fault };
        match self.state() {
            Ok(state) if state.family.health.is_quiet() => drop(state.family.health.fail(&failure)),
            _ => refuse(&failure),
        }
    }

    /// Like [`Self::change`], but threads take turns, and the serial header is kept up to date.
    pub(super) fn change_pointers<R>(
        self,
        change: impl FnOnce(&mut State) -> Result<R>,
    ) -> Result<R> {
        let content = self.content()?;
        let _turn = content.getters.lock();
        self.change(|state| {
            let outcome = change(state);
            content.serial_data().store(state.known_host_pointer(), Release);
            outcome
        })
    }

    /// The host pointer, if it is out already and no GPU can be writing behind it.
    #[inline]
    pub(super) fn ready_host_pointer(self) -> Option<*mut Real> {
        let content = self.content().ok().filter(|content| !content.on_gpu)?;
        Some(content.serial_data().load(Acquire)).filter(|data| !data.is_null())
    }
}
