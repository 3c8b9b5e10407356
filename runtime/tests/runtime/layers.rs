//! The fused kernels of layers against their composed forms: values, gradients and second derivatives.

use aner_runtime::backend::NormSets;
use aner_runtime::{
    Affine, Attention, CrossEntropy, DType, GradientOptions, LossReduction, Recurrence, Result, RunningStatistics,
    Tensor, gradients, manual_seed,
};

use crate::{assert_close, floats, ints, sample, values};

type Form<'a> = &'a dyn Fn(&[Tensor]) -> Result<Tensor>;

/// The output, its gradients, and the gradients of the squares of those.
fn derivatives(form: Form, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
    manual_seed(7);
    let output = form(inputs)?;
    let grad = sample(output.shape(), 99).to_dtype(output.dtype())?;
    let options = GradientOptions { retain_graph: true, create_graph: false, allow_unused: true };
    let mut results = gradients(&output, inputs, Some(&grad), options)?;
    let mut size = output.square()?.sum(&[], false)?;
    for first in gradients(&output, inputs, Some(&grad), GradientOptions { create_graph: true, ..options })? {
        size = size.add(&first.square()?.sum(&[], false)?)?;
    }
    if output.dtype() == DType::Float64 {
        results.extend(gradients(&size, inputs, None, options)?);
    }
    results.push(output);
    Ok(results)
}

#[track_caller]
fn compare(inputs: &[Tensor], fused: Form, composed: Form) -> Result<()> {
    for (dtype, tolerance) in [(DType::Float64, 1e-8), (DType::Float32, 5e-4)] {
        let inputs: Vec<_> = inputs.iter().map(|input| input.to_dtype(dtype)?.parameter()).collect::<Result<_>>()?;
        for (actual, expected) in derivatives(fused, &inputs)?.iter().zip(derivatives(composed, &inputs)?) {
            assert_eq!(actual.shape(), expected.shape());
            assert_close(&values(actual), &values(&expected), tolerance);
        }
    }
    Ok(())
}

fn samples(shapes: &[&[usize]]) -> Vec<Tensor> {
    shapes.iter().zip(1..).map(|(shape, seed)| sample(shape, seed)).collect()
}

#[test]
fn softmax_matches_its_composed_form() -> Result<()> {
    let edges = floats(&[1.0, f64::NEG_INFINITY, f64::NAN, 0.0, f64::INFINITY, 2.0]).reshape(&[3, 2])?;
    for input in samples(&[&[700, 3], &[130, 131], &[2, 5000], &[5, 18, 7]]).into_iter().chain([edges]) {
        for (log, dim) in [(false, 1), (true, 1), (false, 0), (true, 0)] {
            let fused = |x: &[Tensor]| if log { x[0].log_softmax(dim) } else { x[0].softmax(dim) };
            compare(std::slice::from_ref(&input), &fused, &|x| x[0].composed_softmax(log, dim))?;
        }
    }
    Ok(())
}

#[test]
fn cross_entropy_matches_its_composed_form() -> Result<()> {
    for input in samples(&[&[2000, 10], &[9, 3001], &[4, 37, 3, 5]]) {
        let labels = sample(input.shape(), 9).argmax(Some(1), false)?;
        for reduction in [LossReduction::None, LossReduction::Mean] {
            let options = CrossEntropy { ignore_index: 2, reduction, ..CrossEntropy::default() };
            compare(std::slice::from_ref(&input), &|x| x[0].cross_entropy(&labels, options), &|x| {
                x[0].composed_softmax(true, 1)?.nll_loss(&labels, None, 2, reduction)
            })?;
        }
    }
    Ok(())
}

fn affine(operands: &[Tensor]) -> Affine<'_> {
    Affine { weight: operands.get(1), bias: operands.get(2), eps: 1e-3 }
}

#[test]
fn norms_of_rows_match_their_composed_form() -> Result<()> {
    for (rows, width) in [(1, 1), (40, 5), (300, 131), (3, 4200)] {
        let (inputs, sizes) = (samples(&[&[rows, width], &[width], &[width]]), [width as i64]);
        let composed = |x: &[Tensor], centred| Ok(affine(x).composed(&x[0], NormSets::Rows { centred }, None)?.0);
        for given in 1..=3 {
            compare(&inputs[..given], &|x| x[0].layer_norm(&sizes, affine(x)), &|x| composed(x, true))?;
        }
        compare(&inputs[..2], &|x| x[0].rms_norm(&sizes, x.get(1), Some(1e-3)), &|x| composed(x, false))?;
    }
    Ok(())
}

#[test]
fn norms_of_planes_match_their_composed_form() -> Result<()> {
    for shape in [[300, 6, 1], [70, 12, 49], [9, 12, 301]] {
        let inputs = samples(&[&shape, &shape[1..2], &shape[1..2]]);
        let composed = |x: &[Tensor], sets, known: Option<&Tensor>| Ok(affine(x).composed(&x[0], sets, known)?.0);
        compare(&inputs, &|x| x[0].group_norm(3, affine(x)), &|x| composed(x, NormSets::Groups(3), None))?;
        let sets = NormSets::Features { known: false };
        compare(&inputs, &|x| x[0].batch_norm(None, affine(x), true), &|x| composed(x, sets, None))?;
        let known = sample(&[shape[1], 2], 5).abs()?;
        let running = RunningStatistics { mean: &known.select(1, 0)?, variance: &known.select(1, 1)?, momentum: 0.1 };
        let expected = composed(&inputs, NormSets::Features { known: true }, Some(&known))?;
        assert_close(&values(&inputs[0].batch_norm(Some(running), affine(&inputs), false)?), &values(&expected), 1e-12);
    }
    Ok(())
}

