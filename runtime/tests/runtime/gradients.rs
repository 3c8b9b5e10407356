//! Gradient rules against finite differences, and the graph's life cycle.

use std::slice;

use aner_runtime::{Conv, Padding};
use aner_runtime::{
    CrossEntropy, Error, ErrorKind, GradientOptions, Index, LossReduction, Result, Tensor, custom_gradient, gradients,
    live_bytes, no_grad,
};

use crate::{assert_close, floats, ints, kind, sample, values};

type Function<'a> = &'a dyn Fn(&[Tensor]) -> Result<Tensor>;

const AGAIN: GradientOptions = GradientOptions { retain_graph: true, create_graph: true, allow_unused: true };

/// A number that depends unevenly, and not linearly, on every output.
fn score(output: Tensor) -> Result<Tensor> {
    output.mul(&sample(output.shape(), 9))?.sin()?.sum(&[], false)
}

fn check_first(inputs: &[Tensor], function: Function) -> Result<()> {
    const STEP: f64 = 1e-6;
    let leaves: Vec<_> = inputs.iter().map(|input| input.copy()?.parameter()).collect::<Result<_>>()?;
    for (leaf, slope) in leaves.iter().zip(gradients(&score(function(&leaves)?)?, &leaves, None, AGAIN)?) {
        let flat = leaf.detach().reshape(&[-1])?;
        let mut expected = Vec::new();
        for at in 0..flat.numel() as i64 {
            let x = flat.float_at(&[at])?;
            let at_value = |x| flat.set_float_at(&[at], x).and_then(|()| score(function(&leaves)?)?.item());
            expected.push((at_value(x + STEP)? - at_value(x - STEP)?) / (2.0 * STEP));
            flat.set_float_at(&[at], x)?;
        }
        assert_close(&values(&slope), &expected, 1e-5);
    }
    Ok(())
}

/// Checks the first and second derivatives.
pub fn check(inputs: &[Tensor], function: Function) -> Result<()> {
    check_first(inputs, function)?;
    check_first(inputs, &|leaves| gradients(&score(function(leaves)?)?, leaves, None, AGAIN)?[0].add(&leaves[0]))
}

#[test]
fn rules_agree_with_finite_differences() -> Result<()> {
    let labels = ints(&[2, 0]);
    let options = CrossEntropy { weight: Some(&floats(&[0.5, 1.0, 2.0])), label_smoothing: 0.1, ..Default::default() };
    let functions: [Function; 12] = [
        &|v| v[0].matmul(&v[1]),
        &|v| v[0].expand(&[2, 2, 3])?.matmul(&v[0].t()?.unsqueeze(0)?),
        &|v| v[0].linear(&v[0], Some(&v[1].narrow(0, 1, 2)?)),
        &|v| v[0].mse(&v[1].expand(&[2, 3])?, LossReduction::Mean),
        &|v| v[0].cross_entropy(&labels, options),
        &|v| v[0].softmax(0)?.add(&v[1].log_softmax(0)?),
        &|v| v[0].mean(&[0], false)?.mul(&v[0].sum(&[1], true)?),
        &|v| v[0].amax(&[1], true)?.mul(&v[0].min_along(0, false)?.0),
        &|v| v[0].t()?.reshape(&[6])?.cumsum(0),
        &|v| v[0].index(&[Index::ALL, Index::list(&[2, 2, 0])?]),
        &|v| v[1].scatter_add(0, &ints(&[1, 1]), &v[0].select(1, 0)?),
        &|v| Ok(v[0].sort(1, true)?.0),
    ];
    functions.into_iter().try_for_each(|function| check(&[sample(&[2, 3], 1), sample(&[3], 2)], function))
}

#[test]
fn convolution_is_differentiable_twice() -> Result<()> {
    let options = Conv { bias: None, stride: &[2, 1], padding: Padding::Sides(&[1, 2]), dilation: &[1, 2], groups: 2 };
    let inputs = [sample(&[2, 2, 3, 3], 1).mul(0.3)?, sample(&[4, 1, 2, 3], 2).mul(0.3)?];
    check(&inputs, &|v| v[0].conv2d(&v[1], options))
}

#[test]
fn products_handle_zeros_and_cumprod_refuses_a_second_derivative() -> Result<()> {
    for input in [[2.0, 0.5, 1.5], [2.0, 0.0, 1.5], [0.0, 0.5, 0.0]] {
        check_first(&[floats(&input)], &|v| v[0].prod(&[], false)?.add(&v[0].cumprod(0)?))?;
    }
    let x = [floats(&[2.0, 3.0]).parameter()?];
    let slope = gradients(&x[0].cumprod(0)?, &x, None, AGAIN)?.remove(0);
    assert_eq!(kind(gradients(&slope, &x, None, AGAIN)), ErrorKind::Autograd);
    Ok(())
}

