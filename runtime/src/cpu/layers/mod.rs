//! The fused kernels of a network's layers, each with its gradient's.

/// Evaluates the body with `$L` naming the float type in which a dtype is computed.
macro_rules! with_float {
    ($dtype:expr, $L:ident => $body:expr) => {
        if $dtype == $crate::DType::Float64 {
            type $L = f64;
            $body
        } else {
            type $L = f32;
            $body
        }
    };
}

pub(super) mod attention;
mod columns;
pub(super) mod norm;
mod panel;
pub(super) mod recurrent;
mod rows;
pub(super) mod softmax;
