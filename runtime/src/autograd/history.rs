//! How views and in-place writes keep histories true.
//!
//! A view records its own node when it is taken. A differentiable write through it replaces the history of its base;
//! every view of that base then finds its own history stale, and derives a new one from its place in the base.

use super::{Edge, Recorder};
use crate::shape::{self, Dims};
use crate::{Result, Tensor, is_grad_enabled};

/// A layout, relative to the first element of a base.
struct Region {
    shape: Dims,
    strides: Dims,
    offset: usize,
}

impl Region {
    fn of(tensor: &Tensor, base: &Tensor) -> Self {
        let (shape, strides) = (Dims::from_slice(tensor.shape()), Dims::from_slice(tensor.strides()));
        Self { shape, strides, offset: tensor.offset().saturating_sub(base.offset()) }
    }

    /// Zeros in this layout, of the same kind as `like`.
    fn zeros(&self, like: &Tensor) -> Result<Tensor> {
        let flat = Tensor::zeros(&[shape::span(&self.shape, &self.strides)], like.options())?;
        Ok(flat.alias(&self.shape, Some(&self.strides), 0))
    }

    /// This region of a tensor that is laid out like the base.
    fn within(&self, base: &Tensor) -> Tensor {
        let view = base.alias(&self.shape, Some(&self.strides), self.offset);
        view.become_view_of(base);
        view.record_region(base);
        view
    }

    /// The same with each stretched dimension cut to one element.
    fn unexpanded(&self) -> Self {
        let cut = |(&size, &stride): (&usize, &usize)| if stride == 0 { size.min(1) } else { size };
        Self { shape: self.shape.iter().zip(&self.strides).map(cut).collect(), strides: self.strides.clone(), ..*self }
    }
}

impl Tensor {
    #[inline]
    fn base(&self) -> Option<Tensor> {
        self.header().gradient.borrow().base.clone()
    }

    #[inline]
    fn epoch(&self) -> u64 {
        self.header().gradient.borrow().epoch
    }

    /// Where this tensor's gradient goes, if anywhere.
    #[inline(always)]
    pub(crate) fn edge(&self) -> Option<Edge> {
        if !self.requires_grad() || self.header().untracked_view.get() {
            return None;
        }
        if self.header().gradient.borrow().base.is_some() {
            self.refresh_view();
        }
        let state = self.header().gradient.borrow();
        match &state.history {
            Some(history) => Some(history.clone()),
            None if state.base.is_none() => Some(Edge::Leaf(self.clone())),
            None => None,
        }
    }

    #[inline(never)]
    fn refresh_view(&self) {
        if let Some(base) = self.base().filter(|base| base.epoch() != self.epoch()) {
            super::mode::with_grad_mode(true, || self.record_region(&base));
        }
    }

    #[inline]
    pub(super) fn set_history(&self, edge: Edge) {
        let mut state = self.header().gradient.borrow_mut();
        state.epoch = state.base.as_ref().map_or(state.epoch + 1, Tensor::epoch);
        self.header().requires_grad.set(true);
        let old = state.history.replace(edge);
        drop(state);
        drop(old);
    }

    /// Ties a fresh alias of `parent` to the base that they share.
    #[inline]
    pub(crate) fn become_view_of(&self, parent: &Tensor) {
        let base = parent.base().unwrap_or_else(|| parent.clone());
        let header = self.header();
        header.tracked.set(&base.header().requires_grad);
        header.untracked_view.set(!is_grad_enabled() || parent.header().untracked_view.get());
        let mut state = header.gradient.borrow_mut();
        state.epoch = base.epoch();
        state.base = Some(base);
    }

    fn record_region(&self, base: &Tensor) {
        let Some(node) = Recorder::start("a view", &[base]) else { return };
        let (whole, part) = (Region::of(base, base), Region::of(self, base).unexpanded());
        node.finish(self, move |cx| {
            cx.give(0, || {
                let spread = whole.zeros(cx.grad())?;
                part.within(&spread).copy_(&cx.grad().sum_to(&part.shape)?)?;
                Ok(spread)
            })
        });
    }

    /// Fails unless gradients allow a write, which is `recorded` if it involves a tensor that requires one.
    pub(crate) fn check_writable(&self, op: &str, recorded: bool) -> Result<()> {
        if !recorded {
            return Ok(());
        }
        let base = self.base().unwrap_or_else(|| self.clone());
        if base.requires_grad() && base.is_leaf() {
            return Err(error!(Autograd, "{op}: cannot write in place to a parameter, or to a view of one")
                .with_help("write inside `no_grad { … }`, or to a `clone()`"));
        }
        if self.header().untracked_view.get() || !base.buffer().is_same(self.buffer()) {
            return Err(error!(
                Autograd,
                "{op}: cannot record a write to a view taken under `no_grad` or before a move"
            )
            .with_help("take the view again just before the write"));
        }
        base.check_unexpanded(op)
    }

    /// Records that all of this tensor was just replaced by `source`, or by values that have no gradient.
    pub(crate) fn record_overwrite(&self, op: &'static str, source: Option<&Tensor>) {
        let Some(base) = self.base() else {
            return Recorder::new(op, [Some(self), source].into_iter()).finish(self, |cx| {
                cx.give(0, || Tensor::zeros(cx.shape(0), cx.grad().options()))?;
                cx.give(1, || Ok(cx.grad().clone()))
            });
        };
        let (whole, part) = (Region::of(&base, &base), Region::of(self, &base));
        Recorder::new(op, [Some(&base), source].into_iter()).finish(&base, move |cx| {
            let grad = whole.zeros(cx.grad())?;
            grad.copy_(cx.grad())?;
            let written = part.within(&grad);
            cx.give(1, || written.copy())?;
            cx.give(0, || written.zero_().map(|()| grad))
        });
    }
}
