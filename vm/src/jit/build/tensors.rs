//! `t.at[…]` as a load or a store, by the rules of [`aner_runtime::raw`].
//!
//! The layout that the interpreter last saw is behind a guard, which loop versioning decides before the loop.
//! The other usual dtypes are inline too, and the rest go to the runtime.

use aner_bytecode::{Comparison, IntOp, TensorElement};
use aner_runtime::{DType, raw};

use super::Builder;
use crate::jit::ir::{Access, Block, Exit, Format, Op, Region, Type, Value};
use crate::operations::Layout;

const WORD: usize = size_of::<usize>();

/// An access whose indices are known to be in range.
struct Located<'a> {
    element: &'a TensorElement,
    is_store: bool,
    tensor: Value,
    /// In elements, to the start of the last dimension.
    row: Value,
    column: Value,
    column_stride: Value,
    slow: Block,
    done: Block,
}

/// How an element lies in memory, if compiled code can do this access.
fn format(dtype: DType, value: Type, is_store: bool) -> Option<Format> {
    let format = match dtype {
        DType::Float64 => Format::F64,
        DType::Float32 => Format::F32,
        DType::Int64 => Format::I64,
        DType::Int32 => Format::I32,
        DType::Int16 => Format::I16,
        DType::Int8 => Format::I8,
        DType::UInt8 | DType::Bool => Format::U8,
        DType::Float16 | DType::BFloat16 => return None,
    };
    (format.ty() == value || (value == Type::Float && !is_store)).then_some(format)
}

