//! The caller's memory and streams.

use warpvec::cudarc::driver::{CudaContext, DevicePtrMut};
use warpvec::{Context, Error, Location, NVector};

use crate::harness::{Backend, Outcome, Rig, Suite, cases, setups};
use crate::support::data::MEDIUM;

pub fn register(suite: &mut Suite) {
    cases!(suite.group("interop").with(setups::QUEUEINGS) => wraps_host_memory);
    cases!(suite.group("interop").only(Backend::Cuda) =>
        wraps_device_memory,
        takes_a_cudarc_slice,
        lends_to_cudarc,
        runs_on_the_callers_stream,
        lists_the_devices,
    );
}

fn wraps_host_memory(rig: &Rig) -> Outcome {
    let mut host = vec![1.0; MEDIUM + 2];
    let start = host[1..].as_mut_ptr();
    // SAFETY: the elements outlive the wrapper, and are used only between its calls.
    unsafe {
        let mut x = NVector::from_raw_parts(&rig.ctx, start, MEDIUM, Location::Host)?;
        x.scale(2.0)?;
        assert_eq!(start.replace(5.0), 2.0);
        assert_eq!(x.max()?, 5.0);
        x.add_const(1.0)?;
    }
    assert_eq!((&host[..3], &host[MEDIUM..]), (&[1.0, 6.0, 3.0][..], &[3.0, 1.0][..]));
    Ok(())
}

fn wraps_device_memory(rig: &Rig) -> Outcome {
    let stream = rig.ctx.cuda_stream().ok_or("no stream")?;
    let mut owned = stream.clone_htod(&[1.0, 2.0, 3.0])?;
    let start = owned.device_ptr_mut(stream).0 as *mut f64;
    // SAFETY: the slice outlives the wrapper, and is used on the same stream.
    let mut x = unsafe { NVector::from_raw_parts(&rig.ctx, start, 3, Location::Device)? };
    x.scale(2.0)?;
    assert_eq!(stream.clone_dtoh(&owned)?, [2.0, 4.0, 6.0]);
    stream.memcpy_htod(&[7.0, 8.0, 9.0], &mut owned)?;
    assert_eq!(x.sum()?, 24.0);
    assert_eq!((rig.ctx.memory_stats().allocations, rig.ctx.counters().bytes_transferred), (0, 0));
    Ok(())
}

fn takes_a_cudarc_slice(rig: &Rig) -> Outcome {
    let own = rig.ctx.cuda_stream().ok_or("no stream")?;
    for stream in [own.clone(), own.context().new_stream()?] {
        let mut slice = stream.clone_htod(&[3.0f32, 4.0])?;
        let address = slice.device_ptr_mut(&stream).0;
        let (mut x, mut z) = (NVector::from_cuda_slice(&rig.ctx, slice)?, rig.zeros(2)?);
        assert_eq!(x.device_read()?.as_ptr() as u64, address);
        x.scale(2.0)?;
        z.copy_from(&x)?;
        drop(x);
        assert_eq!(z.norm()?, 10.0);
    }
    let on_cpu = NVector::from_cuda_slice(&Context::cpu(), own.clone_htod(&[1.0])?);
    assert_eq!(on_cpu?.to_vec()?, [1.0]);
    Ok(())
}

fn lends_to_cudarc(rig: &Rig) -> Outcome {
    let own = rig.ctx.cuda_stream().ok_or("no stream")?;
    for stream in [own.clone(), own.context().new_stream()?] {
        let mut x = rig.vector(&[1.0, 2.0, 3.0])?;
        x.host_read_write()?[0] = 5.0;
        x.scale(2.0)?;
        assert_eq!(stream.clone_dtoh(&x.device_read()?)?, [10.0, 4.0, 6.0]);
        stream.memcpy_htod(&[7.0], &mut x.slice_mut(1..2)?.device_overwrite()?)?;
        assert_eq!((x.sum()?, &*x.host_read()?), (23.0, &[10.0, 7.0, 6.0][..]));
    }
    Ok(())
}

fn runs_on_the_callers_stream(_: &Rig) -> Outcome {
    let primary = CudaContext::new(0)?;
    for stream in [primary.new_stream()?, primary.default_stream()] {
        // SAFETY: the stream is of the primary context, and outlives the loop below.
        let raw = unsafe { Context::on_raw_stream(0, stream.cu_stream().cast())? };
        for ctx in [Context::on_stream(&stream)?, raw] {
            assert_eq!(ctx.cuda_stream().map(|it| it.cu_stream()), Some(stream.cu_stream()));
            let mut x = NVector::from_slice(&ctx, &[3.0, 4.0])?;
            x.scale(2.0)?;
            assert_eq!(x.norm()?, 10.0);
        }
        assert_eq!(stream.clone_dtoh(&stream.clone_htod(&[1.0])?)?, [1.0], "a destroyed stream");
    }
    let per_thread = Context::on_stream(&primary.per_thread_stream());
    assert!(matches!(per_thread, Err(Error::BadSetting { .. })));
    Ok(())
}

fn lists_the_devices(rig: &Rig) -> Outcome {
    let devices = warpvec::devices()?;
    assert_eq!((rig.ctx.device(), rig.ctx.name()), (devices.first(), devices[0].name.clone()));
    for (index, device) in devices.iter().enumerate() {
        assert!(device.index == index && device.multiprocessors > 0 && device.memory_bytes > 0);
    }
    Ok(())
}
