//! Every operation against an independent reference, in every setup.

mod accuracy;
mod arrays;
mod elementwise;
mod fused;
mod reductions;
mod repeatability;

use warpvec::Real;

use crate::harness::Suite;

pub fn register<T: Real>(suite: &mut Suite) {
    elementwise::register::<T>(suite);
    reductions::register::<T>(suite);
    fused::register::<T>(suite);
    arrays::register::<T>(suite);
    accuracy::register::<T>(suite);
    repeatability::register::<T>(suite);
}
