//! Layout, views, indexing, single elements, memory and printing.

use aner_runtime::{DType, Device, ErrorKind, Index, Result, Storage, Tensor, live_bytes, no_grad, raw};

use crate::{counting, floats, ints, kind, values};

#[test]
fn the_raw_layout_finds_an_element_of_a_view() -> Result<()> {
    let base = counting(&[3, 4]).parameter()?;
    let view = base.t()?.slice(0, Some(1), None, 2)?;
    let header = view.as_raw().as_ptr();
    // SAFETY: `raw` documents each of these fields.
    unsafe {
        let word = |offset| header.add(offset).cast::<*const usize>().read();
        assert_eq!((word(raw::COUNT).addr(), word(raw::RANK).addr(), word(raw::SIZES).add(1).read()), (1, 2, 3));
        assert_eq!((header.add(raw::DTYPE).read(), header.add(raw::HOST).read()), (DType::Float64 as u8, 1));
        let strides = word(raw::STRIDES);
        assert_eq!(word(raw::DATA).cast::<f64>().add(strides.read() + 2 * strides.add(1).read()).read(), 11.0);
        assert_eq!((word(raw::TRACKED).cast::<u8>().read(), raw::grad_mode_address().read()), (1, 1));
        no_grad(|| base.set_float_at(&[0, 0], 1.0))?;
        assert_eq!(word(raw::STORAGE).byte_add(raw::STORAGE_VERSION).read(), 1);
    }
    Ok(())
}

#[test]
fn single_elements_are_checked() -> Result<()> {
    let bytes = Tensor::zeros(&[2, 3], DType::UInt8)?;
    bytes.t()?.set_int_at(&[-1, 0], 200)?;
    assert_eq!((bytes.int_at(&[0, 2])?, bytes.float_at(&[-2, -1])?), (200, 200.0));
    assert_eq!([kind(bytes.int_at(&[2, 0])), kind(bytes.int_at(&[0]))], [ErrorKind::Index; 2]);
    assert_eq!(kind(bytes.set_int_at(&[0, 0], 256)), ErrorKind::Value);
    assert_eq!(kind(floats(&[1.0]).int_at(&[0])), ErrorKind::Dtype);
    assert_eq!(kind(floats(&[1.0]).parameter()?.unsqueeze(0)?.set_float_at(&[0, 0], 2.0)), ErrorKind::Autograd);
    Ok(())
}

#[test]
fn reshape_copies_only_when_it_must() -> Result<()> {
    let gapped = counting(&[2, 3, 8]).slice(2, None, None, 2)?;
    assert_eq!(gapped.view(&[3, -1])?.strides(), [16, 2]);
    let turned = counting(&[2, 3]).t()?;
    assert_eq!(kind(turned.view(&[6])), ErrorKind::Shape);
    assert_eq!(values(&turned.reshape(&[6])?), [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
    assert_eq!([kind(turned.reshape(&[4, -1])), kind(turned.reshape(&[-1, -1]))], [ErrorKind::Shape; 2]);
    Ok(())
}

#[test]
fn index_tensors_that_are_apart_go_to_the_front() -> Result<()> {
    let cube = counting(&[2, 3, 4]);
    let picked = cube.index(&[Index::list(&[1, 0])?, Index::ALL, Index::list(&[-1, 0])?])?;
    assert_eq!((picked.shape(), values(&picked)), (&[2, 3][..], vec![15.0, 19.0, 23.0, 0.0, 4.0, 8.0]));
    assert_eq!(values(&cube.index(&[Index::Tensor(cube.gt(21)?)])?), [22.0, 23.0]);
    assert_eq!(cube.index(&[Index::Ellipsis, Index::NewAxis, Index::Int(0)])?.shape(), [2, 3, 1]);
    assert_eq!(kind(cube.index(&[Index::Tensor(ints(&[0]).to_dtype(DType::UInt8)?)])), ErrorKind::Dtype);
    Ok(())
}

#[test]
fn writes_show_in_the_base_and_bad_ones_change_nothing() -> Result<()> {
    let grid = counting(&[2, 3]);
    grid.t()?.index_put(&[Index::list(&[0, 2])?], &floats(&[7.0, 8.0]))?;
    assert_eq!(values(&grid), [7.0, 1.0, 7.0, 8.0, 4.0, 8.0]);
    assert_eq!(kind(grid.index_put(&[Index::list(&[0, 2])?], 0)), ErrorKind::Index);
    assert_eq!(kind(grid.select(0, 0)?.expand(&[2, 3])?.add_(1)), ErrorKind::Value);
    assert_eq!(values(&grid), [7.0, 1.0, 7.0, 8.0, 4.0, 8.0]);
    Ok(())
}

#[test]
fn an_overlapping_operand_is_read_before_the_write() -> Result<()> {
    let line = counting(&[2000]);
    line.narrow(0, 1, 1999)?.add_(&line.narrow(0, 0, 1999)?)?;
    assert!(values(&line).iter().zip(0..).skip(1).all(|(&x, at)| x == f64::from(2 * at - 1)));
    Ok(())
}

#[test]
fn memory_is_counted_and_limited() -> Result<()> {
    let before = live_bytes();
    let view = Tensor::zeros(&[10, 10], DType::Int16)?.select(0, 1)?;
    assert_eq!(live_bytes(), before + 200);
    drop(view);
    assert_eq!(live_bytes(), before);
    for shape in [[1 << 40, 1 << 40], [1 << 30, 1 << 30]] {
        assert_eq!(kind(Tensor::zeros(&shape, DType::Float32)), ErrorKind::Limit);
    }
    Ok(())
}

#[test]
fn storage_can_belong_to_someone_else() -> Result<()> {
    let mut owner = vec![1i32, 2, 3];
    // SAFETY: the vector holds twelve aligned bytes, and moves into the storage.
    let storage = unsafe { Storage::external(Device::Cpu, owner.as_mut_ptr().cast(), 12, Box::new(owner)) }?;
    Tensor::from_storage(storage.clone(), DType::Int32, &[3])?.mul_(2)?;
    assert_eq!(storage.owner().and_then(|owner| owner.downcast_ref()), Some(&vec![2, 4, 6]));
    assert_eq!(kind(Tensor::from_storage(storage, DType::Int32, &[4])), ErrorKind::Shape);
    Ok(())
}

#[test]
fn tensors_print_as_in_pytorch() -> Result<()> {
    let text = |values: &[f64]| floats(values).to_dtype(DType::Float32).map(|tensor| tensor.to_string());
    assert_eq!(text(&[1.0, -20.0, f64::NAN])?, "tensor([  1., -20.,  nan])");
    assert_eq!(text(&[0.5, 1e-5])?, "tensor([5.0000e-01, 1.0000e-05])");
    assert_eq!(floats(&[0.25]).parameter()?.to_string(), "tensor([0.2500], dtype=Float64, requires_grad=true)");
    assert_eq!(Tensor::zeros(&[2, 0], DType::Int16)?.to_string(), "tensor([], size=(2, 0), dtype=Int16)");
    assert_eq!(counting(&[2, 1, 1]).gt(0)?.to_string(), "tensor([[[false]],\n\n        [[ true]]])");
    let long = counting(&[2, 600]).to_dtype(DType::Int64)?.to_string();
    assert_eq!(
        long,
        "tensor([[   0,    1,    2,  ...,  597,  598,  599],\n        [ 600,  601,  602,  ..., 1197, 1198, 1199]])"
    );
    Ok(())
}
