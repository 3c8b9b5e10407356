//! The random stream against PyTorch's, each draw from seed 7.

use aner_runtime::DType::{Float16, Float32, Float64, Int64};
use aner_runtime::{Generator, Result, Tensor};

use crate::{assert_close, values};

fn seeded() -> Generator {
    Generator::new(7)
}

#[test]
fn uniform_numbers_are_exact() -> Result<()> {
    assert_eq!(values(&seeded().rand(&[2], Float32)?), [0.5349225401878357, 0.19880318641662598]);
    assert_eq!(values(&seeded().rand(&[2], Float64)?), [0.279380429906404, 0.27369371365176565]);
    assert_eq!(seeded().randint(-5, 5, &[4], Int64)?.to_vec::<i64>()?, [0, -3, -4, 1]);
    assert_eq!(seeded().randint(0, 1 << 30, &[2], Int64)?.to_vec::<i64>()?, [976413892, 296233462]);
    assert_eq!(seeded().randperm(6, Int64)?.to_vec::<i64>()?, [3, 0, 1, 5, 2, 4]);
    let turned = Tensor::zeros(&[2, 2], Float32)?.t()?;
    turned.uniform_(-0.3, 0.7, &mut seeded())?;
    assert_eq!(values(&turned), [0.23492252826690674, 0.35921168327331543, -0.10119682550430298, 0.3568902611732483]);
    Ok(())
}

#[test]
fn normal_numbers_follow_the_size_and_the_dtype() -> Result<()> {
    for (count, dtype, first_and_last) in [
        (3, Float32, [-0.1467951, 0.9468216]),
        (32, Float32, [-0.8201345, -1.359769]),
        (21, Float32, [-0.8201345, 1.0955805]),
        (21, Float64, [0.0662675, 0.509042]),
        (21, Float16, [-0.8203125, -1.359375]),
    ] {
        let drawn = values(&seeded().randn(&[count], dtype)?);
        assert_close(&[drawn[0], drawn[count - 1]], &first_and_last, 1e-6);
    }
    Ok(())
}

#[test]
fn a_state_brings_back_the_spare_normal_too() -> Result<()> {
    let (mut first, mut second) = (seeded(), Generator::new(0));
    first.randn(&[3], Float64)?;
    second.set_state(&first.state()?)?;
    assert_eq!(values(&second.randn(&[4], Float64)?), values(&first.randn(&[4], Float64)?));
    Ok(())
}
