//! The stack that programs run on, and the budget that keeps them inside it.
//!
//! Each call spends its function's cost from the budget. The cost depends only on the bytecode, and covers the frame
//! in either tier, so recursion fails at the same depth whatever is compiled.

use std::cell::Cell;
use std::io;
use std::sync::Mutex;
use std::thread;

const MIB: usize = 1 << 20;
const LARGEST_STACK: usize = 1024 * MIB;
const SMALLEST_STACK: usize = 4 * MIB;
/// What a thread that was started elsewhere is taken to have left.
const UNKNOWN_STACK: usize = MIB;
/// Calls are charged at least enough to end here, so that endless recursion ends soon and touches little memory.
const MAX_DEPTH: usize = 250_000;

/// The part of a function's cost that is for the VM's own frames.
pub(crate) const CALL_OVERHEAD: i64 = 768;
const COST_PER_REGISTER: i64 = 12;
/// What a call from a native back into the program costs, beside the function.
pub(crate) const CALLBACK_COST: i64 = 8 * 1024;

thread_local! {
    static STACK: Cell<Option<Stack>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
pub(crate) struct Stack {
    /// Below this address, the stack is kept for natives and for the JIT compiler.
    floor: usize,
    size: usize,
}

impl Stack {
    pub fn of_this_thread() -> Stack {
        STACK.get().unwrap_or_else(|| Stack::from_here(UNKNOWN_STACK))
    }

    fn from_here(size: usize) -> Stack {
        let size = size - (size / 2).min(16 * MIB);
        Stack { floor: stack_pointer().saturating_sub(size), size }
    }

    /// The budget of a program that starts at the top. It leaves the embedder some room above.
    pub fn budget(self) -> i64 {
        (self.size - self.size / 32) as i64
    }

    /// How much is really left.
    #[inline]
    pub fn remaining(self) -> i64 {
        stack_pointer() as i64 - self.floor as i64
    }

    /// The most registers that the budget pays for.
    pub fn register_words(self) -> usize {
        (self.budget() / COST_PER_REGISTER) as usize
    }

    pub fn cost(self, registers: usize) -> i64 {
        (2 * CALL_OVERHEAD + COST_PER_REGISTER * registers as i64).max(self.budget() / MAX_DEPTH as i64)
    }
}

#[inline(always)]
fn stack_pointer() -> usize {
    let marker = 0u8;
    std::hint::black_box(&raw const marker) as usize
}

/// A stack takes at most an eighth of a cap on memory.
fn stack_size() -> usize {
    let cap = |resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: `limit` is a valid place for the answer, and is left alone on failure.
        unsafe { libc::getrlimit(resource, &mut limit) };
        limit.rlim_cur as usize / 8
    };
    cap(libc::RLIMIT_AS).min(cap(libc::RLIMIT_DATA)).clamp(SMALLEST_STACK, LARGEST_STACK)
}

/// Runs `work` on a thread with a large stack, of which only the part in use takes memory.
/// Make the [`crate::Vm`] inside it: on any other thread, calls nest only a few hundred deep.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    let work = Mutex::new(Some(work));
    let mut size = stack_size();
    loop {
        let run = || {
            STACK.set(Some(Stack::from_here(size)));
            let work = work.lock().ok().and_then(|mut work| work.take());
            work.expect("only one thread starts")()
        };
        let outcome = thread::scope(|scope| {
            thread::Builder::new().name("aner".into()).stack_size(size).spawn_scoped(scope, run).map(|it| it.join())
        });
        match outcome {
            Ok(result) => return Ok(result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
            Err(_) if size / 4 >= SMALLEST_STACK => size /= 4,
            Err(error) => return Err(error),
        }
    }
}
