//! Registers each case for every back end and setup.

mod rig;
pub mod setups;

use std::process::ExitCode;
use std::sync::{Arc, LazyLock};

use libtest_mimic::{Arguments, Failed, Trial};
use parking_lot::RwLock;
pub use rig::{Backend, Rig};
use setups::Setup;

pub type Outcome<T = ()> = Result<T, Failed>;

/// Adds functions to a group, each under its own name.
macro_rules! cases {
    ($group:expr => $($case:ident $(::<$T:ty>)?),+ $(,)?) => {{
        let mut group = $group;
        $(group.case(stringify!($case), $case $(::<$T>)?);)+
    }};
}
pub(crate) use cases;

/// A driver that fails is not an absent one: its cases run, and report the error.
static SKIP_GPU: LazyLock<bool> = LazyLock::new(|| {
    std::env::var_os("WARPVEC_REQUIRE_GPU").is_none_or(|value| value != "1")
        && warpvec::devices().is_ok_and(|devices| devices.is_empty())
});

/// Shared by the running cases, except one that needs the machine to itself.
static MACHINE: RwLock<()> = RwLock::new(());

#[derive(Default)]
pub struct Suite(Vec<Trial>);

impl Suite {
    /// A group whose cases run on both back ends, in the default setup.
    pub fn group(&mut self, name: &'static str) -> Group<'_> {
        Group {
            suite: self,
            name,
            element: "",
            backends: vec![Backend::Cpu, Backend::Cuda],
            setups: &[setups::DEFAULT],
            on_request: false,
            alone: false,
        }
    }

    pub fn run(self) -> ExitCode {
        libtest_mimic::run(&Arguments::from_args(), self.0).exit_code()
    }
}

pub struct Group<'a> {
    suite: &'a mut Suite,
    name: &'static str,
    element: &'static str,
    backends: Vec<Backend>,
    setups: &'static [Setup],
    on_request: bool,
    alone: bool,
}

impl Group<'_> {
    /// Puts the element type in the names.
    pub fn of<T>(self) -> Self {
        Self { element: std::any::type_name::<T>(), ..self }
    }

    pub fn only(self, backend: Backend) -> Self {
        Self { backends: vec![backend], ..self }
    }

    pub fn with(self, setups: &'static [Setup]) -> Self {
        Self { setups, ..self }
    }

    /// The cases run only with `--ignored`.
    pub fn on_request(self) -> Self {
        Self { on_request: true, ..self }
    }

    /// No other case runs beside one of these.
    pub fn alone(self) -> Self {
        Self { alone: true, ..self }
    }

    pub fn case(&mut self, name: &str, body: impl Fn(&Rig) -> Outcome + Send + Sync + 'static) {
        self.add(name, Arc::new(body));
    }

    fn add(&mut self, name: &str, body: Arc<dyn Fn(&Rig) -> Outcome + Send + Sync>) {
        for &backend in &self.backends {
            let no_device = backend == Backend::Cuda && *SKIP_GPU;
            for &setup in self.setups.iter().filter(|setup| setup.applies_to(backend)) {
                let parts = [backend.name(), self.element, setup.name, self.name, name];
                let name = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>();
                let (name, body, alone) = (name.join("::"), body.clone(), self.alone);
                let trial = Trial::ignorable_test(name.clone(), move || {
                    if no_device {
                        return Ok(libtest_mimic::Completion::ignored_with("no GPU"));
                    }
                    let _turn = (alone.then(|| MACHINE.write()), (!alone).then(|| MACHINE.read()));
                    Rig::run(name, backend, setup, &*body)?;
                    Ok(libtest_mimic::Completion::Completed)
                });
                self.suite.0.push(trial.with_ignored_flag(self.on_request));
            }
        }
    }
}
