//! Convolution, pooling and linear layers against plain loops and their composed forms, in both directions.

use aner_runtime::backend::Blend;
use aner_runtime::{Conv, DType, Interpolation, Padding, Pooling, Result, Tensor, set_threads};

use crate::{assert_close, sample, values};

/// The image's shape, the weight's, and the stride, padding and dilation.
type Layer = ([usize; 4], [usize; 4], [[i64; 2]; 3]);

const PLAIN: [[i64; 2]; 3] = [[1, 1], [1, 1], [1, 1]];
const LAYERS: [Layer; 17] = [
    ([5, 6, 20, 35], [6, 1, 3, 3], [[2, 2], [1, 1], [1, 1]]),
    ([1, 2, 131, 70], [2, 1, 2, 4], [[3, 2], [5, 0], [4, 3]]),
    ([1, 1, 2, 9001], [1, 1, 1, 5], [[1, 3], [0, 7], [1, 1]]),
    ([9, 1, 28, 28], [32, 1, 3, 3], PLAIN),
    ([5, 45, 7, 7], [70, 45, 3, 3], PLAIN),
    ([1, 3, 61, 45], [17, 3, 7, 5], [[2, 2], [3, 2], [1, 1]]),
    ([3, 20, 9, 11], [24, 20, 1, 1], [[1, 1], [0, 0], [1, 1]]),
    ([3, 20, 9, 11], [24, 20, 1, 1], [[2, 3], [1, 0], [1, 1]]),
    ([4, 18, 13, 10], [20, 9, 3, 2], [[3, 2], [4, 1], [2, 3]]),
    ([7, 6, 19, 35], [6, 1, 3, 3], PLAIN),
    ([2, 4, 90, 70], [8, 1, 5, 5], [[2, 2], [2, 2], [1, 1]]),
    ([2, 9, 1, 1500], [10, 9, 1, 4], [[1, 1], [0, 3], [1, 450]]),
    ([2, 2, 2, 9001], [1, 2, 2, 3], [[1, 2], [0, 1], [1, 1]]),
    ([70, 10, 2, 2], [12, 10, 3, 3], PLAIN),
    ([2, 8, 12, 12], [16, 8, 4, 4], [[4, 4], [0, 0], [1, 1]]),
    ([2, 1, 3, 3], [9, 1, 2, 2], [[1 << 29, 1 << 30], [1 << 30, 1 << 30], [1, 1]]),
    ([1, 1, 1, 1], [1, 1, 1, 1], [[1, 1], [0, 0], [1, 1]]),
];

/// Small whole numbers, whose sums are exact in any order.
fn whole(shape: &[usize], seed: u64, dtype: DType) -> Result<Tensor> {
    sample(shape, seed).mul(2)?.round()?.to_dtype(dtype)
}

fn options<'a>((image, weight, [stride, padding, dilation]): &'a Layer, bias: &'a Tensor) -> Conv<'a> {
    Conv { bias: Some(bias), stride, padding: Padding::Sides(padding), dilation, groups: (image[1] / weight[1]) as i64 }
}

/// The response, and the gradients of the image, the weight and the bias.
fn plain_convolution(&(image, weight, settings): &Layer, shape: &[usize], known: [&Tensor; 4]) -> [Vec<f64>; 4] {
    let ([grad, x, w, b], [stride, padding, dilation]) = (known.map(values), settings);
    let [mut y, mut dx, mut dw, mut db] = known.map(|tensor| vec![0.0; tensor.numel()]);
    let patch = weight[1] * weight[2] * weight[3];
    for (at, g) in grad.into_iter().enumerate() {
        let (plane, place) = (at / (shape[2] * shape[3]), [at / shape[3] % shape[2], at % shape[3]]);
        let filter = plane % weight[0];
        let first_channel = plane / weight[0] * image[1] + filter / (weight[0] * weight[1] / image[1]) * weight[1];
        (y[at], db[filter]) = (b[filter], db[filter] + g);
        for tap in 0..patch {
            let taps = [tap / weight[3] % weight[2], tap % weight[3]];
            let [row, column] = [0, 1].map(|axis| {
                (place[axis] as i64 * stride[axis] + taps[axis] as i64 * dilation[axis] - padding[axis]) as usize
            });
            if row < image[2] && column < image[3] {
                let pixel = ((first_channel + tap / (weight[2] * weight[3])) * image[2] + row) * image[3] + column;
                y[at] += x[pixel] * w[filter * patch + tap];
                dx[pixel] += g * w[filter * patch + tap];
                dw[filter * patch + tap] += g * x[pixel];
            }
        }
    }
    [y, dx, dw, db]
}