#[test]
fn writes_through_views_rebase_every_view() -> Result<()> {
    check(&[sample(&[2, 3], 1), sample(&[3], 2)], &|v| {
        let base = v[0].copy()?;
        let earlier = base.select(0, 1)?.expand(&[2, 3])?;
        base.t()?.narrow(0, 1, 2)?.mul_(&v[1].narrow(0, 0, 2)?)?;
        base.index_put(&[Index::list(&[1])?, Index::list(&[0])?], &v[1].select(0, 2)?)?;
        let buffer = Tensor::zeros(&[2, 3], base.options())?;
        buffer.select(0, 0)?.copy_(&v[1])?;
        earlier.add(&base)?.add(&buffer)
    })
}

#[test]
fn corners_have_pytorchs_gradients() -> Result<()> {
    let x = [floats(&[0.0, 0.0]).parameter()?];
    let slope = |output: Tensor| gradients(&output, &x, None, AGAIN).map(|mut all| all.remove(0));
    for flat in [x[0].relu()?, x[0].abs()?, x[0].clamp_min(0)?, x[0].pow(0)?, slope(x[0].relu()?)?] {
        assert_eq!(values(&slope(flat)?), [0.0; 2]);
    }
    for shared in [x[0].amax(&[], false)?, x[0].maximum(&floats(&[0.0]))?, x[0].clamp_max(&floats(&[0.0]))?] {
        assert_eq!(values(&slope(shared)?), [0.5; 2]);
    }
    assert_eq!(values(&slope(x[0].max_along(0, false)?.0)?), [1.0, 0.0]);
    Ok(())
}

#[test]
fn a_wrong_gradient_is_never_silent() -> Result<()> {
    let p = floats(&[1.0, 2.0]).parameter()?;
    let (freed, grown) = (p.mul(&p)?, p.exp()?);
    freed.backward(None, false)?;
    grown.add_(1)?;
    let outside = no_grad(|| grown.select(0, 0))?;
    let attempts =
        [p.add_(1), p.select(0, 0)?.zero_(), outside.zero_(), freed.backward(None, false), grown.backward(None, false)];
    assert_eq!(attempts.map(kind), [ErrorKind::Autograd; 5]);
    assert_eq!((values(&p), values(&p.grad()?)), (vec![1.0, 2.0], vec![2.0, 4.0]));
    Ok(())
}

#[test]
fn leaves_never_share_a_gradient() -> Result<()> {
    let (a, b, seed) = (floats(&[0.0]).parameter()?, floats(&[0.0]).parameter()?, floats(&[3.0]));
    a.add(&b)?.backward(Some(&seed), false)?;
    a.backward(None, false)?;
    assert_eq!([values(&a.grad()?), values(&b.grad()?), values(&seed)], [[4.0], [3.0], [3.0]]);
    let next = a.sgd(0.5)?;
    assert_eq!((values(&next), next.requires_grad(), next.has_grad()), (vec![-2.0], true, false));
    Ok(())
}

#[test]
fn a_million_nodes_go_backward_and_are_freed() -> Result<()> {
    let before = live_bytes();
    let p = floats(&[1.0]).parameter()?;
    let chain = (0..1_000_000).try_fold(p.clone(), |y, _| y.add(&p))?;
    chain.backward(None, true)?;
    assert_eq!(values(&p.grad()?), [1_000_001.0]);
    // A write that makes a saved value depend on the node that saved it must not leak either.
    chain.add_(&chain.mul(&chain)?)?;
    drop((p, chain));
    assert_eq!(live_bytes(), before);
    Ok(())
}

#[test]
fn callbacks_give_gradients_or_their_own_errors() -> Result<()> {
    let x = floats(&[2.0, 3.0]).parameter()?;
    let inputs = slice::from_ref(&x);
    custom_gradient(inputs, &x.round()?, inputs, |grad, saved| Ok(vec![grad.mul(&saved[0])?]))?
        .backward(None, false)?;
    assert_eq!(values(&x.grad()?), [2.0, 3.0]);
    let failing = custom_gradient(inputs, &x, &[], |_, _| Err(Error::callback(Box::new(7))))?;
    let payload = failing.backward(None, false).expect_err("the callback's error").into_payload()?;
    assert_eq!(payload.downcast_ref(), Some(&7));
    let misshapen = custom_gradient(inputs, &x, &[], |_, _| Ok(vec![floats(&[1.0])]))?;
    assert_eq!(kind(misshapen.backward(None, false)), ErrorKind::Shape);
    assert!(aner_runtime::is_grad_enabled());
    Ok(())
}

#[test]
fn many_pending_gradients_each_arrive_once() -> Result<()> {
    let leaves: Vec<Tensor> =
        (0..100).map(|_| Tensor::ones(&[5000], aner_runtime::DType::Float64)?.parameter()).collect::<Result<_>>()?;
    let doubled: Vec<Tensor> = leaves.iter().map(|leaf| leaf.mul(2)).collect::<Result<_>>()?;
    let mut total = doubled[0].mul(0)?;
    for step in 0..300 {
        total = total.add(&doubled[step * 37 % 100].mul(&leaves[step * 11 % 100])?)?;
    }
    total.backward(None, false)?;
    for leaf in leaves {
        assert_eq!(values(&leaf.grad()?), [12.0; 5000]);
    }
    Ok(())
}
