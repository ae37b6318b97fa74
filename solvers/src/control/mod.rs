//! Policies that choose steps. They are plain values, which touch no vector.

mod controller;
mod goal;
mod patience;

pub(crate) use controller::{Controller, Errors};
pub(crate) use goal::{Goal, Span};
pub(crate) use patience::Patience;