#[test]
fn convolution_matches_a_plain_loop_in_all_directions() -> Result<()> {
    for (layer, dtype) in LAYERS.iter().flat_map(|layer| [(layer, DType::Float32), (layer, DType::Float64)]) {
        let (x, w) = (whole(&layer.0, 1, dtype)?.parameter()?, whole(&layer.1, 2, dtype)?.parameter()?);
        let b = whole(&layer.1[..1], 3, dtype)?.parameter()?;
        let y = x.conv2d(&w, options(layer, &b))?;
        let grad = whole(y.shape(), 4, dtype)?;
        y.backward(Some(&grad), false)?;
        let expected = plain_convolution(layer, y.shape(), [&grad, &x, &w, &b]);
        for (part, actual) in [y.clone(), x.grad()?, w.grad()?, b.grad()?].iter().enumerate() {
            assert!(values(actual) == expected[part], "part {part} of {layer:?} in {dtype}");
        }
        let [stride, padding, dilation] = layer.2;
        let left_over = [0, 1].map(|axis| {
            let reach = (layer.1[2 + axis] as i64 - 1) * dilation[axis] + 1;
            (layer.0[2 + axis] as i64 + 2 * padding[axis] - reach) % stride[axis]
        });
        let shift = whole(&[layer.0[1], 1, 1], 5, dtype)?;
        let transposed = grad.conv_transpose2d(&w, options(layer, &shift.flatten(0, -1)?), &left_over)?;
        assert!(values(&transposed.sub(&shift)?) == expected[1], "the transpose of {layer:?} in {dtype}");
    }
    Ok(())
}

#[test]
fn the_bits_of_a_convolution_do_not_depend_on_the_threads() -> Result<()> {
    let run = |layer: &Layer, threads: usize| -> Result<_> {
        set_threads(threads);
        let (x, w) = (sample(&layer.0, 1).parameter()?, sample(&layer.1, 2).parameter()?);
        let y = x.conv2d(&w, options(layer, &sample(&layer.1[..1], 3)))?;
        y.backward(Some(&y.detach()), false)?;
        Ok([y, x.grad()?, w.grad()?].each_ref().map(values))
    };
    for layer in &LAYERS {
        assert!(run(layer, 1)? == run(layer, 3)?, "{layer:?}");
    }
    Ok(())
}

#[test]
fn max_pooling_matches_its_composed_form() -> Result<()> {
    let settings = [[2, 2, 0, 1], [3, 2, 1, 1], [3, 1, 1, 2], [2, 3, 1, 1], [5, 4, 2, 1]];
    for (shape, dtype) in
        [([30, 3, 9, 14], DType::Float32), ([1, 2, 75, 67], DType::Float64), ([1, 1, 6, 3001], DType::Float32)]
    {
        for (at, [size, stride, padding, dilation]) in settings.into_iter().enumerate() {
            let pooling =
                Pooling { kernel_size: &[size], stride: &[stride], padding: &[padding], ceil_mode: at % 2 == 1 };
            // Rounding makes ties, and the logarithm makes NaN and whole windows of negative infinity.
            let input = sample(&shape, 1).mul(0.3)?.add(0.2)?.round()?.log()?.to_dtype(dtype)?;
            let [x, reference] = [input.copy()?.parameter()?, input.parameter()?];
            let y = x.max_pool2d(pooling, &[dilation])?;
            let expected = reference.max_pool2d_with_indices(pooling, &[dilation])?.0;
            assert_close(&values(&y), &values(&expected), 0.0);
            let grad = whole(y.shape(), 2, dtype)?;
            [y, expected].iter().try_for_each(|output| output.backward(Some(&grad), false))?;
            assert_close(&values(&x.grad()?), &values(&reference.grad()?), 0.0);
        }
    }
    Ok(())
}

