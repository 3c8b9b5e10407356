//! Nodes whose rule is a callback.

use super::{Backward, Recorder};
use crate::{Result, Tensor, no_grad};

const NAME: &str = "custom_gradient";

/// `output` without its history, recorded so that `backward(gradient, saved)` gives one gradient for each input.
///
/// The callback runs without recording. It can fail with [`crate::Error::callback`].
pub fn custom_gradient(
    inputs: &[Tensor],
    output: &Tensor,
    saved: &[Tensor],
    backward: impl Fn(&Tensor, &[Tensor]) -> Result<Vec<Tensor>> + 'static,
) -> Result<Tensor> {
    ensure!(output.dtype().is_float(), Dtype, "{NAME} needs a floating-point output, not {}", output.dtype());
    // A write to a result that shared an input's memory would change that input behind its history.
    let is_shared = output.requires_grad() || inputs.iter().any(|input| input.may_overlap(output));
    let result = if is_shared { output.detach().copy()? } else { output.detach() };
    if let Some(mut node) = Recorder::start(NAME, &inputs.iter().collect::<Vec<_>>()) {
        for tensor in saved {
            node.save(tensor);
        }
        let saved = saved.len();
        node.finish(&result, move |cx| {
            let results = no_grad(|| {
                let saved: Vec<_> = (0..saved).map(|index| cx.saved(index)).collect::<Result<_>>()?;
                // The gradient may be shared with other nodes, and a callback may write to it.
                backward(&cx.grad().copy()?, &saved)
            })?;
            give_all(cx, &results)
        });
    }
    Ok(result)
}

fn give_all(cx: &Backward, results: &[Tensor]) -> Result<()> {
    let (given, inputs) = (results.len(), cx.inputs());
    ensure!(given == inputs, Value, "{NAME}: backward gave {given} gradients for {inputs} inputs");
    for (input, result) in results.iter().enumerate() {
        cx.give(input, || {
            let (given, own) = (result.shape(), cx.shape(input));
            ensure!(given == own, Shape, "{NAME}: backward gave shape {given:?} for input {input}, which has {own:?}");
            Ok(cx.without_second_derivative(result))
        })?;
    }
    Ok(())
}
