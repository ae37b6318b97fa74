//! A kernel, and the quickest way to launch it.
//!
//! The driver launches a one-node graph, with new arguments, in half the time of a plain launch,
//! provided that the shape stays the same. So a shape that recurs gets a graph of its own.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use cudarc::driver::sys;

use super::{Action, LoadedModule};
use crate::{LaunchShape, Result};

/// A graph costs about as much to make as this many launches through it save.
const LAUNCHES_BEFORE_GRAPH: u32 = 16;
/// A larger launch hides the host's time, and the GPU starts it sooner without a graph.
const MAX_GRAPH_THREADS: u64 = 1 << 18;
/// The shapes remembered for one kernel.
const MAX_SHAPES: usize = 128;

#[derive(Debug)]
pub(crate) struct Function {
    handle: sys::CUfunction,
    /// Roughly, the most used first.
    shapes: Vec<(LaunchShape, Usage)>,
    module: Arc<LoadedModule>,
}

// SAFETY: the driver's handles may be used from any thread, and graphs only through `&mut self`.
unsafe impl Send for Function {}

#[derive(Debug)]
enum Usage {
    Launches(u32),
    Graph(Graph),
}

impl Function {
    pub(super) fn new(module: Arc<LoadedModule>, handle: sys::CUfunction) -> Self {
        Self { handle, shapes: Vec::new(), module }
    }

    /// Lifts the default limit of 48 KiB.
    pub(super) fn allow_all_shared_memory(&self) -> Result<()> {
        let (stream, attribute) = (
            &self.module.stream,
            sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        );
        let bytes = stream.device.shared_bytes_per_block as i32;
        // SAFETY: the module is alive.
        stream.call("configure a kernel", || unsafe {
            sys::cuFuncSetAttribute(self.handle, attribute, bytes)
        })
    }

    /// Launches the kernel on its module's stream.
    ///
    /// # Safety
    /// `arguments` must point to what the kernel takes, and the kernel must be sound with them.
    pub(crate) unsafe fn launch(
        &mut self,
        shape: LaunchShape,
        arguments: &mut [*mut c_void],
    ) -> Result<()> {
        let LaunchShape { grid_size, block_size, shared_bytes } = shape;
        let node = sys::CUDA_KERNEL_NODE_PARAMS {
            func: self.handle,
            gridDimX: grid_size,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: block_size,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: shared_bytes,
            kernelParams: arguments.as_mut_ptr(),
            extra: null_mut(),
            kern: null_mut(),
            ctx: null_mut(),
        };
        let (_bound, stream) = (self.module.stream.bind()?, self.module.stream.raw());
        let mut plain = Usage::Launches(0);
        let usage = if self.module.stream.is_capturing()? {
            // The program's graph may run the kernel at any time from now on.
            std::mem::forget(self.module.clone());
            &mut plain
        } else {
            usage_of(&mut self.shapes, shape)
        };
        if let Usage::Launches(count) = usage
            && u64::from(grid_size) * u64::from(block_size) <= MAX_GRAPH_THREADS
        {
            *count += 1;
            if *count == LAUNCHES_BEFORE_GRAPH {
                // SAFETY: the caller's duty. If no graph can be made, plain launches still work.
                *usage = unsafe { Graph::new(&node) }.map_or(Usage::Launches(0), Usage::Graph);
            }
        }
        // SAFETY: the caller's duty. New arguments do not affect a graph's earlier launches.
        let launched = unsafe {
            match usage {
                Usage::Graph(graph) => {
                    sys::cuGraphExecKernelNodeSetParams_v2(graph.executable, graph.node, &node)
                        .result()
                        .and_then(|()| sys::cuGraphLaunch(graph.executable, stream).result())
                }
                Usage::Launches(_) => {
                    let (function, arguments) = (node.func, node.kernelParams);
                    sys::cuLaunchKernel(
                        function,
                        grid_size,
                        1,
                        1,
                        block_size,
                        1,
                        1,
                        shared_bytes,
                        stream,
                        arguments,
                        null_mut(),
                    )
                    .result()
                }
            }
        };
        launched.action("launch a kernel")?;
        self.module.stream.join_per_thread_stream()
    }
}

impl Drop for Function {
    fn drop(&mut self) {
        match self.module.stream.bind_without_stream() {
            Ok(_bound) => self.shapes.clear(),
            // A reset has destroyed the graphs.
            Err(_) => self.shapes.drain(..).for_each(std::mem::forget),
        }
    }
}

fn usage_of(shapes: &mut Vec<(LaunchShape, Usage)>, shape: LaunchShape) -> &mut Usage {
    let index = shapes.iter().position(|(known, _)| *known == shape).unwrap_or_else(|| {
        shapes.truncate(MAX_SHAPES - 1);
        shapes.push((shape, Usage::Launches(0)));
        shapes.len() - 1
    });
    shapes.swap(index, index / 2);
    &mut shapes[index / 2].1
}

#[derive(Debug)]
struct Graph {
    source: sys::CUgraph,
    node: sys::CUgraphNode,
    executable: sys::CUgraphExec,
}

impl Graph {
    /// # Safety
    /// `node` must describe a valid launch in the current context.
    #[cold]
    unsafe fn new(node: &sys::CUDA_KERNEL_NODE_PARAMS) -> Option<Self> {
        let mut graph = Self { source: null_mut(), node: null_mut(), executable: null_mut() };
        // SAFETY: the caller's duty.
        unsafe {
            sys::cuGraphCreate(&mut graph.source, 0).result().ok()?;
            sys::cuGraphAddKernelNode_v2(&mut graph.node, graph.source, null(), 0, node)
                .result()
                .ok()?;
            sys::cuGraphInstantiateWithFlags(&mut graph.executable, graph.source, 0)
                .result()
                .ok()?;
        }
        Some(graph)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the handles are this graph's own; one that is running is freed when it ends.
        // The calls fail only on a device that has faulted, which every other call reports.
        unsafe {
            if !self.executable.is_null() {
                let _ = sys::cuGraphExecDestroy(self.executable);
            }
            if !self.source.is_null() {
                let _ = sys::cuGraphDestroy(self.source);
            }
        }
    }
}
