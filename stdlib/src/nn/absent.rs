//! What a layer holds in place of a weight that its options leave out, so that the field's type can stay `Tensor`.

use std::mem::ManuallyDrop;

use aner_runtime::Tensor;

use crate::native::native;

thread_local! {
    static ABSENT: ManuallyDrop<Tensor> =
        ManuallyDrop::new(Tensor::from_slice::<f32>(&[], &[0]).expect("an empty tensor fits in memory"));
}

/// One empty tensor, which the walk over a model passes by.
#[native(private, sig = "() -> Tensor")]
fn absent() -> Tensor {
    ABSENT.with(|absent| Tensor::clone(absent))
}

#[native(private, sig = "(weight: Tensor) -> Tensor?")]
fn if_present(weight: &Tensor) -> Option<Tensor> {
    (!is_absent(weight)).then(|| weight.clone())
}

pub fn is_absent(tensor: &Tensor) -> bool {
    tensor.numel() == 0 && ABSENT.with(|absent| absent.is_same(tensor))
}