impl Builder<'_> {
    pub(super) fn tensor_access(&mut self, element: &TensorElement, is_store: bool) {
        let ty = self.type_of(element.value);
        let usual: &[DType] = if ty == Type::Float { &[DType::Float64, DType::Float32] } else { &[DType::Int64] };
        let expected = self.expected_layout(ty, is_store).unwrap_or(Layout { dtype: usual[0], dense: true });
        let at = self.locate(element, is_store);

        let (dtype, other) = (self.header(at.tensor, Format::U8, raw::DTYPE), self.graph.new_block());
        let mut as_expected = self.compare(Comparison::Equal, dtype, expected.dtype as i64);
        if expected.dense {
            let dense = self.compare(Comparison::Equal, at.column_stride, 1);
            as_expected = self.node(Op::Int(IntOp::And), &[as_expected, dense]);
        }
        self.guard(as_expected, other);
        self.transfer(&at, expected);

        self.block = other;
        let strided = Some(&expected.dtype).filter(|dtype| expected.dense && !usual.contains(dtype));
        for &candidate in usual.iter().chain(strided) {
            let matches = self.compare(Comparison::Equal, dtype, candidate as i64);
            let (this, next) = (self.graph.new_block(), self.graph.new_block());
            self.end(Exit::Branch(matches, [this.into(), next.into()]));
            self.block = this;
            self.transfer(&at, Layout { dtype: candidate, dense: false });
            self.block = next;
        }
        self.jump(at.slow);
        self.block = at.done;
    }

    /// What this instruction has seen, or if it has not run, the nearest one before it that has.
    fn expected_layout(&self, ty: Type, is_store: bool) -> Option<Layout> {
        let (function, pc) = (self.scope.function, self.scope.pc);
        let seen = (0..=pc).rev().filter(|&pc| {
            use aner_bytecode::Instruction::{TensorLoad, TensorStore};
            matches!(&function.bytecode.code[pc], TensorLoad(it) | TensorStore(it) if self.type_of(it.value) == ty)
        });
        let layout = seen.take(64).find_map(|pc| Layout::from_note(function.notes()[pc].get()))?;
        format(layout.dtype, ty, is_store).map(|_| layout)
    }

    fn header(&mut self, tensor: Value, format: Format, offset: usize) -> Value {
        let is_fixed = [raw::RANK, raw::SIZES, raw::STRIDES].contains(&offset);
        self.load_from(if is_fixed { Region::Fixed } else { Region::TensorHeader }, format, tensor, offset)
    }

    fn locate<'e>(&mut self, element: &'e TensorElement, is_store: bool) -> Located<'e> {
        let (tensor, done) = (self.read(element.tensor), self.graph.new_block());
        let slow = self.slow_path(if is_store { &[Region::TensorElement, Region::Watched] } else { &[] }, done);
        let rank = self.header(tensor, Format::I64, raw::RANK);
        let has_rank = self.compare(Comparison::Equal, rank, element.indices.len() as i64);
        let failure = self.failure();
        self.guard(has_rank, failure);

        let [sizes, strides] = [raw::SIZES, raw::STRIDES].map(|offset| self.header(tensor, Format::I64, offset));
        let (mut row, mut column, mut column_stride) = (self.int(0), self.int(0), self.int(1));
        for (dim, &index) in element.indices.iter().enumerate() {
            if dim > 0 {
                let distance = self.node(Op::Int(IntOp::Multiply), &[column, column_stride]);
                row = self.node(Op::Int(IntOp::Add), &[row, distance]);
            }
            let size = self.load(Region::Fixed, Format::I64, sizes, dim * WORD, has_rank);
            column_stride = self.load(Region::Fixed, Format::I64, strides, dim * WORD, has_rank);
            let index = self.read(index);
            column = self.node(Op::Wrap, &[index, size]);
            let in_range = self.node(Op::Below, &[column, size]);
            self.guard(in_range, failure);
        }
        let mut direct = self.header(tensor, Format::U8, raw::HOST);
        if is_store {
            let writable = self.is_writable(tensor);
            direct = self.node(Op::Int(IntOp::And), &[direct, writable]);
        }
        self.guard(direct, slow);
        Located { element, is_store, tensor, row, column, column_stride, slow, done }
    }

    fn is_writable(&mut self, tensor: Value) -> Value {
        let [storage, tracked] = [raw::STORAGE, raw::TRACKED].map(|offset| self.header(tensor, Format::I64, offset));
        let watched = self.load_from(Region::Watched, Format::U8, storage, raw::STORAGE_WATCHED);
        let tracked = self.load_from(Region::TensorHeader, Format::U8, tracked, 0);
        let (mode, always) = (self.address(raw::grad_mode_address()), self.int(1));
        let recording = self.load(Region::TensorHeader, Format::U8, mode, 0, always);
        let forbidden = self.node(Op::Int(IntOp::And), &[tracked, recording]);
        let hindered = self.node(Op::Int(IntOp::Or), &[watched, forbidden]);
        self.compare(Comparison::Equal, hindered, 0)
    }

    /// Reads or writes the element, and ends the block.
    fn transfer(&mut self, at: &Located, layout: Layout) {
        let ty = self.type_of(at.element.value);
        let format = format(layout.dtype, ty, at.is_store).expect("only such dtypes are inline");
        let step = Op::Element(layout.dtype.size() as u32);
        let data = self.header(at.tensor, Format::I64, raw::DATA);
        let row = self.node(step, &[data, at.row]);
        let column =
            if layout.dense { at.column } else { self.node(Op::Int(IntOp::Multiply), &[at.column, at.column_stride]) };
        let address = self.node(step, &[row, column]);
        let access = Access { region: Region::TensorElement, format, offset: 0 };
        if at.is_store {
            let value = self.storable(at, layout.dtype);
            self.node(Op::Store(access), &[address, value]);
            let (storage, written) = (self.header(at.tensor, Format::I64, raw::STORAGE), self.int(1));
            self.node(Op::BumpVersion, &[storage, written]);
        } else {
            let pinned = self.int(0);
            let value = self.node(Op::Load(access), &[address, pinned]);
            let value = if format.ty() == ty { value } else { self.node(Op::IntToFloat, &[value]) };
            self.write(at.element.value, value);
        }
        self.jump(at.done);
    }

    /// The value to store. An integer that the dtype does not simply hold is left to the runtime.
    fn storable(&mut self, at: &Located, dtype: DType) -> Value {
        let value = self.read(at.element.value);
        let lowest = match dtype {
            DType::Bool => return self.compare(Comparison::NotEqual, value, 0),
            DType::UInt8 => 0,
            DType::Int8 | DType::Int16 | DType::Int32 => -1 << (8 * dtype.size() - 1),
            DType::Int64 | DType::Float16 | DType::BFloat16 | DType::Float32 | DType::Float64 => return value,
        };
        let (lowest, count) = (self.int(lowest), self.int(1 << (8 * dtype.size())));
        let above_lowest = self.node(Op::Int(IntOp::Subtract), &[value, lowest]);
        let holds = self.node(Op::Below, &[above_lowest, count]);
        self.guard(holds, at.slow);
        value
    }
}