#[track_caller]
fn compare_attention(inputs: &[Tensor], options: Attention) -> Result<()> {
    compare(inputs, &|x| x[0].scaled_dot_product_attention(&x[1], &x[2], options), &|x| {
        options.composed([&x[0], &x[1], &x[2]])
    })
}

#[test]
fn attention_matches_its_composed_form() -> Result<()> {
    let plain = Attention::default();
    for (queries, keys, width, value_width) in [(1, 150, 32, 32), (3, 9, 5, 1), (70, 133, 19, 40), (100, 64, 16, 7)] {
        let inputs = samples(&[&[2, 2, queries, width], &[2, 1, keys, width], &[1, keys, value_width]]);
        // The sparse mask hides every key from some queries.
        let (sparse, padding) = (sample(&[queries, keys], 4).gt(2)?, sample(&[2, 1, 1, keys], 5).gt(0)?);
        let added = sample(&[2, queries, keys], 6).to_dtype(DType::Float32)?;
        for mask in [None, Some(&sparse), Some(&padding), Some(&added)] {
            compare_attention(&inputs, Attention { mask, ..plain })?;
        }
        compare_attention(&inputs, Attention { is_causal: true, ..plain })?;
        compare_attention(&inputs, Attention { is_causal: true, mask: Some(&padding), dropout_p: 0.3, ..plain })?;
    }
    let grouped = samples(&[&[2, 6, 5, 8], &[2, 2, 7, 8], &[1, 3, 7, 4]]);
    compare_attention(&grouped, Attention { enable_gqa: true, scale: Some(0.7), ..plain })
}

#[test]
fn attention_spreads_nan_as_its_composed_form_does() -> Result<()> {
    for poisoned in 0..3 {
        let inputs = samples(&[&[70, 4], &[70, 4], &[70, 4]]);
        inputs[poisoned].select(0, 68)?.fill_(f64::NAN)?;
        compare_attention(&inputs, Attention { is_causal: true, ..Attention::default() })?;
    }
    Ok(())
}

#[test]
fn attention_takes_views_of_one_tensor() -> Result<()> {
    let options = Attention { is_causal: true, ..Attention::default() };
    let packed = |x: &[Tensor]| x[0].permute(&[2, 0, 3, 1, 4]);
    let fused = |x: &[Tensor]| {
        let all = packed(x)?;
        all.select(0, 0)?.scaled_dot_product_attention(&all.select(0, 1)?, &all.select(0, 2)?, options)?.transpose(1, 2)
    };
    compare(&samples(&[&[2, 40, 3, 2, 16]]), &fused, &|x| {
        let parts = packed(x)?.unbind(0)?;
        options.composed([&parts[0], &parts[1], &parts[2]])?.transpose(1, 2)
    })?;
    compare(&samples(&[&[9, 4]]), &|x| x[0].scaled_dot_product_attention(&x[0], &x[0], options), &|x| {
        options.composed([&x[0]; 3])
    })
}

#[test]
fn the_gradients_of_slices_add_up_without_changing_a_shared_one() -> Result<()> {
    let (x, y) = (floats(&[1.0, 2.0, 3.0]).parameter()?, floats(&[0.0; 3]).parameter()?);
    let parts = x.narrow(0, 0, 2)?.mul(&x.narrow(0, 1, 2)?)?.sum(&[], false)?;
    let grad = floats(&[10.0, 20.0, 30.0]);
    x.add(&y)?.add(&parts)?.backward(Some(&grad), false)?;
    assert_eq!(values(&x.grad()?), [130.0, 260.0, 150.0]);
    assert_eq!([values(&y.grad()?), values(&grad)], [[10.0, 20.0, 30.0]; 2].map(Vec::from));
    Ok(())
}

#[test]
fn rows_that_are_selected_twice_get_both_gradients() -> Result<()> {
    let indices = ints(&[3, 0, 3, 4, 3]);
    compare(&samples(&[&[6, 37]]), &|x| x[0].index_select(0, &indices), &|x| {
        Tensor::stack(&[3, 0, 3, 4, 3].map(|row| x[0].select(0, row).unwrap()), 0)
    })
}

#[test]
fn recurrent_layers_match_their_composed_form() -> Result<()> {
    fn layer(x: &[Tensor], backwards: bool) -> Recurrence<'_> {
        Recurrence { weight: &x[1], bias: Some(&x[2]), projection: None, backwards }
    }
    for (steps, batch, hidden) in [(1, 2, 3), (6, 1, 40), (7, 23, 37)] {
        for (parts, backwards) in [(1, false), (1, true), (2, false), (2, true)] {
            let (width, state) = ((2 + parts) * hidden, &[batch, hidden]);
            let mut inputs = samples(&[&[steps, batch, width], &[width, hidden], &[width], state, state]);
            inputs.truncate(3 + parts);
            inputs[1] = inputs[1].mul(0.2)?;
            let joined = |results: Vec<Tensor>| results[0].add(&results[1])?.add(&results[parts]);
            compare(&inputs, &|x| joined(layer(x, backwards).run(&x[0], &x[3..])?), &|x| {
                joined(layer(x, backwards).composed(&x[0], &x[3..])?)
            })?;
        }
    }
    Ok(())
}
