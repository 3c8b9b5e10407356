//! The CPU back end. Work is cut by shape alone, so the bits of a result never depend on the number of threads.
//!
//! Kernels compute in three lanes, `f32`, `f64` and `i64`, and convert other dtypes as they load and store.

/// Evaluates the body with `$L` naming the type in which a dtype is computed.
macro_rules! with_lane {
    ($dtype:expr, $L:ident => $body:expr) => {
        match $dtype.widened() {
            $crate::DType::Float32 => {
                type $L = f32;
                $body
            }
            $crate::DType::Float64 => {
                type $L = f64;
                $body
            }
            _ => {
                type $L = i64;
                $body
            }
        }
    };
}

/// Evaluates the body with `$W` naming an integer as wide as a dtype, for moving elements without reading them.
macro_rules! with_word {
    ($dtype:expr, $W:ident => $body:expr) => {
        match $dtype.size() {
            1 => {
                type $W = u8;
                $body
            }
            2 => {
                type $W = u16;
                $body
            }
            4 => {
                type $W = u32;
                $body
            }
            _ => {
                type $W = u64;
                $body
            }
        }
    };
}

mod compile;
mod convolve;
mod copy;
mod fold;
mod gather;
mod gemm;
mod lines;
mod map;
pub(crate) mod math;
mod matmul;
mod network;
mod reduce;
pub(crate) mod simd;
mod strided;
pub(crate) mod threads;
pub(crate) mod tile;
mod vector;

use crate::backend::{Backend, Convolution, ConvolutionPart, Fused, Reduction, Scan, Scatter};
use crate::expr::{Kernel, Operand};
use crate::{Device, DeviceInfo, Result, Storage, Tensor};

pub(crate) struct Cpu;

pub(crate) fn describe() -> DeviceInfo {
    DeviceInfo {
        device: Device::Cpu,
        backend: "cpu",
        description: format!("{} with {} kernels", std::env::consts::ARCH, simd::level().name()),
        software: false,
        memory: None,
        compute_units: Some(threads::threads()),
    }
}

impl Backend for Cpu {
    fn provider(&self) -> &'static str {
        "cpu"
    }

    fn allocate(&self, bytes: usize) -> Result<Storage> {
        Storage::host(bytes)
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn copy(&self, source: &Tensor, target: &Tensor) -> Result<()> {
        copy::copy(source, target)
    }

    fn map(&self, kernel: &Kernel, shape: &[usize], operands: &[Operand], targets: &[Tensor]) -> Result<()> {
        map::map(kernel, shape, operands, targets)
    }

    fn reduce(&self, op: Reduction, input: &Tensor, reduced: &[bool], output: &Tensor) -> Result<()> {
        reduce::reduce(op, input, reduced, output)
    }

    fn scan(&self, op: Scan, input: &Tensor, dim: usize, output: &Tensor) -> Result<()> {
        lines::scan(op, input, dim, output)
    }

    fn matmul(&self, left: &Tensor, right: &Tensor, accumulate: bool, output: &Tensor) -> Result<()> {
        with_lane!(output.dtype(), L => matmul::matmul::<L>(left, right, accumulate, output))
    }

    fn convolve(&self, convolution: &Convolution, unknown: ConvolutionPart, parts: [&Tensor; 3]) -> Result<()> {
        with_lane!(parts[0].dtype(), L => convolve::convolve::<L>(convolution, unknown, parts))
    }

    fn gather(&self, input: &Tensor, dim: usize, index: &Tensor, output: &Tensor) -> Result<()> {
        gather::gather(input, dim, index, output)
    }

    fn scatter(&self, op: Scatter, target: &Tensor, dim: usize, index: &Tensor, source: &Tensor) -> Result<()> {
        gather::scatter(op, target, dim, index, source)
    }

    fn sort(&self, input: &Tensor, dim: usize, descending: bool, output: &Tensor) -> Result<()> {
        lines::sort(input, dim, descending, output)
    }

    fn fused(&self, op: Fused) -> Result<bool> {
        match op {
            Fused::Softmax { log, input, dim, output } => lines::softmax(log, input, dim, output)?,
            Fused::WindowMaxima { input, windows, output } => network::window_maxima(input, windows, output)?,
            Fused::DropoutMask { mask, output } => network::dropout_mask(mask, output)?,
        }
        Ok(true)
    }
}
