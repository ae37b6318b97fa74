//! An `N_Vector` as C passes it, and what its content holds.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicUsize};

use parking_lot::Mutex;
use warpvec::NVector;

use super::Real;
use super::failure::{Failure, Fault, Result};
use super::family::Family;
use super::header::SerialHeader;
use super::pointers::warpvec_vector_id;
use super::state::{State, marks};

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

/// What the `content` of our `N_Vector` points to.
///
/// The state is behind a lock, because even a getter or a read may change it. The atomics are a
/// summary of it, from which the usual operation runs without the lock.
#[repr(C)]
pub struct Content {
    serial: SerialHeader,
    marks: AtomicU8,
    /// The state keeps each view alive until the vector is next written.
    view: AtomicPtr<NVector<Real>>,
    /// The pointer that is out for good, or NULL.
    start: AtomicPtr<Real>,
    /// Acquires of a CPU vector whose pointer is out already, which change nothing else.
    idle_acquires: AtomicUsize,
    family: Arc<Family>,
    state: Mutex<State>,
}

impl Content {
    pub(super) fn allocate(state: State) -> *mut Self {
        let family = state.traits.family.clone();
        let content = Box::new(Self {
            serial: SerialHeader::new(family.index_bytes),
            marks: AtomicU8::default(),
            view: AtomicPtr::default(),
            start: AtomicPtr::default(),
            idle_acquires: AtomicUsize::default(),
            family,
            state: Mutex::new(state),
        });
        content.publish(&content.state.lock());
        Box::into_raw(content)
    }

    /// Runs `change` on the state, once that agrees with what the program wrote into the header.
    pub(super) fn change<R>(&self, change: impl FnOnce(&mut State) -> Result<R>) -> Result<R> {
        let mut state = self.state.lock();
        let honoured = self.serial.changes().map_or(Ok(()), |[was, now]| state.honour(was, now));
        let outcome = honoured.and_then(|()| change(&mut state));
        self.publish(&state);
        outcome
    }

    fn publish(&self, state: &State) {
        let view = state.view().map_or(null_mut(), |view| Arc::as_ptr(view).cast_mut());
        self.view.store(view, Release);
        self.start.store(state.start(), Relaxed);
        self.marks.store(state.marks(), Release);
        self.serial.publish(state.fields());
    }
}

/// An `N_Vector` of any kind, or NULL.
///
/// As with SUNDIALS' own vectors, a call that writes one must not run beside another call on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(*mut Generic);

impl Handle {
    /// # Safety
    /// The `N_Vector` must not be changed or destroyed during `'a`, and [`Self::marks`] must not
    /// have had [`marks::UNREADY`].
    #[inline(always)]
    pub(super) unsafe fn ready_vector<'a>(self) -> &'a NVector<Real> {
        // SAFETY: the caller's duty.
        unsafe { &*(*(*self.0).content).view.load(Acquire) }
    }

    /// The failure of this vector's family, which can then work again.
    pub fn take_failure(self) -> Option<Failure> {
        self.family().ok()?.health.take()
    }

    pub(super) fn is_null(self) -> bool {
        self.0.is_null()
    }

    #[inline(always)]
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
    pub(super) fn family(&self) -> Result<&Family> {
        Ok(&self.content()?.family)
    }

    /// What an operation must know before it uses the vector; see [`marks`].
    #[inline(always)]
    pub(super) fn marks(self) -> u8 {
        match self.content() {
            Ok(content) if content.serial.is_untouched() && !content.family.health.has_failed() => {
                content.marks.load(Acquire)
            }
            _ => marks::UNREADY,
        }
    }

    /// The address of the memory, if a pointer to it is out for good.
    #[inline]
    pub(super) fn start(self) -> Option<usize> {
        Some(self.content().ok()?.start.load(Relaxed).addr()).filter(|&start| start != 0)
    }

    pub(super) fn change<R>(self, change: impl FnOnce(&mut State) -> Result<R>) -> Result<R> {
        self.content()?.change(change)
    }

    /// The host pointer, if it is out already and no GPU can be writing behind it.
    #[inline]
    pub(super) fn ready_host_pointer(self) -> Option<*mut Real> {
        let content = self.content().ok()?;
        let is_on_cpu = content.marks.load(Acquire) & marks::ON_GPU == 0;
        Some(content.serial.data()).filter(|data| is_on_cpu && !data.is_null())
    }

    /// Counts an acquire or a release that has nothing else to do. Returns false if there is no
    /// such acquire to release.
    #[inline]
    pub(super) fn count_idle_acquire(self, change: isize) -> bool {
        self.content().is_ok_and(|Content { idle_acquires, .. }| {
            let count = idle_acquires.load(Relaxed).checked_add_signed(change);
            count.inspect(|&count| idle_acquires.store(count, Relaxed)).is_some()
        })
    }
}
