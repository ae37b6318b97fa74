//! Lets a rank that has left take part in the collective calls that the others still make, so that
//! they get an error and do not wait for ever.
//!
//! An all-reduce cannot be joined without knowing its form. So each rank tells the next, in a ring,
//! the form of each one that it enters.

use std::time::Duration;

use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

/// How long a rank that has left sleeps between two looks.
const NAP: Duration = Duration::from_micros(200);

/// Any description of an all-reduce that is the same on all ranks.
pub(crate) type Form = [u64; 2];

pub(crate) struct Attendance(SimpleCommunicator);

impl Attendance {
    /// Collective.
    pub fn new(communicator: &SimpleCommunicator) -> Self {
        Self(communicator.duplicate())
    }

    /// Runs `all_reduce`, and tells the next rank that it does.
    pub fn announce<R>(&self, form: Form, all_reduce: impl FnOnce() -> R) -> R {
        let next = self.0.process_at_rank((self.0.rank() + 1) % self.0.size());
        mpi::request::scope(|scope| {
            let _sent = mpi::request::WaitGuard::from(next.immediate_send(scope, &form[..]));
            all_reduce()
        })
    }

    /// Takes the previous rank's word on an all-reduce.
    pub fn hear(&self) -> Form {
        let mut form = Form::default();
        self.0.any_process().receive_into(&mut form[..]);
        form
    }

    /// Keeps the communicator from being freed, which is an error once MPI has been finalized.
    pub fn abandon(&mut self) {
        std::mem::forget(std::mem::replace(&mut self.0, SimpleCommunicator::world()));
    }

    /// Calls `join` for each all-reduce that is announced, until every rank has left.
    pub fn leave(&self, join: impl Fn(Form)) {
        let mut all_have_left = self.0.immediate_barrier();
        while let Err(not_yet) = all_have_left.test() {
            all_have_left = not_yet;
            match self.0.any_process().immediate_probe() {
                Some(_) => join(self.hear()),
                None => std::thread::sleep(NAP),
            }
        }
    }
}
