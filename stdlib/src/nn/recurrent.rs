//! The steps of `LSTM` and `GRU`.

use aner_runtime::{Recurrence, Result, Tensor};

use crate::native::native;

#[native(
    private,
    sig = "(inputs: Tensor, start: List[Tensor], weight: Tensor, bias: Tensor?, projection: Tensor?, \
           backwards: Bool) -> List[Tensor]"
)]
fn recur(
    inputs: &Tensor,
    start: Vec<Tensor>,
    weight: &Tensor,
    bias: Option<&Tensor>,
    projection: Option<&Tensor>,
    backwards: bool,
) -> Result<Vec<Tensor>> {
    Recurrence { weight, bias, projection, backwards }.run(inputs, &start)
}
