//! LSTM and GRU layers. The weight is laid out once, and each task takes some examples through all the steps.
//!
//! A step remembers an LSTM's four gates and its earlier `c`; or a GRU's three gates, what it recalled for the last of
//! them, and its earlier `h`.

use std::ops::Range;

use super::panel::{Panel, copy, product};
use super::rows::{Float, Rows, blocks, in_tasks, update};
use crate::backend::Steps;
use crate::cpu::matmul::{Matrix, multiply};
use crate::{Result, Tensor};

/// With fewer steps than this, laying out the weight costs more than it saves.
const WORTH_PACKING: usize = 4;

pub(in crate::cpu) fn forward(steps: Steps, inputs: &Tensor, bias: &Tensor, output: &Tensor) -> Result<()> {
    with_float!(inputs.dtype(), L => {
        Kernel::<L>::new(steps, inputs.shape()[0], true).forward(Rows::of(inputs), Rows::of(bias).row(0), Rows::of(output))
    })
}

pub(in crate::cpu) fn backward(steps: Steps, grad: &Tensor, results: [&Tensor; 2]) -> Result<()> {
    with_float!(grad.dtype(), L => Kernel::<L>::new(steps, grad.shape()[0], false).backward(Rows::of(grad), results.map(Rows::of)))
}

struct Kernel<'a, L> {
    /// The right operand of each step's product.
    weight: Matrix<L>,
    h: Rows<'a, L>,
    c: Option<Rows<'a, L>>,
    memory: Rows<'a, L>,
    steps: usize,
    /// Whether the steps are visited from the last.
    descends: bool,
}

impl<'a, L: Float> Kernel<'a, L> {
    fn new(layer: Steps<'a>, steps: usize, is_forward: bool) -> Self {
        let weight = Matrix::dense(layer.weight.data().cast(), layer.weight.shape()[0], layer.weight.shape()[1]);
        Self {
            weight: if is_forward { weight.transposed() } else { weight },
            h: Rows::of(&layer.state[0]),
            c: layer.state.get(1).map(Rows::of),
            memory: Rows::of(layer.memory),
            steps,
            descends: layer.backwards == is_forward,
        }
    }

    /// Calls `step(examples, their first row in a sequence, multiplier)` for each step in turn, in each task.
    fn run(&self, step: impl Fn(Range<usize>, usize, &mut Multiplier<L>) + Sync) -> Result<()> {
        let (batch, Matrix { rows, columns, .. }) = (self.h.count, self.weight);
        // A lone example has no neighbours to share a strip's loads with, and needs more columns to fill the registers.
        let strip = if batch == 1 { 128 } else { 32 };
        let panel = (self.steps >= WORTH_PACKING).then(|| Panel::new(columns.div_ceil(strip) * rows, strip));
        let packed = panel.as_ref().map(Panel::matrix);
        for (columns, strip) in packed.iter().flat_map(|&packed| strips(packed, self.weight)) {
            // SAFETY: the strip has the shape of these columns.
            unsafe { copy(self.weight.block(0..rows, columns), strip) };
        }
        // Each task reads the whole weight at each step, so it takes examples enough to pay for that.
        let grain = batch.div_ceil(2).next_multiple_of(4).min(32).max((1 << 18) / (self.steps * rows * columns));
        in_tasks(
            batch,
            grain,
            #[inline(always)]
            |examples| {
                let mut multiplier =
                    Multiplier { weight: self.weight, packed, result: Panel::new(examples.len(), columns) };
                for turn in 0..self.steps {
                    let time = if self.descends { self.steps - 1 - turn } else { turn };
                    step(examples.clone(), time * batch + examples.start, &mut multiplier);
                }
            },
        )
    }

