//! The runtime's tests, through its public interface. Expected values are PyTorch's, or come from a plain loop.

mod elementwise;
mod gradients;
mod kernels;
mod layers;
mod network;
mod profile;
mod random;
mod tensors;
mod windows;

use aner_runtime::{DType, ErrorKind, Generator, Result, Tensor};

fn floats(values: &[f64]) -> Tensor {
    Tensor::from_slice(values, &[values.len()]).unwrap()
}

fn ints(values: &[i64]) -> Tensor {
    Tensor::from_slice(values, &[values.len()]).unwrap()
}

/// 0, 1, 2, … in a shape.
fn counting(shape: &[i64]) -> Tensor {
    Tensor::arange(0, shape.iter().product::<i64>(), 1, DType::Float64).unwrap().reshape(shape).unwrap()
}

fn sample(shape: &[usize], seed: u64) -> Tensor {
    Generator::new(seed).randn(shape, DType::Float64).unwrap()
}

fn values(tensor: &Tensor) -> Vec<f64> {
    tensor.to_vec().unwrap()
}

#[track_caller]
fn kind<T>(result: Result<T>) -> ErrorKind {
    result.err().expect("an error").kind
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    for (at, (&a, &b)) in actual.iter().zip(expected).enumerate() {
        let is_close =
            a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= tolerance * b.abs().clamp(1.0, f64::MAX);
        assert!(is_close, "element {at} is {a}, not {b}");
    }
}
