//! Modules that the driver refuses, and kernels that trap.

use warpvec::{Error, Kernel, Location, NVector, Queueing, Result};

use crate::harness::{Backend, Outcome, Rig, Suite, cases};
use crate::support::maps::Map;
use crate::support::ptx;
use crate::support::reductions::Reduction;

/// The first call after a trap, which has to wait for the device.
type Witness = fn(&Rig, &NVector) -> Result<()>;

pub fn register(suite: &mut Suite) {
    cases!(suite.group("modules").only(Backend::Cuda) =>
        too_new_ptx_names_both_versions, bad_ptx_comes_with_the_log, unknown_kernel);
    cases!(suite.group("modules::child").only(Backend::Cuda) => a_failed_store_is_never_made);
    let witnesses: [(&str, Witness); 4] = [
        ("a_reduction", |_, x| x.dot(x).map(drop)),
        ("a_download", |_, x| x.to_vec().map(drop)),
        ("a_guard", |_, x| x.host_read().map(drop)),
        ("synchronize", |rig, _| rig.ctx.synchronize()),
    ];
    // A trap spoils every context of its process.
    let mut group = suite.group("trap::child").only(Backend::Cuda);
    for (name, witness) in witnesses {
        group.case(&format!("seen_by_{name}"), move |rig| {
            rig.in_child(&[], || {
                every_call_fails_after(rig, |x| trap(rig).and_then(|_kernel| witness(rig, x)))
            })
        });
    }
    group.case("inside_a_reduction", |rig| {
        rig.in_child(&[], || every_call_fails_after(rig, |_| trap_while_reducing(rig)))
    });
}

fn assert_still_works(rig: &Rig) -> Outcome {
    assert_eq!(rig.vector(&[3.0, 4.0])?.norm()?, 5.0);
    Ok(())
}

fn too_new_ptx_names_both_versions(rig: &Rig) -> Outcome {
    let text = ptx::kernels().replace(".version 7.0", ".version 99.9");
    let error = rig.ctx.load_module(&text).expect_err("PTX from the future");
    let Error::ModuleRejected { driver, ptx, .. } = &error else { panic!("{error}") };
    assert!(ptx == "99.9" && driver.parse::<f64>()? >= 12.0, "{error}");
    assert!(error.to_string().contains(ptx) && error.to_string().contains(driver), "{error}");
    assert_still_works(rig)
}

fn bad_ptx_comes_with_the_log(rig: &Rig) -> Outcome {
    let text = ptx::kernels().replace("%ntid.x", "undeclared_register");
    let error = rig.ctx.load_module(&text).expect_err("an unknown symbol");
    assert!(error.to_string().contains("undeclared_register"), "{error}");
    for text in [&text, "", "not PTX", "a\0b"] {
        let error = rig.ctx.load_module(text).err();
        assert!(matches!(error, Some(Error::ModuleRejected { .. })), "{text:?}: {error:?}");
    }
    assert_still_works(rig)
}

fn unknown_kernel(rig: &Rig) -> Outcome {
    let module = rig.ctx.load_module(&ptx::kernels())?;
    for name in ["missing", "sha\0pe"] {
        assert_eq!(module.kernel(name).err(), Some(Error::NoSuchKernel { name: name.into() }));
    }
    assert_still_works(rig)
}

/// The caller may free its memory once the wrapper is gone, so the store must not run later.
fn a_failed_store_is_never_made(rig: &Rig) -> Outcome {
    rig.in_child(&[("CUDA_DISABLE_PTX_JIT", "1"), ("CUDA_CACHE_DISABLE", "1")], || {
        let mut owner = rig.vector(&[3.0, 4.0])?;
        let start = owner.device_read_write()?.as_mut_ptr();
        // SAFETY: the owner outlives the wrapper, and is not used meanwhile.
        let mut wrapper = unsafe { NVector::from_raw_parts(&rig.ctx, start, 2, Location::Device)? };
        let error = wrapper.fill(1.0).expect_err("no kernel can be loaded");
        drop(wrapper);
        assert!(matches!(error, Error::ModuleRejected { .. }), "{error}");
        assert_eq!(rig.zeros::<f64>(2).err().as_ref(), Some(&error));
        assert_eq!(rig.ctx.flush(), Err(error));
        Ok(())
    })
}

/// Returns the kernel, because dropping it would wait for the device.
fn trap(rig: &Rig) -> Result<Kernel> {
    let kernel = rig.ctx.load_module(&ptx::kernels())?.kernel("crash")?;
    // SAFETY: the kernel has no parameters and touches no memory.
    unsafe { kernel.launch().stream(&rig.ctx.stream_partitioning(), 1)? };
    Ok(kernel)
}

fn trap_while_reducing(rig: &Rig) -> Result<()> {
    let kernel = rig.ctx.load_module(&ptx::kernels())?.kernel("crash_reducing")?;
    // SAFETY: the kernel takes only the scratch, and touches no memory.
    unsafe { kernel.launch().reduce(&rig.ctx.reduce_partitioning(), 1) }.map(drop)
}

fn every_call_fails_after(rig: &Rig, crash: impl FnOnce(&NVector) -> Result<()>) -> Outcome {
    let (x, mut z) = (rig.vector(&[3.0, 4.0])?, rig.vector(&[1.0, 2.0])?);
    let bystander = NVector::from_slice(&rig.sibling(Queueing::Auto)?, &[1.0])?;
    // Old results now lie in the scratch and in a mirror, where a careless call would find them.
    // The dot recurs often enough to be replayed.
    for _ in 0..20 {
        assert_eq!((x.dot(&x)?, bystander.sum()?, z.host_read()?[0]), (25.0, 1.0, 1.0));
    }

    let fault = crash(&x).expect_err("the trap");
    assert!(matches!(fault, Error::Cuda { .. }), "{fault}");
    let mut errors = vec![
        z.host_read().err(),
        z.host_overwrite().err(),
        z.device_read().err(),
        z.to_vec().err(),
        z.copy_from_slice(&[0.0; 2]).err(),
        z.prefetch(Location::Host).err(),
        z.try_clone().err(),
        z.resize(3).err(),
        z.dot_multi([&x], &mut [0.0]).err(),
        z.assign(&x * 2.0).err(),
        rig.zeros::<f32>(1).err(),
        rig.ctx.flush().err(),
        rig.ctx.synchronize().err(),
        rig.ctx.trim_memory().err(),
        rig.ctx.load_module(&ptx::kernels()).err(),
    ];
    z += &x;
    errors.extend(Map::ALL.iter().map(|map| map.call(&mut z, [&x, &x], [2.0, 3.0]).err()));
    errors.extend(Reduction::ALL.iter().map(|reduction| reduction.call([&x, &x, &x]).err()));
    for (index, error) in errors.into_iter().enumerate() {
        assert_eq!(error.as_ref(), Some(&fault), "call {index}");
    }
    assert!(matches!(bystander.sum(), Err(Error::Cuda { .. })));
    assert!(format!("{x:?}").contains("cannot be read"));
    Ok(())
}