    fn forward(&self, inputs: Rows<L>, bias: &[L], output: Rows<L>) -> Result<()> {
        self.run(
            #[inline(always)]
            |examples, first, multiplier| {
                let recalled = multiplier.apply(self.h.span(examples.clone()));
                for (at, example) in examples.enumerate() {
                    let (row, recalled) = (first + at, recalled.row(at));
                    update(recalled, [bias], |x, [bias]| x + bias);
                    // SAFETY: all the rows of an example belong to this task.
                    unsafe {
                        let (h, memory) = (self.h.row_mut(example), self.memory.row_mut(row % self.memory.count));
                        match self.c {
                            Some(c) => lstm(inputs.row(row), recalled, memory, h, c.row_mut(example)),
                            None => gru(inputs.row(row), recalled, memory, h),
                        }
                        output.row_mut(row).copy_from_slice(h);
                    }
                }
            },
        )
    }

    fn backward(&self, grad: Rows<L>, [of_inputs, of_recalled]: [Rows<L>; 2]) -> Result<()> {
        self.run(
            #[inline(always)]
            |examples, first, multiplier| {
                for (example, row) in examples.clone().zip(first..) {
                    // SAFETY: all the rows of an example belong to this task, and a GRU's two results are distinct.
                    unsafe {
                        let (h, memory, gates) =
                            (self.h.row_mut(example), self.memory.row(row), of_inputs.row_mut(row));
                        update(h, [grad.row(row)], |carried, [own]| carried + own);
                        match self.c {
                            Some(c) => undo_lstm(memory, h, c.row_mut(example), gates),
                            None => undo_gru(memory, h, gates, of_recalled.row_mut(row)),
                        }
                    }
                }
                let earlier = multiplier.apply(of_recalled.span(first..first + examples.len()));
                for (at, example) in examples.enumerate() {
                    // SAFETY: as above.
                    update(unsafe { self.h.row_mut(example) }, [earlier.row(at)], |direct, [through]| direct + through);
                }
            },
        )
    }
}

/// Each strip of the weight's columns, with the place where a packed copy holds it.
fn strips<L: Float>(packed: Matrix<L>, weight: Matrix<L>) -> impl Iterator<Item = (Range<usize>, Matrix<L>)> {
    blocks(0..weight.columns, packed.columns).enumerate().map(move |(strip, columns)| {
        (columns.clone(), packed.block(strip * weight.rows..(strip + 1) * weight.rows, 0..columns.len()))
    })
}

/// Multiplies a task's rows by the weight.
struct Multiplier<L> {
    weight: Matrix<L>,
    packed: Option<Matrix<L>>,
    result: Panel<L>,
}

impl<L: Float> Multiplier<L> {
    fn apply(&mut self, rows: &[L]) -> &mut Panel<L> {
        let result = self.result.matrix();
        assert!(rows.len() == result.rows * self.weight.rows);
        let rows = Matrix::dense(rows.as_ptr().cast_mut(), result.rows, self.weight.rows);
        // SAFETY: the matrices fit together, and only this task's panel is written.
        unsafe {
            match self.packed {
                Some(packed) => strips(packed, self.weight)
                    .for_each(|(columns, strip)| product(rows, strip, false, result.block(0..result.rows, columns))),
                None => multiply(rows, self.weight, false, result),
            }
        }
        &mut self.result
    }
}

#[inline(always)]
fn parts<L, const N: usize>(row: &[L]) -> [&[L]; N] {
    let size = row.len() / N;
    std::array::from_fn(|part| &row[part * size..][..size])
}

#[inline(always)]
fn parts_mut<L, const N: usize>(mut row: &mut [L]) -> [&mut [L]; N] {
    let size = row.len() / N;
    std::array::from_fn(|_| row.split_off_mut(..size).unwrap_or_default())
}

#[inline(always)]
fn sigmoids<L: Float>(row: &mut [L]) {
    update(
        row,
        [],
        #[inline(always)]
        |x, []| L::ONE / (L::ONE + (-x).simd_exp()),
    );
}