#[test]
fn sums_of_float_windows_match_those_of_integers() -> Result<()> {
    let input = whole(&[5, 3, 20, 37], 1, DType::Int64)?;
    for [size, stride, padding] in [[2, 2, 0], [3, 2, 1], [4, 3, 2], [3, 1, 0]] {
        let pooling = Pooling { kernel_size: &[size], stride: &[stride], padding: &[padding], ceil_mode: true };
        let sums = |input: &Tensor| input.avg_pool2d(pooling, true, Some(1)).map(|sums| values(&sums));
        assert!(sums(&input.to_dtype(DType::Float32)?)? == sums(&input)?, "a window of {size} by {stride}");
    }
    Ok(())
}

#[test]
fn resampling_matches_its_composed_form() -> Result<()> {
    let doubling = |size: usize| {
        let term = move |which: usize, at: usize| match which {
            0 => (at / 2, 0.75),
            _ => ((at / 2 + at % 2 * 2).clamp(1, size) - 1, 0.25),
        };
        Blend::new("test", [size, 2 * size], &|_| 2, &term)
    };
    let options = Interpolation {
        size: None,
        scale_factor: Some(&[2.0]),
        mode: "bilinear",
        align_corners: None,
        recompute_scale_factor: false,
        antialias: false,
    };
    for (shape, dtype) in [([7, 5, 9, 45], DType::Float32), ([1, 1, 3, 5], DType::Float64)] {
        let [x, reference] = [whole(&shape, 1, dtype)?.parameter()?, whole(&shape, 1, dtype)?.parameter()?];
        let y = x.interpolate(options)?;
        let expected =
            reference.composed_resample(2, &doubling(shape[2])?)?.composed_resample(3, &doubling(shape[3])?)?;
        assert!(values(&y) == values(&expected));
        let grad = whole(y.shape(), 2, dtype)?;
        [y, expected].iter().try_for_each(|output| output.backward(Some(&grad), false))?;
        assert!(values(&x.grad()?) == values(&reference.grad()?));
    }
    Ok(())
}

#[test]
fn a_linear_layer_matches_its_composed_form_at_every_size() -> Result<()> {
    let sizes = [
        [1, 1, 1],
        [1, 300, 1],
        [1, 70, 333],
        [3, 4200, 7],
        [11, 400, 130],
        [131, 900, 10],
        [100, 410, 290],
        [2, 9, 64],
        [20, 9001, 30],
    ];
    for ([m, k, n], dtype) in sizes.into_iter().flat_map(|size| [(size, DType::Float32), (size, DType::Float64)]) {
        let run = |is_composed: bool| -> Result<_> {
            let (x, w) = (whole(&[m, k], 1, dtype)?.parameter()?, whole(&[n, k], 2, dtype)?.parameter()?);
            let b = whole(&[n, 2], 3, dtype)?.select(1, 1)?;
            let y =
                if is_composed { x.unsqueeze(1)?.mul(&w)?.sum(&[2], false)?.add(&b)? } else { x.linear(&w, Some(&b))? };
            y.backward(Some(&whole(&[m, n], 4, dtype)?), false)?;
            Ok([y, x.grad()?, w.grad()?].each_ref().map(values))
        };
        assert!(run(false)? == run(true)?, "{m} by {k} by {n} in {dtype}");
    }
    Ok(())
}
