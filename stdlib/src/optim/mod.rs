//! `aner.optim`. The optimizers are written in Aner; these are their few natives.

use aner_runtime::Tensor;
use rustc_hash::FxHashSet;

use crate::native::{Result, error, native};

#[native(private, sig = "(optimizer: String, params: List[Tensor])")]
fn check_parameters(optimizer: &str, params: Vec<Tensor>) -> Result<()> {
    let mut seen = FxHashSet::default();
    for (position, parameter) in params.iter().enumerate() {
        if !parameter.is_leaf() {
            return Err(error!(
                "autograd",
                "{optimizer}: tensor {position} is not a parameter, but was computed from one"
            )
            .with_help("compute its starting value first, and then make it a parameter with `nn.parameter`"));
        }
        if !seen.insert(parameter.as_raw()) {
            return Err(error!(
                "value",
                "{optimizer}: parameter {position} was given before, and would be updated twice"
            )
            .with_help("`nn.parameters(model)` lists each parameter once"));
        }
    }
    Ok(())
}

/// `buffer` on the device and in the dtype of `parameter`.
#[native(private, sig = "(buffer: Tensor, parameter: Tensor) -> Tensor")]
fn like(buffer: &Tensor, parameter: &Tensor) -> aner_runtime::Result<Tensor> {
    buffer.to(parameter.device(), parameter.dtype())
}