#[inline(always)]
fn tanhs<L: Float>(row: &mut [L]) {
    update(
        row,
        [],
        #[inline(always)]
        |x, []| x.simd_tanh(),
    );
}

#[inline(always)]
fn lstm<L: Float>(input: &[L], recalled: &[L], memory: &mut [L], h: &mut [L], c: &mut [L]) {
    update(&mut memory[..input.len()], [input, recalled], |_, [x, y]| x + y);
    sigmoids(&mut memory[..2 * h.len()]);
    let [admit, keep, candidate, emit, earlier] = parts_mut(memory);
    tanhs(candidate);
    sigmoids(emit);
    earlier.copy_from_slice(c);
    update(c, [keep, admit, candidate], |c, [keep, admit, candidate]| keep * c + admit * candidate);
    update(
        h,
        [emit, c],
        #[inline(always)]
        |_, [emit, c]| emit * c.simd_tanh(),
    );
}

/// Takes the gradients of `h` and `c` back over a step, but for what passes through the weight.
#[inline(always)]
fn undo_lstm<L: Float>(memory: &[L], h: &mut [L], c: &mut [L], gates: &mut [L]) {
    let [admit, keep, candidate, emit, earlier] = parts(memory);
    let [of_admit, of_keep, of_candidate, of_emit] = parts_mut(gates);
    update(of_emit, [keep, earlier, admit, candidate], |_, [keep, c, admit, candidate]| keep * c + admit * candidate);
    tanhs(of_emit);
    update(c, [h, emit, of_emit], |c, [h, emit, squashed]| c + h * emit * (L::ONE - squashed * squashed));
    update(of_emit, [h, emit], |squashed, [h, emit]| h * squashed * emit * (L::ONE - emit));
    update(of_admit, [c, candidate, admit], |_, [c, candidate, admit]| c * candidate * admit * (L::ONE - admit));
    update(of_keep, [c, earlier, keep], |_, [c, earlier, keep]| c * earlier * keep * (L::ONE - keep));
    update(of_candidate, [c, admit, candidate], |_, [c, admit, candidate]| {
        c * admit * (L::ONE - candidate * candidate)
    });
    update(c, [keep], |c, [keep]| c * keep);
    h.fill(L::ZERO);
}

#[inline(always)]
fn gru<L: Float>(input: &[L], recalled: &[L], memory: &mut [L], h: &mut [L]) {
    let gates = 2 * h.len();
    update(&mut memory[..gates], [input, recalled], |_, [x, y]| x + y);
    sigmoids(&mut memory[..gates]);
    let [reset, keep, candidate, offered, earlier] = parts_mut(memory);
    offered.copy_from_slice(&recalled[gates..]);
    earlier.copy_from_slice(h);
    update(candidate, [&input[gates..], reset, offered], |_, [x, reset, offered]| x + reset * offered);
    tanhs(candidate);
    update(h, [candidate, keep], |h, [candidate, keep]| candidate + keep * (h - candidate));
}

/// Takes the gradient of `h` back over a step, but for what passes through the weight.
#[inline(always)]
fn undo_gru<L: Float>(memory: &[L], h: &mut [L], gates: &mut [L], recalled: &mut [L]) {
    let [reset, keep, candidate, offered, earlier] = parts(memory);
    let [of_reset, of_keep, of_candidate] = parts_mut(gates);
    update(of_candidate, [h, keep, candidate], |_, [h, keep, new]| h * (L::ONE - keep) * (L::ONE - new * new));
    update(of_keep, [h, earlier, candidate, keep], |_, [h, old, new, keep]| h * (old - new) * keep * (L::ONE - keep));
    update(of_reset, [of_candidate, offered, reset], |_, [g, offered, reset]| g * offered * reset * (L::ONE - reset));
    update(h, [keep], |h, [keep]| h * keep);
    recalled.copy_from_slice(gates);
    update(&mut recalled[2 * h.len()..], [reset], |g, [reset]| g * reset);
}
