//! The primitives, promotion, and whole programs.

use std::slice;

use aner_runtime::DType::*;
use aner_runtime::expr::{Program, Total, primitives};
use aner_runtime::{ErrorKind, Operand, Result, Tensor, no_grad};

use crate::{assert_close, floats, ints, kind, sample, values};

#[test]
fn vectorised_functions_are_within_a_few_ulps() -> Result<()> {
    let edges = [0.0, -0.0, 1e-40, 1e-310, 88.7, -103.0, 709.7, -745.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let sweep = (-30_000..30_000).map(|step| f64::from(step) / 1000.0).flat_map(|x| [x, x.exp(), -x.exp()]);
    let points = floats(&sweep.chain(edges).collect::<Vec<_>>());
    let cases = [
        (&primitives::EXP, f64::exp as fn(f64) -> f64),
        (&primitives::LOG, f64::ln),
        (&primitives::LOG1P, f64::ln_1p),
        (&primitives::EXPM1, f64::exp_m1),
        (&primitives::LOG2, f64::log2),
        (&primitives::LOG10, f64::log10),
        (&primitives::SIN, f64::sin),
        (&primitives::COS, f64::cos),
        (&primitives::TANH, f64::tanh),
        (&primitives::ERF, libm::erf),
        (&primitives::SIGMOID, |x| 1.0 / (1.0 + (-x).exp())),
    ];
    for (dtype, epsilon, tiny) in
        [(Float32, f32::EPSILON.into(), f32::MIN_POSITIVE.into()), (Float64, f64::EPSILON, f64::MIN_POSITIVE)]
    {
        let points = points.to_dtype(dtype)?;
        for (op, exact) in cases {
            let expected =
                values(&floats(&values(&points).into_iter().map(exact).collect::<Vec<_>>()).to_dtype(dtype)?);
            for (a, b) in values(&op.apply(&[(&points).into()])?).into_iter().zip(expected) {
                let is_close = b.is_finite() && (a - b).abs() <= 3.0 * epsilon * b.abs() + tiny;
                assert!(is_close || a == b || (a.is_nan() && b.is_nan()), "{} in {dtype}: {a} is not {b}", op.name);
            }
        }
    }
    Ok(())
}

#[test]
fn powers_and_logarithms_are_exact_where_they_can_be() -> Result<()> {
    let edges = [0.0, -0.0, 1.0, -1.0, 2.0, -2.0, 3.0, -5.0, 0.25, 4.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    let powers = Tensor::from_slice(&edges, &[13, 1])?.pow(&Tensor::from_slice(&edges, &[13])?)?;
    for (at, power) in powers.to_vec::<f32>()?.into_iter().enumerate() {
        let (base, exponent) = (edges[at / 13], edges[at % 13]);
        assert_eq!(format!("{power:?}"), format!("{:?}", base.powf(exponent)), "{base} ** {exponent}");
    }
    let counts: Vec<f64> = (0..11).map(f64::from).collect();
    for dtype in [Float32, Float64] {
        let powers = |base: f64| floats(&counts.iter().map(|&k| base.powf(k)).collect::<Vec<_>>()).to_dtype(dtype);
        assert_eq!([values(&powers(2.0)?.log2()?), values(&powers(10.0)?.log10()?)], [counts.clone(), counts.clone()]);
    }
    Ok(())
}

#[test]
fn merged_and_hoisted_steps_keep_the_bits_of_the_ops() -> Result<()> {
    let program =
        Program::fused(None, |v| vec![v[1] - (v[0] - v[1]) * (v[3] / 3).exp() / (v[0] * v[2] + v[1].square())]);
    for (rows, columns) in [(3, 5), (211, 7), (130, 512), (90, 1300)] {
        let (x, row, column) = (sample(&[rows, columns], 1), sample(&[columns], 2), sample(&[rows, 1], 3));
        let one = sample(&[1], 4).broadcast_to(&[rows, columns])?;
        let quotient = x.sub(&row)?.mul(&one.div(3)?.exp()?)?.div(&x.mul(&column)?.add(&row.square()?)?)?;
        let (expected, operands) = (values(&row.sub(&quotient)?), [&x, &row, &column, &one].map(Operand::from));
        assert_eq!(values(&program.run(&operands)?), expected);
        program.run_into(&operands, slice::from_ref(&x))?;
        assert_eq!(values(&x), expected);
    }
    Ok(())
}

#[test]
fn promotion_weighs_dimensions_then_categories() -> Result<()> {
    let of = |dtype, shape: &[usize]| Tensor::ones(shape, dtype);
    for (left, right, shape, result) in [
        (UInt8, Int8, &[1][..], Int16),
        (Float16, BFloat16, &[1], Float32),
        (Int64, Float16, &[1], Float16),
        (Int16, Int64, &[], Int16),
        (Float16, Float64, &[], Float16),
        (Int16, Float64, &[], Float64),
    ] {
        assert_eq!(of(left, &[1])?.add(&of(right, shape)?)?.dtype(), result);
    }
    assert_eq!([of(Bool, &[1])?.add(1)?.dtype(), of(Int8, &[1])?.mul(0.5)?.dtype()], [Int64, Float32]);
    assert_eq!(
        [kind(of(Bool, &[1])?.neg()), kind(of(Float32, &[1])?.bitwise_not()), kind(ints(&[1]).div_(2))],
        [ErrorKind::Dtype; 3]
    );
    Ok(())
}

#[test]
fn every_node_rounds_to_its_dtype() -> Result<()> {
    let there_and_back = Program::fused(None, |v| vec![((v[0] + v[1]) - v[1]).gt(0), (v[0] + v[1]).gt(v[1])]);
    let run = |x: f64, big: i64, dtype| there_and_back.run_all(&[(&floats(&[x]).to_dtype(dtype)?).into(), big.into()]);
    assert_eq!(values(&run(0.5, 2048, Float16)?[0]), [0.0]);
    assert_eq!(values(&run(100.0, 200, UInt8)?[1]), [0.0]);
    Ok(())
}

#[test]
fn integer_division_floors_and_rejects_zero() -> Result<()> {
    let x = ints(&[7, -7, i64::MIN]);
    assert_eq!(x.floor_divide(&ints(&[-2, 2, -1]))?.to_vec::<i64>()?, [-4, -4, i64::MIN]);
    assert_eq!(x.remainder(&ints(&[-2, 2, -1]))?.to_vec::<i64>()?, [-1, 1, 0]);
    assert_eq!(
        [kind(x.update(&primitives::REMAINDER, (&ints(&[2, 2, 0])).into())), kind(x.pow(-1))],
        [ErrorKind::Value; 2]
    );
    assert_eq!(x.to_vec::<i64>()?, [7, -7, i64::MIN]);
    Ok(())
}

#[test]
fn every_derivative_agrees_with_finite_differences() -> Result<()> {
    let points = [[0.31, 0.62], [0.47, 0.23], [0.71, 0.19]].map(|point| floats(&point));
    let mut checked = 0;
    for op in primitives::ALL {
        let run = |inputs: &[Tensor]| op.apply(&inputs.iter().map(Operand::from).collect::<Vec<_>>());
        if run(&points[..op.arity]).is_ok_and(|output| output.dtype().is_float()) {
            crate::gradients::check(&points[..op.arity], &run)?;
            checked += 1;
        }
    }
    assert!(checked > 35);
    Ok(())
}

#[test]
fn a_fused_program_matches_its_ops_in_both_directions() -> Result<()> {
    let program =
        Program::fused(Some(Total::Mean), |v| vec![(v[0] * v[1] + v[2]).tanh() * v[0].sigmoid() + v[1].pow(2)]);
    let fused = |v: &[Tensor]| program.run(&[(&v[0]).into(), (&v[1]).into(), 0.3.into()]);
    crate::gradients::check(&[sample(&[2, 3], 1), sample(&[3], 2)], &fused)?;
    let (x, y) = (sample(&[700, 801], 1).t()?.parameter()?, sample(&[700], 2));
    let apart = x.mul(&y)?.add(0.3)?.tanh()?.mul(&x.sigmoid()?)?.add(&y.square()?)?.mean(&[], false)?;
    let together = fused(&[x.clone(), y])?;
    assert_close(&values(&together), &values(&apart), 1e-13);
    let slope = |loss| aner_runtime::gradients(loss, slice::from_ref(&x), None, Default::default());
    assert_close(&values(&slope(&together)?[0]), &values(&slope(&apart)?[0]), 1e-18);
    Ok(())
}

#[test]
fn a_fused_backward_fails_only_where_the_ops_would() -> Result<()> {
    let (weight, shifted, factor) = (floats(&[1.0]).parameter()?, floats(&[2.0]), floats(&[5.0]));
    let program = Program::fused(None, |v| vec![v[0] * (v[1] + 1) * v[2]]);
    let output = program.run(&[(&weight).into(), (&shifted).into(), (&factor).into()])?;
    shifted.set_float_at(&[0], 100.0)?;
    output.backward(None, true)?;
    assert_eq!(values(&weight.grad()?), [15.0]);
    factor.zero_()?;
    assert_eq!(kind(output.backward(None, true)), ErrorKind::Autograd);
    Ok(())
}

#[test]
fn several_outputs_are_written_after_all_operands_are_read() -> Result<()> {
    let (a, b) = (floats(&[1.0; 600]).parameter()?, floats(&[2.0; 600]));
    let program = Program::fused(None, |v| vec![v[0] + v[1], v[0]]);
    let step = || program.run_into(&[(&a).into(), (&b).into()], &[a.clone(), b.clone()]);
    assert_eq!(kind(step()), ErrorKind::Autograd);
    no_grad(step)?;
    assert_eq!((values(&a), values(&b)), (vec![3.0; 600], vec![1.0; 600]));
    Ok(())
}
