//! One back end, with its peer and the run's settings.

use std::any::type_name;

use anyhow::Result;
use warpvec::Context;

use crate::options::Options;
use crate::peer::Peer;
use crate::report::{Csv, Sheet};

pub struct Session<'a> {
    pub context: Context,
    pub options: &'a Options,
    pub peer: Option<Peer>,
    csv: &'a Csv,
}

impl<'a> Session<'a> {
    pub fn open(context: Context, options: &'a Options, csv: &'a Csv) -> Result<Self> {
        if let Some(threads) = options.threads {
            context.set_threads(threads)?;
        }
        let peer = Peer::load(&context);
        match context.is_gpu() {
            true => println!("\n== {}", context.name()),
            false => println!("\n== {}, {} threads", context.name(), context.threads()),
        }
        match &peer {
            Ok(peer) => println!("Peer: {}", peer.description),
            Err(error) => println!("{} is missing: {error:#}", Peer::name_on(&context)),
        }
        Ok(Self { context, options, peer: peer.ok(), csv })
    }

    pub fn max_len(&self) -> usize {
        1 << self.options.max_power
    }

    /// A length that is far beyond the caches.
    pub fn large_len(&self) -> usize {
        self.max_len().min(if self.context.is_gpu() { 1 << 26 } else { 1 << 24 })
    }

    /// Those of `lengths` that the options allow.
    pub fn allowed(&self, lengths: &[usize]) -> Vec<usize> {
        lengths.iter().copied().filter(|&len| len <= self.max_len()).collect()
    }

    pub fn sheet<T>(&self, section: &'static str) -> Sheet<'a> {
        let backend = if self.context.is_gpu() { "gpu" } else { "cpu" };
        Sheet::new(self.csv, [section, backend, &self.context.name(), type_name::<T>()])
    }
}
